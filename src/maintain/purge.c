#include "purge.h"

#include "bergd/base/location.h"
#include "bergd/catalog/custody.h"
#include "bergd/store/expiries.h"
#include "doubt.h"
#include "eraser.h"
#include "ownership.h"

struct site {
    const struct purge *purge;
    struct territory territory;
    struct ownership ownership;
};

static bool beat(void *context, struct error *err)
{
    const struct purge *purge = context;

    return !*purge->stop || error_set(err, ERR_UNAVAILABLE, "bergd is shutting down");
}

static bool open_site(const struct purge *purge, struct site *site, struct error *err)
{
    site->purge = purge;
    return territory_open(purge->warehouse, purge->arena, purge->entry,
                          (struct pulse){ beat, (void *)purge }, &site->territory, err) &&
           ownership_find(&site->territory, purge->arena, purge->entry, &site->ownership, err);
}

static bool owns_all(const struct site *site)
{
    return site->ownership.prefixes.count == site->territory.claims.count;
}

static bool check_custody(void *context, struct error *err)
{
    SCOPED_ARENA(scratch);
    const struct purge *purge = ((const struct site *)context)->purge;
    struct store *store = purge->warehouse->catalog->store;
    struct entry now;
    int64_t event_id;

    if (!store_last_event_of(store, purge->entry, &event_id, err))
        return false;
    if (!custody_allows_deleting(purge->warehouse->custody, event_id))
        return error_set(err, ERR_BUSY, "the record does not have the purge yet");
    /* Asked last: `bergd resume` disowns the row before it gives the custody back. */
    if (!store_find_entry_by_id(store, &scratch, purge->entry->id, &now, err))
        return err->code == ERR_NO_TABLE && error_wrap(err, ERR_STALE, "the purge is over");
    return now.version == purge->entry->version ||
           error_set(err, ERR_STALE, "the purge was cancelled");
}

/* With the snapshots that bergd has expired, whose files would have gone in any case. */
static bool walk_named(const struct site *site, const struct metadata *table, struct walk walk,
                       struct error *err)
{
    const struct purge *purge = site->purge;
    json_auto_t *opened = json_object();
    struct expired_files expired;

    walk.territory = &site->territory;
    walk.opened = opened;
    walk.lenient = true;
    if (!store_list_expired(purge->warehouse->catalog->store, purge->arena, purge->entry->id,
                            &expired, err))
        return false;
    for (size_t i = 0; i < expired.count; i++) {
        if (!walk_expired(&walk, &expired.items[i], err))
            return false;
    }
    return walk_table(&walk, purge->entry, table, err);
}

static bool check_strictly(void *context, enum path_role role, const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *canonical;

    (void)context;
    (void)role;
    return location_file(&scratch, path, &canonical, err) ||
           error_wrap(err, ERR_FORBIDDEN, "the table names a file that has no canonical form");
}

static bool check_literally(void *context, enum tier tier, const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);

    (void)context;
    (void)tier;
    return location_literal(&scratch, path) ||
           error_set(err, ERR_FORBIDDEN, "the table names %s, which has no canonical form", path);
}

bool purge_vet(const struct purge *purge, struct error *err)
{
    const struct metadata *table;
    struct site site;

    if (!open_site(purge, &site, err))
        return false;
    if (!territory_read_metadata(&site.territory, purge->arena, purge->entry, &table, err))
        return doubt(err);
    if (!metadata_visit_paths(table, check_strictly, NULL, err))
        return false;
    if (!metadata_allows_gc(table))
        return error_set(err, ERR_FORBIDDEN, "the table has gc.enabled=false");
    return (owns_all(&site) ||
            walk_named(&site, table, (struct walk){ .visit = check_literally }, err)) &&
           ownership_list(&site.ownership, NULL, NULL, err);
}

/* They go later, and may be needed to find the others again. */
static bool is_owned(void *site, const char *uri)
{
    return ownership_covers(&((const struct site *)site)->ownership, uri);
}

/* The metadata file goes last, so if that is gone, this has been done. */
static bool delete_named(struct site *site, struct error *err)
{
    SCOPED(eraser_free)
    struct eraser eraser = { &site->territory, check_custody, is_owned, .context = site };
    const struct metadata *table;

    if (!territory_read_metadata(&site->territory, site->purge->arena, site->purge->entry, &table,
                                 err))
        return err->code == ERR_NO_FILE || doubt(err);
    return eraser_begin(&eraser, site->purge->entry, err) &&
           walk_named(site, table, (struct walk){ .visit = eraser_add, .context = &eraser }, err) &&
           eraser_flush(&eraser, err);
}

static bool delete_page(void *context, const struct objstore_page *page, struct error *err)
{
    const struct site *site = context;

    return check_custody(context, err) &&
           objstore_remove(site->territory.warehouse->files, &page->uris,
                           deadline_in(FILE_TIMEOUT_MS), err);
}

bool purge_delete(const struct purge *purge, struct error *err)
{
    struct site site = { .purge = purge };

    return check_custody(&site, err) && open_site(purge, &site, err) &&
           ownership_list(&site.ownership, NULL, NULL, err) &&
           (owns_all(&site) || delete_named(&site, err)) &&
           ownership_list(&site.ownership, delete_page, &site, err);
}
