/* Adds and removes warehouses, and joins those of the database to those of the file. */
#include "bergd/catalog/warehouses.h"

#include "call.h"

/* Time for its journal to record the removal. */
#define REMOVED_STAYS_MS (10 * MINUTE_MS)

static bool place_row(struct arena *arena, const struct config *file,
                      const struct warehouse_row *row, struct warehouse_config *ret,
                      struct error *err)
{
    const struct warehouse_config *storage = config_storage(file, row->storage);

    if (!storage)
        return error_set(err, ERR_INVALID, "there is no section [storage %s]", row->storage);
    if (!config_place_warehouse(arena, file, storage, row->name, row->location, ret, err))
        return false;
    /* A restore looks only directly below the roots. */
    if (row->removed_ms == 0 &&
        !text_equal(ret->roots.items[0],
                    arena_printf(arena, "%s%s/", storage->roots.items[0], row->name)))
        return error_set(err, ERR_INVALID,
                         "it is at %s, so [storage %s] must keep its root; add another section for "
                         "the new root",
                         row->location, row->storage);
    ret->added_ms = row->added_ms;
    ret->is_removed = row->removed_ms != 0;
    ret->keeps_orphans = row->overrides.keeps_orphans;
    if (row->overrides.purge_delay_ms >= DAY_MS)
        ret->purge_delay_ms = row->overrides.purge_delay_ms;
    if (row->overrides.orphan_age_ms >= DAY_MS)
        ret->orphan_age_ms = row->overrides.orphan_age_ms;
    return true;
}

const struct config *warehouses_extend(struct arena *arena, const struct config *file,
                                       const struct warehouse_rows *rows, struct strings *problems)
{
    SCOPED_ARENA(scratch);
    struct warehouse_config *added = ARENA_NEW(&scratch, struct warehouse_config, rows->count);
    size_t count = 0;

    for (size_t i = 0; i < rows->count; i++) {
        const struct warehouse_row *row = &rows->items[i];
        struct error err;

        if (place_row(arena, file, row, &added[count], &err))
            count++;
        else if (row->removed_ms == 0)
            strings_add(
                arena, problems,
                arena_printf(arena,
                             "warehouse %s, which was added by the API, does not fit the file: %s",
                             row->name, err.message));
    }
    return config_extend(arena, file, added, count);
}

bool warehouses_read(struct arena *arena, struct db *db, const struct config *file,
                     const struct config **ret, struct strings *problems, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct warehouse_rows rows;

    if (!db_read_warehouses(db, &scratch, clock_now_ms() - REMOVED_STAYS_MS, &rows, err))
        return false;
    *ret = warehouses_extend(arena, file, &rows, problems);
    return true;
}

static bool choose_storage(const struct catalog_call *call, const char *name,
                           const struct warehouse_config **ret, struct error *err)
{
    const struct config *settings = call->settings;
    struct strings names = { 0 };

    if (settings->storage_count == 0)
        return error_set(
            err, ERR_INVALID,
            "The INI file has no [storage NAME] section; add one with a root, and reload");
    for (size_t i = 0; i < settings->storage_count; i++)
        strings_add(call->arena, &names, settings->storages[i].name);
    strings_add(call->arena, &names, NULL);
    *ret = !name && settings->storage_count == 1
               ? settings->storages
               : config_storage(settings, name ? name : "default");
    return *ret || error_set(err, ERR_INVALID, "Choose the storage among %s",
                             words_join(call->arena, names.items));
}

bool warehouse_prepare(const struct catalog_call *call, const char *name, const char *storage_name,
                       struct warehouse *ret, struct error *err)
{
    struct warehouse_config *config = ARENA_NEW(call->arena, struct warehouse_config, 1);
    const struct warehouse_config *storage = NULL;

    if (!choose_storage(call, storage_name, &storage, err))
        return false;
    if (config_place_warehouse(call->arena, call->settings, storage, name, NULL, config, err)) {
        *ret = warehouse_open(call->arena, call->catalog, call->settings, config, NULL);
        if (warehouse_start(ret, err))
            return true;
    }
    return error_prefix(err, "Cannot add warehouse %.100s", name);
}

bool warehouse_add(const struct catalog_call *call, const struct warehouse *prepared,
                   struct error *err)
{
    const struct warehouse_config *config = prepared->config;
    struct db_author author = catalog_call_author(call, config);

    return db_add_warehouse(call->catalog->db, &author,
                            &(struct warehouse_row){ config->name, config->storage,
                                                     .location = config->location },
                            err);
}

static bool check_added(const struct call *call, const char *path, struct error *err)
{
    const struct warehouse_config *config = call->warehouse->config;

    if (!grants_cover(call->caller, RIGHT_ADMIN, path))
        return grants_refuse(call->caller, RIGHT_ADMIN, path, err);
    return config->storage ||
           error_set(err, ERR_INVALID,
                     "Warehouse %s is defined in the INI file; change it there, and reload",
                     config->name);
}

bool warehouse_remove(const struct call *call, struct error *err)
{
    struct db_author author = call_author(call);

    return check_added(call, "", err) && db_remove_warehouse(call_db(call), &author, err);
}

bool warehouse_override(const struct call *call, const struct warehouse_overrides *overrides,
                        struct error *err)
{
    struct db_author author = call_author(call);

    return check_added(call, author.warehouse, err) &&
           db_override_warehouse(call_db(call), &author, overrides, err);
}
