#include "foreign.h"

#include "bergd/base/fields.h"
#include "bergd/base/location.h"
#include "bergd/catalog/files.h"
#include "places.h"

struct search {
    const struct call *call;
    json_t *folders_seen; /* a set */
    struct held_claims *lenders;
};

static bool is_known(const struct held_claims *lenders, int64_t id)
{
    for (size_t i = 0; i < lenders->count; i++) {
        if (lenders->items[i].holder.id == id)
            return true;
    }
    return false;
}

/* A lender can no longer be purged, so only a caller who may write it can make it one. */
static bool add_lender(const struct search *search, const struct held_claim *held, const char *path,
                       struct error *err)
{
    const struct call *call = search->call;

    if (is_known(search->lenders, held->holder.id))
        return true;
    if (!call_has_right(call, RIGHT_WRITE, &held->holder))
        return error_set(err, ERR_FORBIDDEN,
                         "Principal %s may not register that: %s is a file of another %s, which it "
                         "may not write",
                         call->caller->name, path, kind_noun(held->holder.kind));
    if (held->holder.purge == PURGE_RUNNING)
        return error_set(err, ERR_INVALID,
                         "Cannot register that: %s is a file of %s, which is being purged", path,
                         ident_show(call->arena, &held->holder.ident));
    ARENA_PUSH(call->arena, search->lenders->items, search->lenders->count, *held);
    return true;
}

static bool find_lenders(void *context, const char *path, struct error *err)
{
    const struct search *search = context;
    const struct call *call = search->call;
    SCOPED_ARENA(scratch);
    struct error ignored;
    struct held_claims near;
    const char *uri;

    /* A path with no canonical form lies in no claim. */
    if (!location_file(&scratch, path, &uri, &ignored))
        return true;
    const char *folder = arena_strndup(&scratch, uri, (size_t)(strrchr(uri, '/') + 1 - uri));

    if (member_exists(search->folders_seen, folder))
        return true;
    json_object_set_new(search->folders_seen, folder, json_true());
    if (deadline_left_ms(call->deadline) <= 0)
        return error_set(err, ERR_UNAVAILABLE, "time ran out while the table's paths were checked");
    if (!store_claims_near(call_store(call), call->arena, arena_printf(&scratch, "%s/", uri), &near,
                           err))
        return false;
    for (size_t i = 0; i < near.count; i++) {
        if (location_within(uri, near.items[i].claim.prefix) &&
            !add_lender(search, &near.items[i], path, err))
            return false;
    }
    return true;
}

/* The file obeys the rules for a table's location, unless it lies in ground that is the caller's.
 */
static bool admit_file(struct search *search, const struct entry *entry, const char *location,
                       struct error *err)
{
    const char *prefix;

    return place_admit(search->call, location, PLACE_FOR_TABLE, &prefix, err) &&
           find_lenders(search, location, err) &&
           (search->lenders->count > 0 ||
            place_check_choice(search->call, entry->ident.ns, prefix, err));
}

/* A fault in this file is the request's, and not the catalog's. Returns false. */
static bool blame_request(const char *location, struct error *err)
{
    if (err->code == ERR_NO_FILE)
        return error_set(err, ERR_INVALID, "Cannot register %s: there is no such file", location);
    if (err->code == ERR_CORRUPT)
        err->code = ERR_INVALID;
    return false;
}

bool foreign_read(const struct call *call, const char *location, struct swap *swap,
                  struct metadata **ret, struct error *err)
{
    json_auto_t *folders_seen = json_object();
    struct search search = { call, folders_seen, &swap->registration.lenders };
    struct metadata_file file = { swap->entry.kind, location, 0 };

    /* The file's lenders are read first, so that the swap fails if one deletes it from here on. */
    if (!location_file(call->arena, location, &swap->registration.file, err) ||
        !admit_file(&search, &swap->entry, location, err))
        return false;
    if (!files_read(call->warehouse, &file, call->deadline, ret, err))
        return blame_request(location, err);
    swap->new_location = location;
    swap->new_bytes = (int64_t)file.bytes;
    return metadata_visit_paths(metadata_keep(call->arena, *ret), find_lenders, &search, err);
}
