/* A principal that the API has added, to and from its row, and its secrets. */
#pragma once

#include "bergd/config/config.h"
#include "bergd/db/principals.h"

/* The name is also its client id. */
bool stored_principal_check_name(const char *name, struct error *err);

/*
 * It lives in `arena`, and borrows from the row. Secrets that `key` decrypts have their text.
 * `key` may be NULL. What it cannot understand gives the principal nothing.
 */
struct principal stored_principal_read(struct arena *arena, const struct principal_row *row,
                                       const char *key);

/* For its row. It leaves out the grants. */
char *stored_principal_define(struct arena *arena, const struct principal *principal);

/* A random one that does not expire. With no `key`, it does not serve for SigV4. */
struct stored_secret stored_secret_new(struct arena *arena, const char *name, const char *key);

bool stored_secret_is_valid(const struct stored_secret *secret);

/* Takes the same time for each wrong `text`. */
bool stored_secret_matches(const struct stored_secret *secret, const char *text);

/*
 * Sets the key that encrypts secrets, or NULL. Without secrets_key, SQLite has one in a file of
 * state_dir, which `makes` has made if it is missing.
 */
bool stored_secrets_key(struct arena *arena, const struct server_config *server, bool makes,
                        const char **ret, struct error *err);
