#include "discovery.h"

#include "bergd/auth/issuer.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/net/client.h"
#include "jwk.h"

#define MAX_DOCUMENT_BYTES (512 << 10)

struct visit {
    struct arena *arena;
    struct net_client *client;
    struct deadline deadline;
};

/* The object lives in the visit's arena. */
static bool get_object(const struct visit *visit, const char *url, const struct field *fields,
                       json_t **ret, struct error *err)
{
    struct net_request request = {
        .method = "GET",
        .url = url,
        .max_reply_bytes = MAX_DOCUMENT_BYTES,
        .deadline = visit->deadline,
    };
    SCOPED_LEASE(unmetered, NULL);
    SCOPED_BUF(reply);
    long status;

    pairs_add(visit->arena, &request.headers, "Accept", "application/json");
    if (net_send(visit->client, &request, &status, &reply, err) &&
        (status == 200 || error_set(err, ERR_UNAVAILABLE, "the answer is HTTP %ld", status)) &&
        json_parse(buf_slice(&reply), &unmetered, ret, err) &&
        fields_check(json_keep(visit->arena, *ret), fields, err))
        return true;
    return error_wrap(err, ERR_UNAVAILABLE, "cannot read %s", url);
}

static bool find_jwks_url(const struct visit *visit, const struct issuer_config *issuer,
                          const char **ret, struct error *err)
{
    const char *url = arena_printf(visit->arena, "%s/.well-known/openid-configuration",
                                   location_trim(visit->arena, issuer->url));
    json_t *document = NULL;

    if (!get_object(visit, url, FIELDS(REQUIRED("issuer", STRING), REQUIRED("jwks_uri", STRING)),
                    &document, err))
        return false;
    const char *own_name = member_text(document, "issuer");
    const char *jwks_url = member_text(document, "jwks_uri");

    if (!text_equal(own_name, issuer->url))
        return error_set(err, ERR_UNAVAILABLE,
                         "the provider calls itself \"%s\", and url must be exactly that",
                         own_name);
    /* A provider elsewhere has no business with this machine's own ports. */
    if (!config_url_is_secure(jwks_url) ||
        (text_after_nocase(issuer->url, "https:") && !text_after_nocase(jwks_url, "https:")))
        return error_set(err, ERR_UNAVAILABLE,
                         "the provider has its keys at \"%s\", which is not https; set jwks_url",
                         jwks_url);
    *ret = jwks_url;
    return true;
}

bool discovery_fetch_keys(const struct issuer_config *issuer, struct deadline deadline,
                          json_t **ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct visit visit = { &scratch, net_client_new(&scratch, issuer->ca_file), deadline };
    const char *url = issuer->jwks_url;
    json_t *document = NULL;

    if ((!url && !find_jwks_url(&visit, issuer, &url, err)) ||
        !get_object(&visit, url, FIELDS(REQUIRED("keys", ARRAY)), &document, err))
        return false;
    const json_t *offered = json_object_get(document, "keys");

    *ret = json_array();
    for (size_t i = 0; i < json_array_size(offered); i++) {
        if (jwk_is_usable(json_array_get(offered, i)))
            json_array_append(*ret, json_array_get(offered, i));
    }
    return true;
}

bool issuer_prove(const struct issuer_config *issuer, size_t *ret_key_count, struct error *err)
{
    json_auto_t *keys = NULL;

    if (!discovery_fetch_keys(issuer, deadline_in(DISCOVERY_TIMEOUT_MS), &keys, err))
        return false;
    if (json_array_size(keys) == 0)
        return error_set(err, ERR_UNAVAILABLE,
                         "the provider has no key for " JWK_ALGORITHMS "; have it sign by one of "
                         "these, with at least 2048 bits for RSA");
    *ret_key_count = json_array_size(keys);
    return true;
}
