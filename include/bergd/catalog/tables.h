/*
 * Tables. A name given as an argument has been checked against the rules and the caller's grants;
 * one inside a `request`, which is the route's JSON body, is checked here.
 */
#pragma once

#include <jansson.h>

#include "bergd/base/names.h"
#include "bergd/catalog/catalog.h"
#include "bergd/iceberg/metadata.h"

struct entry_info {
    const char *metadata_location; /* NULL for a staged table */
    const struct metadata *metadata;
};

bool catalog_load_table(const struct call *call, const struct ident *ident, struct entry_info *ret,
                        struct error *err);

/* ERR_NO_TABLE unless it exists. Reads no metadata. */
bool catalog_find_table(const struct call *call, const struct ident *ident, struct error *err);

/* Creates or stages. */
bool catalog_create_table(const struct call *call, const char *ns, json_t *request,
                          struct entry_info *ret, struct error *err);

bool catalog_commit_table(const struct call *call, const struct ident *ident, json_t *request,
                          struct entry_info *ret, struct error *err);

/* Commits to all of its tables or to none. */
bool catalog_commit_transaction(const struct call *call, json_t *request, struct error *err);

bool catalog_rename_table(const struct call *call, json_t *request, struct error *err);

/* Deletes no file now. With `purge`, it schedules that. */
bool catalog_drop_table(const struct call *call, const struct ident *ident, bool purge,
                        struct error *err);
