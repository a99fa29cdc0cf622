/* An engine that is trusted to act for users, by its acts_for. */
#pragma once

#include "token.h"

/*
 * The owner itself, or else its user with only the grants that both have. ERR_FORBIDDEN if it may
 * not act for that user, or if no principal is or lists the user.
 */
bool acting_caller(struct auth *auth, const struct auth_request *request,
                   const struct identity *identity, const struct principal **ret,
                   struct error *err);
