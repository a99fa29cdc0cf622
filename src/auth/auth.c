/* Tells the ways of signing in apart. A request that tries one never falls back to another. */
#include <sys/param.h>

#include "acting.h"
#include "bergd/net/sigv4.h"
#include "oidc.h"
#include "signature.h"
#include "token.h"

/* Of max_connections, for those who wait for an issuer's keys. */
#define KEYS_SHARE 16
/* Of memory_budget, for the uploads under one access key that are yet to be proven. */
#define UNPROVEN_SHARE 4

struct auth *auth_new(struct arena *arena, const struct config *config, struct db *db,
                      struct slice token_key)
{
    const struct limits *limits = &config->server.limits;
    size_t connections = (size_t)limits->connections;
    struct auth *auth = ARENA_NEW(arena, struct auth, 1);

    auth->config = config;
    auth->db = db;
    auth->token_key = token_key;
    principals_init(&auth->principals, arena, config);
    login_limit_init(&auth->login_limit);
    uploads_init(&auth->uploads, MIN(limits->body_bytes, limits->memory_budget / UNPROVEN_SHARE));
    auth->keystores = ARENA_NEW(arena, struct keystore, config->issuer_count);
    for (size_t i = 0; i < config->issuer_count; i++)
        keystore_init(&auth->keystores[i], arena, &config->issuers[i],
                      config->server.request_timeout_ms, connections / KEYS_SHARE);
    return auth;
}

static bool identify_anonymous(struct attempt *attempt, struct error *err)
{
    if (strstr(attempt->request->query, "X-Amz-Signature="))
        return error_set(err, ERR_UNAUTHENTICATED,
                         "A signature must be in the Authorization header, not in the query");
    if (!principal_named(attempt->auth, attempt->request, ANONYMOUS_PRINCIPAL, &attempt->caller,
                         err))
        return false;
    return attempt->caller ||
           error_set(err, ERR_UNAUTHENTICATED, "This catalog needs a credential or a token");
}

static bool identify_bearer(struct attempt *attempt, const char *token, struct error *err)
{
    struct identity identity;
    bool expired;

    if (!token_read(attempt->auth, attempt->request, token, &identity, &expired, err))
        return false;
    if (identity.owner) {
        attempt->guess = login_limit_right_guess(token);
        /* That is no wrong guess: it is how some clients learn to renew. */
        if (expired)
            return error_set(err, ERR_UNAUTHENTICATED, "The token has expired");
        return acting_caller(attempt->auth, attempt->request, &identity, &attempt->caller, err);
    }
    if (jwt_has_shape(token))
        return oidc_identify(attempt, token, err);
    attempt->guess = GUESS_WRONG;
    return error_set(err, ERR_UNAUTHENTICATED, "The token is not valid");
}

static bool identify(struct attempt *attempt, struct error *err)
{
    const char *authorization = pairs_get(attempt->request->headers, "authorization");
    const char *token = credentials_of(attempt->request, "Bearer");

    /* PyIceberg without credentials sends the word None. */
    if (!authorization || !*authorization || text_equal(token, "None"))
        return identify_anonymous(attempt, err);
    if (token)
        return identify_bearer(attempt, token, err);
    if (credentials_of(attempt->request, SIGV4_ALGORITHM))
        return signature_identify(attempt, err);
    return error_set(err, ERR_UNAUTHENTICATED,
                     "The Authorization header must be \"Bearer <token>\" or an " SIGV4_ALGORITHM
                     " signature");
}

bool auth_identify(struct auth *auth, const struct auth_request *request,
                   const struct principal **ret, struct error *err)
{
    struct attempt attempt = { .auth = auth, .request = request };
    bool identified = identify(&attempt, err);

    if (!login_limit_wait(&auth->login_limit, request, attempt.guess, err))
        return false;
    if (identified)
        *ret = attempt.caller;
    return identified;
}

bool auth_screen(struct auth *auth, const struct auth_request *request, struct error *err)
{
    struct attempt attempt = { .auth = auth, .request = request };
    bool passed = credentials_of(request, SIGV4_ALGORITHM) ? signature_screen(&attempt, err)
                                                           : identify(&attempt, err);

    /* Whatever the answer to the request will be, it may show how this went. */
    return login_limit_wait(&auth->login_limit, request, attempt.guess, err) && passed;
}
