/*
 * Finds principals, in the INI file or else in the database. They last as long as the request's
 * arena. Each function sets NULL if there is none, and fails only if the database is not to be had.
 */
#pragma once

#include "bergd/auth/auth.h"

struct principals {
    json_t *by_name; /* these three hold places among those of the file */
    json_t *by_client_id;
    json_t *by_token;
    struct cache *stored;
};

void principals_init(struct principals *principals, struct arena *arena,
                     const struct config *config);

bool principal_named(struct auth *auth, const struct auth_request *request, const char *name,
                     const struct principal **ret, struct error *err);

/* `id` may be NULL. */
bool principal_with_client_id(struct auth *auth, const struct auth_request *request, const char *id,
                              const struct principal **ret, struct error *err);

/* Only those of the file have a fixed one. */
const struct principal *principal_with_token(const struct auth *auth, const char *token);

struct principal_list {
    const struct principal **items;
    size_t count;
};

/* All that list users of the issuer. */
bool principals_of_issuer(struct auth *auth, const struct auth_request *request, const char *issuer,
                          struct principal_list *ret, struct error *err);
