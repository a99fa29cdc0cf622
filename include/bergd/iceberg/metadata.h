/* One version of a table's metadata: valid, immutable, and shared between threads by count. */
#pragma once

#include "bergd/base/budget.h"
#include "bergd/base/bytes.h"

struct metadata;

/* Reads the JSON of a metadata file, charging `lease` for all that jansson needs. */
bool metadata_parse(struct slice text, struct lease *lease, struct metadata **ret,
                    struct error *err);

/* Returns `table`, with one more reference. */
struct metadata *metadata_ref(struct metadata *metadata);

/* Drops a reference. Accepts NULL, and leaves NULL behind. */
void metadata_unref(struct metadata **metadata);
#define SCOPED_METADATA SCOPED(metadata_unref) struct metadata

/* Hands the caller's reference to `arena`. Returns `table`. */
struct metadata *metadata_keep(struct arena *arena, struct metadata *metadata);

/* The metadata as JSON. Like all that follows, it lasts as long as the table. */
const struct rope *metadata_text(const struct metadata *metadata);

const char *metadata_uuid(const struct metadata *metadata);
const char *metadata_location(const struct metadata *metadata);

/* NULL if it is not set. */
const char *metadata_property(const struct metadata *metadata, const char *key);

/* Whether gc.enabled lets anyone delete the table's data. */
bool metadata_allows_gc(const struct metadata *metadata);

/* ERR_INVALID if the metadata names a file by a path with no canonical form. Opens no manifest. */
bool metadata_check_paths(const struct metadata *metadata, struct error *err);

/* Whether its metadata file is to be compressed. */
bool metadata_wants_gzip(const struct metadata *metadata);

/* A new, unique location for the table's file. `previous` is the last one, or NULL. */
char *metadata_new_file(const struct metadata *metadata, struct arena *arena, const char *previous);

/* Whether `location` is named as a metadata file is, under any scheme. */
bool metadata_is_file_name(const char *location);

/* The most that metadata_parse() charges for this table. */
size_t metadata_parse_cost(const struct metadata *metadata);

/* The memory that the table holds, counting shared parts in full. */
size_t metadata_footprint(const struct metadata *metadata);
