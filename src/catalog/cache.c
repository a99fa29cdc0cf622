#include "cache.h"

#include <sys/queue.h>

#include "bergd/base/lock.h"
#include "bergd/base/metrics.h"

/* Row ids are consecutive, so they spread evenly with no hashing. */
#define BUCKET_COUNT 16384

DEFINE_COUNTER(lookups, "bergd_cache_lookups_total", "Lookups of metadata in the cache.", "result");

struct slot {
    LIST_ENTRY(slot) in_bucket;
    TAILQ_ENTRY(slot) by_use;
    struct cache_key key;
    struct metadata *metadata;
    size_t bytes; /* its footprint when it was last weighed */
};

/* A load under way, shared by all who wait for it. */
struct flight {
    LIST_ENTRY(flight) link;
    struct cache_key key;
    size_t passengers;
    bool landed;
    struct metadata *metadata; /* NULL if it failed */
    struct error error;
};

struct cache {
    pthread_mutex_t mutex;
    pthread_cond_t landing;
    size_t max_bytes;
    size_t bytes;
    TAILQ_HEAD(, slot) by_use; /* the least recently used first */
    LIST_HEAD(, flight) flights;
    LIST_HEAD(, slot) buckets[BUCKET_COUNT];
};

struct cache_key cache_key_of(int64_t id, int64_t version, const char *metadata_location)
{
    return (struct cache_key){ id, version, text_hash(metadata_location) };
}

static bool same_key(struct cache_key a, struct cache_key b)
{
    return a.id == b.id && a.version == b.version && a.file == b.file;
}

static struct slot *find_slot(struct cache *cache, int64_t id)
{
    struct slot *slot;

    LIST_FOREACH (slot, &cache->buckets[id % BUCKET_COUNT], in_bucket) {
        if (slot->key.id == id)
            break;
    }
    return slot;
}

static void evict(struct cache *cache, struct slot *slot)
{
    LIST_REMOVE(slot, in_bucket);
    TAILQ_REMOVE(&cache->by_use, slot, by_use);
    cache->bytes -= slot->bytes;
    metadata_unref(&slot->metadata);
    free(slot);
}

static void evict_down_to(struct cache *cache, size_t bytes)
{
    for (struct slot *oldest = TAILQ_FIRST(&cache->by_use), *next; oldest && cache->bytes > bytes;
         oldest = next) {
        next = TAILQ_NEXT(oldest, by_use);
        evict(cache, oldest);
    }
}

static void release(void *object)
{
    evict_down_to(object, 0);
}

struct cache *cache_new(struct arena *arena)
{
    struct cache *cache = ARENA_NEW(arena, struct cache, 1);

    pthread_mutex_init(&cache->mutex, NULL);
    pthread_cond_init(&cache->landing, NULL);
    TAILQ_INIT(&cache->by_use);
    return arena_defer(arena, release, cache);
}

void cache_resize(struct cache *cache, size_t max_bytes)
{
    SCOPED_LOCK(&cache->mutex);

    cache->max_bytes = max_bytes;
    evict_down_to(cache, max_bytes);
}

size_t cache_bytes(struct cache *cache)
{
    SCOPED_LOCK(&cache->mutex);

    return cache->bytes;
}

void cache_put(struct cache *cache, struct cache_key key, struct metadata *metadata)
{
    size_t bytes = metadata_footprint(metadata);
    SCOPED_LOCK(&cache->mutex);
    struct slot *slot = find_slot(cache, key.id);

    if (slot && (slot->key.version > key.version || same_key(slot->key, key)))
        return;
    if (slot)
        evict(cache, slot);
    if (bytes > cache->max_bytes)
        return;
    slot = xmalloc(sizeof(*slot));
    *slot = (struct slot){ .key = key, .metadata = metadata_ref(metadata), .bytes = bytes };
    LIST_INSERT_HEAD(&cache->buckets[key.id % BUCKET_COUNT], slot, in_bucket);
    TAILQ_INSERT_TAIL(&cache->by_use, slot, by_use);
    cache->bytes += bytes;
    evict_down_to(cache, cache->max_bytes);
}

void cache_weigh_again(struct cache *cache, int64_t id, const struct metadata *metadata)
{
    size_t bytes = metadata_footprint(metadata);
    SCOPED_LOCK(&cache->mutex);
    struct slot *slot = find_slot(cache, id);

    if (!slot || slot->metadata != metadata || bytes <= slot->bytes)
        return;
    cache->bytes += bytes - slot->bytes;
    slot->bytes = bytes;
    evict_down_to(cache, cache->max_bytes);
}

static bool take_hit(struct cache *cache, struct cache_key key, struct metadata **ret)
{
    struct slot *slot = find_slot(cache, key.id);

    if (!slot || !same_key(slot->key, key))
        return false;
    TAILQ_REMOVE(&cache->by_use, slot, by_use);
    TAILQ_INSERT_TAIL(&cache->by_use, slot, by_use);
    *ret = metadata_ref(slot->metadata);
    counter_add(&lookups, WORDS("hit"), 1);
    return true;
}

/* Joins the key's flight, or starts one as its pilot. */
static struct flight *board(struct cache *cache, struct cache_key key, bool *ret_pilot)
{
    struct flight *flight;

    LIST_FOREACH (flight, &cache->flights, link) {
        if (same_key(flight->key, key))
            break;
    }
    *ret_pilot = !flight;
    if (!flight) {
        flight = xzalloc(sizeof(*flight));
        flight->key = key;
        LIST_INSERT_HEAD(&cache->flights, flight, link);
    }
    flight->passengers++;
    return flight;
}

static void land(struct cache *cache, struct flight *flight)
{
    SCOPED_LOCK(&cache->mutex);

    flight->landed = true;
    LIST_REMOVE(flight, link);
    pthread_cond_broadcast(&cache->landing);
}

static bool await_and_leave(struct cache *cache, struct flight *flight, struct deadline deadline,
                            struct metadata **ret, struct error *err)
{
    SCOPED_LOCK(&cache->mutex);

    while (!flight->landed && deadline_wait(deadline, &cache->landing, &cache->mutex))
        continue;
    bool loaded = flight->landed && flight->metadata;

    if (loaded)
        *ret = metadata_ref(flight->metadata);
    else if (flight->landed)
        *err = flight->error;
    else
        error_set(err, ERR_UNAVAILABLE, "time ran out while the object store was read");
    if (--flight->passengers == 0) {
        metadata_unref(&flight->metadata);
        free(flight);
    }
    return loaded;
}

bool cache_get(struct cache *cache, struct cache_key key, cache_loader *load, void *context,
               struct deadline deadline, struct metadata **ret, struct error *err)
{
    struct flight *flight;
    bool is_pilot;

    {
        SCOPED_LOCK(&cache->mutex);

        if (take_hit(cache, key, ret))
            return true;
        if (!deadline_allows_waiting(deadline, err))
            return false;
        flight = board(cache, key, &is_pilot);
    }
    counter_add(&lookups, WORDS("miss"), 1);
    if (is_pilot) {
        if (load(context, &flight->metadata, &flight->error))
            cache_put(cache, key, flight->metadata);
        land(cache, flight);
    }
    return await_and_leave(cache, flight, deadline, ret, err);
}
