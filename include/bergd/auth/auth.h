/*
 * Who is calling: by a fixed token, one of bergd's, one of an issuer's, or a signature. All of it
 * is thread-safe. A call may block: to slow down guessing, or to fetch an issuer's keys.
 */
#pragma once

#include <sys/socket.h>

#include "bergd/base/cancel.h"
#include "bergd/base/clock.h"
#include "bergd/base/encoding.h"
#include "bergd/config/config.h"

struct auth;
struct db;

/*
 * It lives in `arena`, which the others must outlive. The key is secret, and outlasts a restart.
 * With no `db`, only the principals of the file exist.
 */
struct auth *auth_new(struct arena *arena, const struct config *config, struct db *db,
                      struct slice token_key);

/* A request as it arrived, with nothing decoded. */
struct auth_request {
    struct arena *arena; /* ends before the `auth` does */
    struct deadline deadline;
    const struct sockaddr *address; /* of the sender, or of its proxy */
    struct cancel_token presence;   /* fails once that has hung up */
    const char *method;
    const char *path;
    const char *query;
    const struct pairs *headers; /* names in lower case */
    struct slice body;
    bool is_first_try; /* a failure is not answered, and the request is tried again */
};

/*
 * The caller, who lasts as long as the request's arena: an issuer's user is a principal made for
 * the occasion, named ISSUER:SUBJECT. Otherwise ERR_UNAUTHENTICATED; ERR_BUSY if the sender hangs
 * up at the login rate limit; or, for an issuer's token, ERR_FORBIDDEN if no principal lists its
 * user and ERR_UNAVAILABLE if its keys are not to be had.
 */
bool auth_identify(struct auth *auth, const struct auth_request *request,
                   const struct principal **ret, struct error *err);

/*
 * Fails as auth_identify() will, as far as that can be told before the body has arrived. Where it
 * cannot, the sender gets a bounded share of memory, and past that ERR_BUSY or ERR_TOO_LARGE.
 * It does not slow an unknown id: before answering ERR_UNAUTHENTICATED, call auth_identify().
 */
bool auth_screen(struct auth *auth, const struct auth_request *request, struct error *err);

struct oauth_outcome {
    const struct principal *principal; /* on success */
    const char *token;                 /* likewise */
    const char *error;                 /* on failure: its code in RFC 6749 */
};

/*
 * Serves a request for a token: client credentials, the exchange of a token for a newer one, or an
 * engine's exchange of a user's name for a token that acts as "USER via ENGINE".
 */
bool auth_grant_token(struct auth *auth, const struct auth_request *request,
                      const struct pairs *form, struct oauth_outcome *outcome, struct error *err);
