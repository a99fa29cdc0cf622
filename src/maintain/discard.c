#include "discard.h"

#include "bergd/base/location.h"
#include "bergd/base/log.h"
#include "bergd/catalog/custody.h"
#include "bergd/store/discards.h"
#include "bergd/store/entries.h"

#define STEP_TIMEOUT_MS (20 * SECOND_MS)

/* Those of `files` that may still go from this claim. */
static struct strings choose(struct arena *arena, const struct held_claim *held,
                             const struct strings *files)
{
    const char *current = location_approximate(arena, held->holder.metadata_location);
    struct strings chosen = { 0 };

    for (size_t i = 0; !held->holder.spared && !held->claim.data_only && i < files->count; i++) {
        if (location_within(files->items[i], held->claim.prefix) &&
            !text_equal(files->items[i], current))
            strings_add(arena, &chosen, files->items[i]);
    }
    return chosen;
}

static bool delete_some(const struct warehouse *warehouse, bool *ret_more, struct error *err)
{
    SCOPED_ARENA(arena);
    struct store *store = warehouse->catalog->store;
    int64_t recorded = custody_recorded_event(warehouse->custody);
    struct discards discards;
    struct held_claims claims;

    if (!store_next_discards(store, &arena, warehouse->config->name, recorded, &discards, err))
        return false;
    if (discards.files.count == 0)
        return true;
    if (!store_claims_of(store, &arena, &(struct entry){ .id = discards.entry_id }, &claims, err))
        return false;
    for (size_t i = 0; i < claims.count; i++) {
        struct strings files = choose(&arena, &claims.items[i], &discards.files);

        if (files.count == 0)
            continue;
        if (!custody_allows_deleting(warehouse->custody, recorded))
            return true;
        if (!objstore_remove(warehouse->files, &files, deadline_in(STEP_TIMEOUT_MS), err))
            log_warning("an unused file stays behind, of %zu from %s on: %s", files.count,
                        files.items[0], err->message);
    }
    *ret_more = store_forget_discards(store, deadline_in(STEP_TIMEOUT_MS), &discards, err);
    return *ret_more;
}

bool discard_step(const struct warehouse *warehouse)
{
    struct error err;
    bool more = false;

    if (!delete_some(warehouse, &more, &err))
        log_error("cannot delete old metadata files: %s", err.message);
    return more;
}
