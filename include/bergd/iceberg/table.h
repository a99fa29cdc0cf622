/* One version of a table's metadata: valid, immutable, and shared between threads by count. */
#pragma once

#include "bergd/base/budget.h"
#include "bergd/base/bytes.h"

struct table;

/* Reads the JSON of a metadata file, charging `lease` for all that jansson needs. */
bool table_parse(struct slice text, struct lease *lease, struct table **ret, struct error *err);

/* Returns `table`, with one more reference. */
struct table *table_ref(struct table *table);

/* Drops a reference. Accepts NULL, and leaves NULL behind. */
void table_unref(struct table **table);
#define SCOPED_TABLE SCOPED(table_unref) struct table

/* Hands the caller's reference to `arena`. Returns `table`. */
struct table *table_keep(struct arena *arena, struct table *table);

/* The metadata as JSON. Like all that follows, it lasts as long as the table. */
const struct rope *table_text(const struct table *table);

const char *table_uuid(const struct table *table);
const char *table_location(const struct table *table);

/* NULL if it is not set. */
const char *table_property(const struct table *table, const char *key);

/* Whether gc.enabled lets anyone delete the table's data. */
bool table_allows_gc(const struct table *table);

/* ERR_INVALID if the metadata names a file by a path with no canonical form. Opens no manifest. */
bool table_check_paths(const struct table *table, struct error *err);

/* Whether its metadata file is to be compressed. */
bool table_wants_gzip(const struct table *table);

/* A new, unique location for the table's file. `previous` is the last one, or NULL. */
char *table_new_file(const struct table *table, struct arena *arena, const char *previous);

/* Whether `location` is named as a metadata file is, under any scheme. */
bool table_is_metadata_file(const char *location);

/* The most that table_parse() charges for this table. */
size_t table_parse_cost(const struct table *table);

/* The memory that the table holds, counting shared parts in full. */
size_t table_footprint(const struct table *table);
