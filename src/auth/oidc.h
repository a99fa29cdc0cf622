/* The users of OpenID Connect providers. */
#pragma once

#include "state.h"

/* As auth_identify(), for a bearer token that has the shape of a JWT. */
bool oidc_identify(struct attempt *attempt, const char *token, struct error *err);
