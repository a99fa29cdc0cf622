/*
 * Tables in memory, by row id and version. A key never changes its meaning, so nothing is ever
 * invalidated. Only the newest version of a table is kept. Thread-safe.
 */
#pragma once

#include "bergd/base/clock.h"
#include "bergd/iceberg/metadata.h"

struct cache_key {
    int64_t id;
    int64_t version;
    uint64_t file; /* a database that was put back to an earlier day gives versions out again */
};

struct cache_key cache_key_of(int64_t id, int64_t version, const char *metadata_location);

typedef bool cache_loader(void *context, struct metadata **ret, struct error *err);

/* It lives in `arena`, and holds nothing until it is given a size. */
struct cache *cache_new(struct arena *arena);
void cache_resize(struct cache *cache, size_t max_bytes);

/* How much of that it holds. */
size_t cache_bytes(struct cache *cache);

/* Sets a new reference. Callers who miss the same key together share one call of `load`. */
bool cache_get(struct cache *cache, struct cache_key key, cache_loader *load, void *context,
               struct deadline deadline, struct metadata **ret, struct error *err);

/* Takes a reference of its own. */
void cache_put(struct cache *cache, struct cache_key key, struct metadata *metadata);

/* For metadata that may have grown since it was put. Does nothing unless it is held under `id`. */
void cache_weigh_again(struct cache *cache, int64_t id, const struct metadata *metadata);
