/* What the ways of signing in share. */
#pragma once

#include "bergd/auth/auth.h"
#include "keystore.h"
#include "login_limit.h"
#include "principals.h"
#include "unverified_bodies.h"

struct auth {
    const struct config *config;
    struct db *db; /* NULL if only the file has principals */
    struct principals principals;
    struct slice token_key;
    struct login_limit login_limit;
    struct uploads uploads;
    struct keystore *keystores; /* one for each issuer, as in the settings */
};

/* One try at telling who sent a request. */
struct attempt {
    struct auth *auth;
    const struct auth_request *request;
    const struct principal *caller; /* on success */
    enum guess guess;
};

/* What follows `scheme` in the Authorization header, or NULL if there is another or none. */
static inline const char *credentials_of(const struct auth_request *request, const char *scheme)
{
    const char *authorization = pairs_get(request->headers, "authorization");
    const char *rest = authorization ? text_after_nocase(authorization, scheme) : NULL;

    return rest && *rest == ' ' ? rest + strspn(rest, " ") : NULL;
}
