/* Who is calling. */
#pragma once

#include "bergd/base/encoding.h"
#include "bergd/config/config.h"

struct auth {
    const struct config *config;
    struct slice token_key; /* secret, and the same after a restart */
};

/* The principal behind an Authorization header, which may be NULL. Else ERR_UNAUTHENTICATED. */
bool auth_identify(const struct auth *auth, const char *authorization, const struct principal **ret,
                   struct error *err);

struct oauth_outcome {
    const struct principal *principal; /* on success */
    const char *token;                 /* likewise */
    const char *error;                 /* on failure: its code in RFC 6749 */
};

/* Serves a request for a token: client credentials, or the exchange of a token for a newer one. */
bool auth_grant_token(const struct auth *auth, struct arena *arena, const struct pairs *form,
                      const char *authorization, struct oauth_outcome *outcome, struct error *err);
