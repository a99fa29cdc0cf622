/* What clients are told about storage: where it is, and how they get in. */
#pragma once

#include "bergd/access/keycache.h"
#include "bergd/catalog/entries.h"

/* A new object of the settings that every client of the warehouse starts from. */
json_t *access_defaults(const struct warehouse_config *warehouse);

/* The ways in that a client asks for. Keys win if it can have both. */
struct delegation {
    bool keys;
    bool signing;
};

/* The ways in that would let `principal` do all that its grants in the warehouse allow. */
struct delegation access_offered(const struct warehouse_config *warehouse,
                                 const struct principal *principal);

/*
 * Sets *ret to the members "config" and "storage-credentials" of a reply about `table`, or to NULL
 * if the caller gets no way in. Like all that follows, it lives in the call's arena.
 */
bool access_table_settings(const struct call *call, struct keycache *cache,
                           const struct entry_info *table, struct delegation wanted, json_t **ret,
                           struct error *err);

/* Sets *ret to a list of one credential for a live or staged table, or of none. */
bool access_table_credentials(const struct call *call, struct keycache *cache,
                              const struct ident *ident, json_t **ret, struct error *err);
