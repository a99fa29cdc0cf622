/*
 * Verifies a request's SigV4 signature.
 * Whatever can be refused without a secret is refused first, so no answer tells which ids exist.
 */
#include "signature.h"

#include <inttypes.h>

#include "bergd/auth/stored_principal.h"
#include "bergd/base/crypto.h"
#include "bergd/base/location.h"
#include "bergd/net/sigv4.h"
#include "canonical_request.h"

#define SIGNING_NAMES WORDS("s3tables", "glue", "s3", "execute-api")
#define HASH_HEADER "x-amz-content-sha256"

/* What a request says of itself. */
struct claim {
    struct sigv4_key key; /* all but the secret */
    const char *date;
    const char *header_names;
    const char *signature;
    struct sigv4_request request; /* all but the path, the query and the hash */
};

/* Cuts `text` at its last `separator`, and returns what followed that, or NULL. */
static char *cut_last(char *text, char separator)
{
    char *found = strrchr(text, separator);

    if (found)
        *found++ = '\0';
    return found;
}

/* The value in "NAME=value", or NULL if the field is absent or another. */
static const char *value_of(const char *field, const char *name_and_sign)
{
    return field ? text_after(field + strspn(field, " "), name_and_sign) : NULL;
}

/* From the right, since a client id may hold any separator. */
static bool parse_credentials(char *text, struct claim *claim, struct error *err)
{
    claim->signature = value_of(cut_last(text, ','), "Signature=");
    claim->header_names = value_of(cut_last(text, ','), "SignedHeaders=");
    const char *terminator = cut_last(text, '/');

    claim->key.service = cut_last(text, '/');
    claim->key.region = cut_last(text, '/');
    claim->date = cut_last(text, '/');
    claim->key.access_key = value_of(text, "Credential=");
    if (!claim->signature || !claim->header_names || !claim->date || !claim->key.access_key ||
        !text_equal(terminator, SIGV4_TERMINATOR))
        return error_set(err, ERR_UNAUTHENTICATED,
                         "The Authorization header must be \"" SIGV4_ALGORITHM
                         " Credential=ID/DATE/REGION/SERVICE/" SIGV4_TERMINATOR
                         ", SignedHeaders=..., Signature=...\"");
    return true;
}

static bool check_time(const struct claim *claim, int64_t max_skew_ms, struct error *err)
{
    int64_t now_ms = clock_now_ms();
    int64_t signed_ms;

    if (!sigv4_parse_time(claim->request.time, &signed_ms))
        return error_set(err, ERR_UNAUTHENTICATED,
                         "x-amz-date must be a time such as 20260131T235959Z");
    if (!text_fits(claim->date, "99999999") || !text_after(claim->request.time, claim->date))
        return error_set(err, ERR_UNAUTHENTICATED,
                         "The date in Credential is not that of x-amz-date");
    return imaxabs(now_ms - signed_ms) <= max_skew_ms ||
           error_set(err, ERR_UNAUTHENTICATED,
                     "The request was signed at %s and bergd's clock says %s; they may differ by "
                     "max_clock_skew, %" PRId64 " s",
                     claim->request.time, clock_format(now_ms).text, max_skew_ms / SECOND_MS);
}

static bool read_claim(const struct attempt *attempt, struct claim *claim, struct error *err)
{
    const struct auth_request *request = attempt->request;
    struct arena *arena = request->arena;
    struct pairs *headers = &claim->request.headers;

    if (!parse_credentials(arena_strdup(arena, credentials_of(request, SIGV4_ALGORITHM)), claim,
                           err) ||
        !canonical_headers(arena, request->headers, claim->header_names, headers, err))
        return false;
    if (words_find(SIGNING_NAMES, claim->key.service) < 0)
        return error_set(err, ERR_UNAUTHENTICATED, "The signing name must be one of %s",
                         words_join(arena, SIGNING_NAMES));
    claim->request.method = request->method;
    claim->request.time = pairs_get(headers, "x-amz-date");
    if (!claim->request.time || !pairs_get(headers, "host"))
        return error_set(err, ERR_UNAUTHENTICATED, "The signature must cover host and x-amz-date");
    if (text_equal(pairs_get(headers, HASH_HEADER), "UNSIGNED-PAYLOAD"))
        return error_set(err, ERR_UNAUTHENTICATED,
                         "The signature must cover the body, which UNSIGNED-PAYLOAD leaves out");
    return check_time(claim, attempt->auth->config->server.max_clock_skew_ms, err);
}

/* With the prefix that a proxy says it took off. */
static const char *path_as_sent(struct arena *arena, const struct auth_request *request)
{
    const char *prefix = pairs_get(request->headers, "x-forwarded-prefix");

    return arena_printf(arena, "%s%s", location_trim(arena, prefix ? prefix : ""), request->path);
}

static bool is_signed_with(const char *secret, const struct auth_request *request,
                           struct claim claim)
{
    SCOPED_ARENA(scratch);
    struct strings paths = canonical_paths(&scratch, path_as_sent(&scratch, request));
    struct strings queries = canonical_queries(&scratch, request->query);

    claim.key.secret_key = secret;
    for (size_t i = 0; i < paths.count * queries.count; i++) {
        claim.request.path = paths.items[i / queries.count];
        claim.request.query = queries.items[i % queries.count];
        const char *expected = cut_last(sigv4_authorization(&scratch, &claim.key, &claim.request),
                                        '=');

        if (secret_equal(expected, claim.signature))
            return true;
    }
    return false;
}

static bool refuse(struct error *err)
{
    return error_set(err, ERR_UNAUTHENTICATED,
                     "The signature does not match: the keys are not a principal's client_id and "
                     "client_secret, or a proxy changed the host, the path or another signed part");
}

/* NULL if none fits. An unknown id takes the same work as one with a single secret. */
static const char *find_secret(const struct principal *client, const struct auth_request *request,
                               const struct claim *claim)
{
    struct strings secrets = { 0 };

    if (client && client->client_secret)
        strings_add(request->arena, &secrets, client->client_secret);
    for (size_t i = 0; client && i < STORED_SECRETS; i++) {
        if (client->secrets[i].text && stored_secret_is_valid(&client->secrets[i]))
            strings_add(request->arena, &secrets, client->secrets[i].text);
    }
    if (secrets.count == 0)
        is_signed_with("", request, *claim);
    for (size_t i = 0; i < secrets.count; i++) {
        if (is_signed_with(secrets.items[i], request, *claim))
            return secrets.items[i];
    }
    return NULL;
}

static bool verify(struct attempt *attempt, const struct claim *claim, struct error *err)
{
    const struct principal *client;

    if (!principal_with_client_id(attempt->auth, attempt->request, claim->key.access_key, &client,
                                  err))
        return false;
    const char *secret = find_secret(client, attempt->request, claim);

    if (!secret) {
        attempt->guess = GUESS_WRONG;
        return refuse(err);
    }
    attempt->caller = client;
    attempt->guess = login_limit_right_guess(secret);
    return true;
}

bool signature_identify(struct attempt *attempt, struct error *err)
{
    struct claim claim = { 0 };

    if (!read_claim(attempt, &claim, err))
        return false;
    struct sha256 digest = sha256_of(ROPE_OF(attempt->request->body));

    claim.request.payload_hash = hex_encode(attempt->request->arena, &digest, sizeof(digest));
    return verify(attempt, &claim, err);
}

/* The hash that the body is said to have, in hex, or NULL. Java says it in base64. */
static const char *announced_hash(const struct auth_request *request)
{
    const char *text = pairs_get(request->headers, HASH_HEADER);
    struct slice bytes;

    if (text && base64_decode(request->arena, text, &bytes) && bytes.len == sizeof(struct sha256))
        return hex_encode(request->arena, bytes.data, bytes.len);
    return text;
}

bool signature_screen(struct attempt *attempt, struct error *err)
{
    struct auth *auth = attempt->auth;
    const struct auth_request *request = attempt->request;
    const char *length = pairs_get(request->headers, "content-length");
    struct claim claim = { 0 };
    const struct principal *client;
    int64_t bytes;

    if (!read_claim(attempt, &claim, err))
        return false;
    claim.request.payload_hash = announced_hash(request);
    if (claim.request.payload_hash)
        return verify(attempt, &claim, err);

    /* PyIceberg announces none, so all that can be checked yet is the id. */
    if (!length || !text_to_int64(length, &bytes))
        bytes = auth->config->server.limits.body_bytes;
    return uploads_admit(&auth->uploads, request->arena, claim.key.access_key, bytes, err) &&
           principal_with_client_id(auth, request, claim.key.access_key, &client, err) &&
           (client || refuse(err));
}
