#include "bergd/catalog/territory.h"

#include <sys/param.h>

#include "bergd/base/location.h"
#include "bergd/catalog/files.h"

#define BUSY_PAUSE_MS 200

/* Enough for a store's whole refusal. */
#define PEEK_BYTES 65536

struct fetched {
    struct lease lease;
    struct buf bytes;
};

bool territory_open(const struct warehouse *warehouse, struct arena *arena,
                    const struct entry *entry, struct pulse pulse, struct territory *ret,
                    struct error *err)
{
    *ret = (struct territory){ .warehouse = warehouse, .pulse = pulse };
    return store_claims_of(warehouse->catalog->store, arena, entry, &ret->claims, err);
}

size_t territory_claims_on(const struct territory *territory, const char *uri)
{
    size_t count = 0;

    for (size_t i = 0; i < territory->claims.count; i++)
        count += location_within(uri, territory->claims.items[i].claim.prefix);
    return count;
}

bool territory_admit(const struct territory *territory, struct arena *arena, const char *path,
                     const char **ret_uri, struct error *err)
{
    *ret_uri = location_literal(arena, path);
    if (!*ret_uri)
        return error_set(err, ERR_FORBIDDEN, "it has no canonical form");
    return territory_claims_on(territory, *ret_uri) > 0 ||
           error_set(err, ERR_FORBIDDEN, "it is outside the table's own locations");
}

static bool should_wait(struct deadline deadline, const struct error *err)
{
    return err->code == ERR_BUSY && deadline_pause(deadline, BUSY_PAUSE_MS);
}

static void release(void *context)
{
    struct fetched *fetched = context;

    buf_free(&fetched->bytes);
    lease_release(&fetched->lease);
}

bool territory_fetch(const struct territory *territory, struct arena *arena, const char *uri,
                     int64_t expected_bytes, struct slice *ret, struct error *err)
{
    struct fetched *fetched = arena_defer(arena, release, ARENA_NEW(arena, struct fetched, 1));
    struct deadline deadline = territory_deadline(territory);

    /* A store's refusal must fit too. */
    size_t expected = (size_t)MAX(expected_bytes, PEEK_BYTES);

    fetched->lease.budget = &territory->warehouse->catalog->budget;
    while (pulse_beat(territory->pulse, err)) {
        if (files_fetch(territory->warehouse, uri, expected, &fetched->lease, deadline,
                        &fetched->bytes, err)) {
            *ret = buf_slice(&fetched->bytes);
            return true;
        }
        release(fetched);
        if (!should_wait(deadline, err))
            break;
    }
    return false;
}

bool territory_look_for(const struct territory *territory, const char *uri, struct error *err)
{
    SCOPED_BUF(start);

    return pulse_beat(territory->pulse, err) &&
           (objstore_get(territory->warehouse->files, uri, PEEK_BYTES,
                         territory_deadline(territory), &start, err) ||
            err->code == ERR_TOO_LARGE);
}

bool territory_read_metadata(const struct territory *territory, struct arena *arena,
                             const struct entry *entry, const struct metadata **ret,
                             struct error *err)
{
    struct deadline deadline = territory_deadline(territory);
    struct metadata *metadata;

    while (!files_read_current(territory->warehouse, entry, deadline, &metadata, err)) {
        if (!should_wait(deadline, err))
            return false;
    }
    *ret = metadata_keep(arena, metadata);
    return true;
}
