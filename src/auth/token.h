/* Bearer tokens: the static ones of the INI file, and signed ones, of which nothing is stored. */
#pragma once

#include "state.h"

/* Who has proved what. */
struct identity {
    const struct principal *owner;      /* NULL for nobody */
    const struct stored_secret *secret; /* the one that a stored principal signed in with */
    const char *user;                   /* whom the owner acts for, or NULL */
};

/* It is valid until `expires_ms`, or until the secret ends or one of the file's secrets changes. */
char *token_issue(const struct auth *auth, struct arena *arena, const struct identity *identity,
                  int64_t expires_ms);

/*
 * Whose token this is, if anyone's. A signed one that was genuine once is reported as expired. It
 * fails only if the database is not to be had.
 */
bool token_read(struct auth *auth, const struct auth_request *request, const char *token,
                struct identity *ret, bool *ret_expired, struct error *err);
