/* The warehouses that the API adds to a [storage] section. Only an admin of `*` may add or remove.
 */
#pragma once

#include "bergd/catalog/catalog.h"
#include "bergd/db/warehouses.h"

/*
 * The settings of the file, with the warehouses of `rows`. Those that do not fit the file are left
 * out, each with a sentence in `problems`.
 */
const struct config *warehouses_extend(struct arena *arena, const struct config *file,
                                       const struct warehouse_rows *rows, struct strings *problems);

/* The same with the database's rows. */
bool warehouses_read(struct arena *arena, struct db *db, const struct config *file,
                     const struct config **ret, struct strings *problems, struct error *err);

/*
 * Opens the warehouse that an add would make, and makes its folder or bucket. `storage` may be NULL
 * if the file has only one, or one named "default".
 */
bool warehouse_prepare(const struct catalog_call *call, const char *name, const char *storage,
                       struct warehouse *ret, struct error *err);

bool warehouse_add(const struct catalog_call *call, const struct warehouse *prepared,
                   struct error *err);

/* It deletes no file. Its dropped tables are purged or forgotten when their time comes. */
bool warehouse_remove(const struct call *call, struct error *err);

/* For an admin of an added warehouse. */
bool warehouse_override(const struct call *call, const struct warehouse_overrides *overrides,
                        struct error *err);
