/* The users of OpenID Connect providers. */
#pragma once

#include "state.h"

/* As auth_identify(), for a bearer token that has the shape of a JWT. */
bool oidc_identify(struct attempt *attempt, const char *token, struct error *err);

/* The user with that subject and no group or other claim, or NULL if no principal lists them. */
bool oidc_find_subject(struct auth *auth, const struct auth_request *request,
                       const struct issuer_config *issuer, const char *subject,
                       const struct principal **ret, struct error *err);

/* Whether it is fit to be a part of a user's name. */
bool oidc_is_subject(const char *subject);
