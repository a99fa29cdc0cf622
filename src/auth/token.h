/* Bearer tokens: the static ones of the INI file, and signed ones, of which nothing is stored. */
#pragma once

#include "state.h"

/* It is valid until `expires_ms`, or until one of the principal's secrets changes. */
char *token_issue(const struct auth *auth, struct arena *arena, const struct principal *principal,
                  int64_t expires_ms);

/* Whose token this is, or NULL. A signed one that was genuine once is reported as expired. */
const struct principal *token_owner(const struct auth *auth, const char *token, bool *ret_expired);

/* NULL if there is none. */
const struct principal *principal_named(const struct auth *auth, const char *name);
