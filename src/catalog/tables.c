#include "bergd/base/fields.h"
#include "commit.h"
#include "current.h"

static size_t max_type_depth(const struct call *call)
{
    return (size_t)call_limits(call)->type_depth;
}

bool catalog_load_table(const struct call *call, const struct ident *ident, struct entry_info *ret,
                        struct error *err)
{
    struct entry entry;

    if (!call_find_table(call, ident, &entry, err) ||
        !current_metadata(call, &entry, &ret->metadata, err))
        return false;
    ret->metadata_location = entry.metadata_location;
    return true;
}

bool catalog_find_table(const struct call *call, const struct ident *ident, struct error *err)
{
    struct entry entry;

    return call_find_table(call, ident, &entry, err);
}

static bool commit_one(const struct call *call, struct commit_part *part, struct entry_info *ret,
                       struct error *err)
{
    if (!commit(call, part, 1, err))
        return false;
    *ret = part->result;
    return true;
}

bool catalog_create_table(const struct call *call, const char *ns, json_t *request,
                          struct entry_info *ret, struct error *err)
{
    if (!fields_check(request, FIELDS(REQUIRED("name", STRING)), err))
        return false;
    struct commit_part part = {
        .ident = { ns, member_text(request, "name") },
        .kind = member_bool(request, "stage-create") ? COMMIT_STAGE : COMMIT_CREATE,
        .wants_default_location = !member_exists(request, "location"),
    };

    return naming_check_table(call_limits(call), part.ident.name, err) &&
           call_check_write(call, ns, part.ident.name, err) &&
           change_from_create(call->arena, request, max_type_depth(call), &part.change, err) &&
           commit_one(call, &part, ret, err);
}

bool catalog_commit_table(const struct call *call, const struct ident *ident, json_t *request,
                          struct entry_info *ret, struct error *err)
{
    struct commit_part part = { .ident = *ident, .kind = COMMIT_UPDATES };

    return change_from_commit(call->arena, request, max_type_depth(call), &part.change, err) &&
           commit_one(call, &part, ret, err);
}

static bool read_idents(const struct call *call, const json_t *changes, struct commit_part *parts,
                        struct error *err)
{
    json_auto_t *seen = json_object();
    size_t i;
    json_t *change;

    json_array_foreach (changes, i, change) {
        struct ident *ident = &parts[i].ident;

        if (!fields_check(change, FIELDS(REQUIRED("identifier", OBJECT)), err))
            return error_prefix(err, "table-changes[%zu]", i);
        if (!call_read_ident(call, json_object_get(change, "identifier"), ident, err))
            return false;
        json_object_set_new(seen, names_join(call->arena, ident->ns, ident->name), json_true());
        if (json_object_size(seen) <= i)
            return error_set(err, ERR_INVALID, "The transaction names table %s twice",
                             ident_show(call->arena, ident));
    }
    return true;
}

bool catalog_commit_transaction(const struct call *call, json_t *request, struct error *err)
{
    if (!fields_check(request, FIELDS(REQUIRED("table-changes", OBJECT_LIST)), err))
        return false;
    const json_t *changes = json_object_get(request, "table-changes");
    size_t count = json_array_size(changes);
    struct commit_part *parts = ARENA_NEW(call->arena, struct commit_part, count);

    if (count == 0)
        return error_set(err, ERR_INVALID, "\"table-changes\" is empty");
    if (!read_idents(call, changes, parts, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        parts[i].kind = COMMIT_UPDATES;
        if (!change_from_commit(call->arena, json_array_get(changes, i), max_type_depth(call),
                                &parts[i].change, err))
            return error_prefix(err, "table-changes[%zu]", i);
    }
    return commit(call, parts, count, err);
}

/*
 * A rename or a drop does not wait for a turn behind commits that are waiting for the object
 * store. If it overtakes one, that commit loses its swap and finds the table gone.
 */
static bool try_rename(const struct call *call, const struct ident *from, const struct ident *to,
                       struct error *err)
{
    struct store_author author = call_author(call);
    struct namespace_row destination;
    struct entry entry;
    struct entry occupant;

    if (!call_find_table(call, from, &entry, err) ||
        !call_find_namespace(call, to->ns, &destination, err))
        return false;
    if (call_find_table(call, to, &occupant, err))
        return occupant.id == entry.id ||
               error_set(err, ERR_EXISTS, "Cannot rename %s to %s. Table already exists",
                         ident_show(call->arena, from), ident_show(call->arena, to));
    return err->code == ERR_NO_TABLE && store_rename(call_store(call), &author, &entry, to, err);
}

bool catalog_rename_table(const struct call *call, json_t *request, struct error *err)
{
    struct ident from;
    struct ident to;

    if (!fields_check(request, FIELDS(REQUIRED("source", OBJECT), REQUIRED("destination", OBJECT)),
                      err) ||
        !call_read_ident(call, json_object_get(request, "source"), &from, err) ||
        !call_read_ident(call, json_object_get(request, "destination"), &to, err))
        return false;
    for (int attempts = 0; !try_rename(call, &from, &to, err);) {
        if (!call_should_retry(&attempts, err))
            return false;
    }
    return true;
}

static bool try_drop(const struct call *call, const struct ident *ident, bool purge,
                     struct error *err)
{
    const struct warehouse_config *config = call->warehouse->config;
    struct store_author author = call_author(call);
    struct entry entry;

    if (!call_find_table(call, ident, &entry, err))
        return false;
    entry.purge = purge ? PURGE_PENDING : PURGE_NONE;
    entry.dropped_ms = clock_now_ms();
    entry.due_ms = entry.dropped_ms +
                   (purge ? config->purge_delay_ms : config->undrop_retention_ms);
    return store_drop(call_store(call), &author, &entry, err);
}

bool catalog_drop_table(const struct call *call, const struct ident *ident, bool purge,
                        struct error *err)
{
    for (int attempts = 0; !try_drop(call, ident, purge, err);) {
        if (!call_should_retry(&attempts, err))
            return false;
    }
    return true;
}
