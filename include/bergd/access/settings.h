/* What clients are told about storage: where it is, and how they get in. */
#pragma once

#include "bergd/access/keycache.h"
#include "bergd/base/encoding.h"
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

/* How a client gets at a table's files. It lives in the call's arena. */
struct table_access {
    struct pairs settings;   /* none if the caller gets no way in */
    struct strings prefixes; /* where the keys among them work; none if there are no keys */
};

bool access_table_settings(const struct call *call, struct keycache *cache,
                           const struct entry_info *table, struct delegation wanted,
                           struct table_access *ret, struct error *err);

/* Keys for a live or staged table, with one prefix at most. */
bool access_table_credentials(const struct call *call, struct keycache *cache,
                              const struct ident *ident, struct table_access *ret,
                              struct error *err);
