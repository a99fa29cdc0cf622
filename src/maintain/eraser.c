#include "eraser.h"

#include "bergd/base/location.h"
#include "bergd/store/adoption.h"

/* It only saves asking twice. */
#define MAX_SEEN 1000000

bool eraser_begin(struct eraser *eraser, const struct entry *entry, struct error *err)
{
    return store_has_lender(eraser->territory->warehouse->catalog->store, entry->id,
                            &eraser->avoids_shared, err);
}

static bool is_shared(const struct territory *territory, const char *uri)
{
    for (size_t i = 0; i < territory->claims.count; i++) {
        const struct claim *claim = &territory->claims.items[i].claim;

        if (claim->shared && location_within(uri, claim->prefix))
            return true;
    }
    return false;
}

static void end_batch(struct eraser *eraser)
{
    arena_release(&eraser->batch_arena);
    memset(eraser->batch, 0, sizeof(eraser->batch));
    eraser->batch_size = 0;
}

void eraser_free(struct eraser *eraser)
{
    end_batch(eraser);
    idmap_free(&eraser->seen);
}

bool eraser_add(void *context, enum tier tier, const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct eraser *eraser = context;
    struct error not_ours;
    const char *uri;

    if (!territory_admit(eraser->territory, &scratch, path, &uri, &not_ours) ||
        (eraser->avoids_shared && is_shared(eraser->territory, uri)) ||
        eraser->spares(eraser->context, uri) ||
        !idmap_put(&eraser->seen, (int64_t)text_hash(uri), 0))
        return true;
    strings_add(&eraser->batch_arena, &eraser->batch[tier],
                arena_strdup(&eraser->batch_arena, uri));
    return ++eraser->batch_size < OBJSTORE_PAGE_SIZE || eraser_flush(eraser, err);
}

/* A claim at a time, since one request cannot span two buckets. */
static bool erase(struct eraser *eraser, struct strings *uris, struct deadline deadline,
                  struct error *err)
{
    const struct territory *territory = eraser->territory;

    for (size_t c = 0; c < territory->claims.count; c++) {
        struct strings chosen = { 0 };

        for (size_t i = 0; i < uris->count; i++) {
            if (uris->items[i] &&
                location_within(uris->items[i], territory->claims.items[c].claim.prefix) &&
                !eraser->spares(eraser->context, uris->items[i]))
                strings_add(&eraser->batch_arena, &chosen, TAKE(uris->items[i]));
        }
        if (eraser->confirm &&
            !objstore_remove(territory->warehouse->files, &chosen, deadline, err))
            return false;
        eraser->erased += (int64_t)chosen.count;
    }
    return true;
}

bool eraser_flush(struct eraser *eraser, struct error *err)
{
    if (eraser->batch_size == 0)
        return true;
    if (!pulse_beat(eraser->territory->pulse, err) ||
        (eraser->confirm && !eraser->confirm(eraser->context, err)))
        return false;
    struct deadline deadline = deadline_in(FILE_TIMEOUT_MS);

    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        if (!erase(eraser, &eraser->batch[tier], deadline, err))
            return false;
    }
    end_batch(eraser);
    if (eraser->seen.count > MAX_SEEN)
        idmap_free(&eraser->seen);
    return true;
}
