/* The token route of OAuth 2.0. */
#include "acting.h"
#include "bergd/auth/stored_principal.h"
#include "bergd/base/crypto.h"
#include "bergd/base/fields.h"
#include "jwt.h"
#include "oidc.h"

#define TOKEN_EXCHANGE "urn:ietf:params:oauth:grant-type:token-exchange"

struct login {
    struct auth *auth;
    const struct auth_request *request;
    const struct pairs *form;
    struct identity client; /* by its id and secret, if it sent those */
    enum guess guess;
};

static bool match_client(struct login *login, const char *id, const char *secret, struct error *err)
{
    const struct principal *client;

    if (!principal_with_client_id(login->auth, login->request, id, &client, err))
        return false;
    if (client && secret_equal(client->client_secret, secret))
        login->client.owner = client;
    for (size_t i = 0; client && i < STORED_SECRETS; i++) {
        if (stored_secret_is_valid(&client->secrets[i]) &&
            stored_secret_matches(&client->secrets[i], secret))
            login->client = (struct identity){ client, &client->secrets[i], NULL };
    }
    if (login->client.owner)
        login->guess = login_limit_right_guess(secret);
    return true;
}

static bool match_basic(struct login *login, const char *encoded, struct error *err)
{
    struct arena *arena = login->request->arena;
    struct slice decoded;

    if (!base64_decode(arena, encoded, &decoded) || strlen(decoded.data) != decoded.len)
        return true;
    char *secret = arena_strdup(arena, decoded.data);
    const char *id = strsep(&secret, ":");

    /* The standard has both parts form-encoded first. DuckDB and others do not. */
    return !secret || (match_client(login, id, secret, err) &&
                       (login->client.owner || match_client(login, form_decode(arena, id),
                                                            form_decode(arena, secret), err)));
}

/* A request may name no client. The form wins, since a stale header may come along. */
static bool identify_client(struct login *login, struct error *err)
{
    const char *id = pairs_get(login->form, "client_id");
    const char *secret = pairs_get(login->form, "client_secret");
    const char *basic = credentials_of(login->request, "Basic");

    if (!secret && !basic)
        return true;
    if (secret && !id)
        return error_set(err, ERR_UNAUTHENTICATED,
                         "client_id is missing; write the credential as id:secret");
    login->guess = GUESS_WRONG;
    return (secret ? match_client(login, id, secret, err) : match_basic(login, basic, err)) &&
           login_limit_wait(&login->auth->login_limit, login->request, login->guess, err) &&
           (login->client.owner ||
            error_set(err, ERR_UNAUTHENTICATED, "The client id or secret is wrong"));
}

static bool read_token(struct login *login, const char *token, struct identity *ret,
                       bool *ret_expired, struct error *err)
{
    return token_read(login->auth, login->request, token, ret, ret_expired, err) &&
           login_limit_wait(&login->auth->login_limit, login->request,
                            ret->owner ? login_limit_right_guess(token) : GUESS_WRONG, err);
}

/* Trino names its user in a JWT with no signature. NULL if the token is no such thing. */
static const char *named_user(struct arena *arena, const char *token)
{
    struct jwt jwt;

    return jwt_has_shape(token) && jwt_parse(arena, token, &jwt, &(struct error){ 0 }) &&
                   text_equal(jwt.algorithm, "none")
               ? member_text(jwt.claims, "sub")
               : NULL;
}

static bool act_for(struct login *login, const char *user, struct identity *ret, struct error *err)
{
    const char *token = pairs_get(login->form, "actor_token");
    bool expired = false;

    token = token ? token : credentials_of(login->request, "Bearer");
    *ret = login->client;
    if (!ret->owner && token && !read_token(login, token, ret, &expired, err))
        return false;
    if (!ret->owner || expired || ret->user)
        return error_set(
            err, ERR_INVALID,
            "To act for a user, an engine must send a valid token of its own as actor_token");
    ret->user = user;
    return oidc_is_subject(user) ||
           error_set(err, ERR_INVALID, "The subject token's \"sub\" is no user's name");
}

/* The new token ends with the same secret as the old, or a rotation would shut nobody out. */
static bool renew(struct login *login, const char *token, struct identity *ret, struct error *err)
{
    const struct principal *client = login->client.owner;
    bool expired;

    if (!read_token(login, token, ret, &expired, err))
        return false;
    /* Ours can be renewed for ever, so it would outlast the issuer's word on its user. */
    if (!ret->owner)
        return error_set(
            err, ERR_INVALID, "The subject token is not valid%s",
            jwt_has_shape(token)
                ? " here: a JWT is renewed by its issuer, so point oauth2-server-uri there"
                : "");
    /* When its renewal fails, Java tries again with the client's secret and the expired token. */
    return !expired || (client && text_equal(client->name, ret->owner->name)) ||
           error_set(err, ERR_INVALID, "The subject token has expired");
}

static bool exchange(struct login *login, const char *token, struct identity *ret,
                     struct error *err)
{
    const char *user = named_user(login->request->arena, token);

    return user ? act_for(login, user, ret, err) : renew(login, token, ret, err);
}

bool auth_grant_token(struct auth *auth, const struct auth_request *request,
                      const struct pairs *form, struct oauth_outcome *outcome, struct error *err)
{
    const char *grant_type = pairs_get(form, "grant_type");
    const char *subject_token = pairs_get(form, "subject_token");
    bool is_exchange = text_equal(grant_type, TOKEN_EXCHANGE);
    struct login login = { auth, request, .form = form };

    outcome->error = "invalid_request";
    if (!grant_type || (is_exchange && !subject_token))
        return error_set(err, ERR_INVALID, "The body must be a URL-encoded form with %s",
                         grant_type ? "subject_token" : "grant_type");
    outcome->error = "unsupported_grant_type";
    if (!is_exchange && !text_equal(grant_type, "client_credentials"))
        return error_set(err, ERR_INVALID,
                         "grant_type must be client_credentials or " TOKEN_EXCHANGE);
    outcome->error = "invalid_client";
    if (!identify_client(&login, err))
        return false;
    if (!is_exchange && !login.client.owner)
        return error_set(
            err, ERR_UNAUTHENTICATED,
            "Send client_id and client_secret, in the form or by Basic authentication");
    struct identity identity = login.client;

    outcome->error = "invalid_grant";
    if ((is_exchange && !exchange(&login, subject_token, &identity, err)) ||
        !acting_caller(auth, request, &identity, &outcome->principal, err)) {
        /* OAuth has no 403. */
        err->code = err->code == ERR_FORBIDDEN ? ERR_INVALID : err->code;
        return false;
    }
    outcome->token = token_issue(auth, request->arena, &identity,
                                 clock_now_ms() + auth->config->server.token_lifetime_ms);
    return true;
}
