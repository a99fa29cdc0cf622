/*
 * Issues and recognizes bergd's own tokens, of this form:
 * bergd_<names in hex>_<expiry>_<nonce>_<MAC>. It has no dots, so no client takes it for a JWT.
 * The names are the owner's, and then that of any user whom it acts for.
 */
#include "token.h"

#include <inttypes.h>

#include "bergd/auth/stored_principal.h"
#include "bergd/base/clock.h"
#include "bergd/base/crypto.h"
#include "bergd/base/names.h"

enum {
    PART_MARK,
    PART_NAME,
    PART_EXPIRY,
    PART_NONCE,
    PART_MAC,
    PART_COUNT
};

static char *sign(const struct auth *auth, struct arena *arena, const struct identity *identity,
                  int64_t expires_ms, const char *nonce)
{
    const struct principal *owner = identity->owner;
    const char *secrets[] = { owner->client_id,
                              identity->secret ? identity->secret->hash : owner->client_secret,
                              owner->token };
    const char *names = names_join(arena, owner->name, identity->user);
    const char *claims = arena_printf(arena, "bergd_%s_%" PRId64 "_%s",
                                      hex_encode(arena, names, strlen(names)), expires_ms, nonce);
    SCOPED_BUF(message);

    buf_puts(&message, claims);
    for (size_t i = 0; i < ARRAY_LEN(secrets); i++) {
        buf_putc(&message, '\n');
        buf_puts(&message, secrets[i] ? secrets[i] : "");
    }
    struct sha256 mac = hmac_sha256(auth->token_key.data, auth->token_key.len, buf_slice(&message));

    return arena_printf(arena, "%s_%s", claims, hex_encode(arena, &mac, sizeof(mac)));
}

char *token_issue(const struct auth *auth, struct arena *arena, const struct identity *identity,
                  int64_t expires_ms)
{
    return sign(auth, arena, identity, expires_ms, random_hex(arena, 8));
}

/* Sets the secret that it was issued for. */
static bool is_genuine(const struct auth *auth, const char *token, int64_t expires_ms,
                       const char *nonce, struct identity *identity)
{
    SCOPED_ARENA(scratch);
    const struct stored_secret *secrets = identity->owner->secrets;

    if (!secrets->hash)
        return secret_equal(sign(auth, &scratch, identity, expires_ms, nonce), token);
    for (identity->secret = secrets; identity->secret < secrets + STORED_SECRETS;
         identity->secret++) {
        if (stored_secret_is_valid(identity->secret) &&
            secret_equal(sign(auth, &scratch, identity, expires_ms, nonce), token))
            return true;
    }
    return false;
}

bool token_read(struct auth *auth, const struct auth_request *request, const char *token,
                struct identity *ret, bool *ret_expired, struct error *err)
{
    SCOPED_ARENA(scratch);
    int64_t expires_ms;

    *ret_expired = false;
    *ret = (struct identity){ .owner = principal_with_token(auth, token) };
    if (ret->owner)
        return true;
    struct strings parts = text_split(&scratch, token, '_');
    const char *names = parts.count == PART_COUNT ? hex_decode(&scratch, parts.items[PART_NAME])
                                                  : NULL;

    if (!names || !text_to_int64(parts.items[PART_EXPIRY], &expires_ms))
        return true;
    struct strings both = text_split(&scratch, names, NAME_SEPARATOR);
    struct identity identity = { .user = both.count > 1
                                             ? arena_strdup(request->arena, both.items[1])
                                             : NULL };

    if (!principal_named(auth, request, both.items[0], &identity.owner, err))
        return false;
    if (identity.owner && is_genuine(auth, token, expires_ms, parts.items[PART_NONCE], &identity)) {
        *ret = identity;
        *ret_expired = expires_ms <= clock_now_ms();
    }
    return true;
}
