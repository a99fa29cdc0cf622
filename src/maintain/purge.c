#include "purge.h"

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/catalog/custody.h"
#include "bergd/catalog/files.h"

#define FILE_TIMEOUT_MS MINUTE_MS

/* A listing is as long as the table is large. Each request in it gives up when it stalls. */
#define LISTING_TIMEOUT_MS DAY_MS

struct pass {
    const struct purge *purge;
    const char *prefix;
    json_t *own_files; /* a set: the metadata files that the table's pointer has named */
    bool deleting;
};

/* Turns a lasting reason not to understand a file into a reason not to delete. */
static bool doubt(struct error *err)
{
    if (err->code != ERR_UNAVAILABLE && err->code != ERR_BUSY && err->code != ERR_STALE)
        err->code = ERR_FORBIDDEN;
    return false;
}

static bool check_canonical(void *context, enum path_role role, const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *canonical;

    (void)context;
    (void)role;
    return location_file(&scratch, path, &canonical, err);
}

bool purge_check_table(const struct purge *purge, struct error *err)
{
    SCOPED_METADATA *metadata = NULL;

    if (!files_read_current(purge->warehouse, purge->entry, deadline_in(FILE_TIMEOUT_MS), &metadata,
                            err))
        return doubt(err);
    if (!metadata_visit_paths(metadata, check_canonical, NULL, err))
        return error_wrap(err, ERR_FORBIDDEN, "the table names a file that has no canonical form");
    return metadata_allows_gc(metadata) ||
           error_set(err, ERR_FORBIDDEN, "the table has gc.enabled=false");
}

bool purge_find_prefixes(const struct purge *purge, struct strings *ret, struct error *err)
{
    struct store *store = purge->warehouse->catalog->store;
    struct held_claims claims;
    struct strings prefixes = { 0 };

    if (!store_claims_of(store, purge->arena, purge->entry, &claims, err))
        return false;
    for (size_t i = 0; i < claims.count; i++) {
        const struct claim *claim = &claims.items[i].claim;
        bool alone = true;
        struct held_claims near;

        if (!store_claims_near(store, purge->arena, claim->prefix, &near, err))
            return false;
        for (size_t j = 0; j < near.count; j++)
            alone &= near.items[j].holder.id == purge->entry->id ||
                     !location_overlap(near.items[j].claim.prefix, claim->prefix);
        if (claim->owned && alone)
            strings_add(purge->arena, &prefixes, claim->prefix);
    }
    *ret = prefixes;
    return true;
}

static bool vet_file(const struct pass *pass, const char *uri, struct error *err)
{
    const struct purge *purge = pass->purge;
    SCOPED_METADATA *metadata = NULL;

    if (!location_path_is_plain(text_after(uri, pass->prefix)))
        return error_set(err, ERR_FORBIDDEN, "the key %s has no canonical form", uri);
    if (!metadata_is_file_name(uri) || member_exists(pass->own_files, uri))
        return true;
    if (!files_read(purge->warehouse, &(struct metadata_file){ KIND_TABLE, uri, 0 },
                    deadline_in(FILE_TIMEOUT_MS), &metadata, err))
        return err->code == ERR_NO_FILE || doubt(err);
    return text_equal_nocase(metadata_uuid(metadata), purge->entry->uuid) ||
           error_set(err, ERR_FORBIDDEN, "%s is metadata of another table", uri);
}

bool purge_check_custody(const struct purge *purge, struct error *err)
{
    SCOPED_ARENA(scratch);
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

static bool visit_page(void *context, const struct strings *uris, struct error *err)
{
    const struct pass *pass = context;

    for (size_t i = 0; i < uris->count; i++) {
        if (*pass->purge->stop)
            return error_set(err, ERR_UNAVAILABLE, "bergd is shutting down");
        if (!vet_file(pass, uris->items[i], err))
            return false;
    }
    return !pass->deleting || (purge_check_custody(pass->purge, err) &&
                               objstore_remove(pass->purge->warehouse->files, uris,
                                               deadline_in(FILE_TIMEOUT_MS), err));
}

static bool run_pass(const struct purge *purge, const struct strings *prefixes, bool deleting,
                     struct error *err)
{
    SCOPED_ARENA(scratch);
    struct pass pass = { purge, NULL, json_keep(&scratch, json_object()), deleting };
    struct strings past;

    if (!store_past_locations(purge->warehouse->catalog->store, &scratch, purge->entry, &past, err))
        return false;
    for (size_t i = 0; i < past.count; i++) {
        const char *uri;

        if (!location_file(&scratch, past.items[i], &uri, err))
            return doubt(err);
        json_object_set_new(pass.own_files, uri, json_true());
    }
    for (size_t i = 0; i < prefixes->count; i++) {
        pass.prefix = prefixes->items[i];
        if (!objstore_list(purge->warehouse->files, pass.prefix, deadline_in(LISTING_TIMEOUT_MS),
                           visit_page, &pass, err))
            return doubt(err);
    }
    return true;
}

bool purge_vet(const struct purge *purge, const struct strings *prefixes, struct error *err)
{
    return run_pass(purge, prefixes, false, err);
}

bool purge_delete(const struct purge *purge, const struct strings *prefixes, struct error *err)
{
    return run_pass(purge, prefixes, true, err);
}
