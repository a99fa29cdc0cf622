/* Looks for a journal in each folder below a storage's root, or in each bucket. */
#include "discover.h"

#include "bergd/base/location.h"
#include "journal.h"

#define LIST_TIMEOUT_MS (10 * MINUTE_MS)

struct find {
    struct warehouse_row row;
    const char *catalog_id;
    int64_t last_event;
};

struct search {
    struct restore *restore;
    struct find *finds;
    size_t count;
};

/* Leaves *ret empty if there is no journal. A damaged file is passed over. */
static bool read_latest_header(const struct warehouse *warehouse, struct arena *arena,
                               struct dump_header *ret, struct error *err)
{
    struct serials serials;

    if (!journal_list(warehouse, arena, 0, &serials, err))
        return false;
    for (size_t i = serials.count; i-- > 0;) {
        SCOPED_ARENA(scratch);
        struct dump_file file;

        if (!journal_fetch(warehouse, &scratch, serials.items[i], &file, err))
            return false;
        if (dump_read_header(arena, file.bytes, ret, err))
            return true;
    }
    return serials.count == 0;
}

/* A removed warehouse leaves its journal behind, and another may have had its name since. */
static void keep_later(struct search *search, struct find find)
{
    struct arena *arena = search->restore->arena;

    for (struct find *known = search->finds; known && known < search->finds + search->count;
         known++) {
        if (!text_equal_nocase(known->row.name, find.row.name) ||
            !text_equal(known->catalog_id, find.catalog_id))
            continue;
        struct find earlier = known->last_event < find.last_event ? *known : find;

        if (known->last_event < find.last_event)
            *known = find;
        if (!text_equal(earlier.row.location, known->row.location))
            strings_add(arena, &search->restore->warnings,
                        arena_printf(arena, "%s was passed over: warehouse %s was later at %s",
                                     earlier.row.location, known->row.name, known->row.location));
        return;
    }
    ARENA_PUSH(arena, search->finds, search->count, find);
}

static bool look_at(struct search *search, const struct warehouse_config *storage,
                    const struct storage *root, const char *name, struct error *err)
{
    struct restore *restore = search->restore;
    struct arena *arena = restore->arena;
    struct warehouse_config *config = ARENA_NEW(arena, struct warehouse_config, 1);
    struct dump_header header = { 0 };

    if (!config_place_warehouse(arena, restore->file, storage, name, NULL, config, err))
        return true;
    config->must_exist = true;
    struct warehouse warehouse = warehouse_open(arena, restore->catalog, restore->file, config,
                                                root);

    /* An account has other buckets, which these keys need not open. */
    if (!read_latest_header(&warehouse, arena, &header, err)) {
        strings_add(arena, &restore->warnings,
                    arena_printf(arena, "%s was passed over: %s", config->location, err->message));
        return config_storage_is_whole_store(storage);
    }
    /* Two sections may share a root. */
    if (!header.catalog || (header.storage && !text_equal(header.storage, storage->name) &&
                            config_storage(restore->file, header.storage)))
        return true;
    if (header.storage && text_equal(header.warehouse, name))
        keep_later(search,
                   (struct find){ { config->name, storage->name, .location = config->location },
                                  header.catalog,
                                  header.last_event });
    else
        strings_add(arena, &restore->warnings,
                    arena_printf(arena,
                                 "%s was passed over: its journal needs a section [warehouse %s]",
                                 config->location, header.warehouse ? header.warehouse : "NAME"));
    return true;
}

static bool search_storage(struct search *search, const struct warehouse_config *storage,
                           struct error *err)
{
    struct arena *arena = search->restore->arena;
    struct storage *root = storage_open(arena, storage);
    const char *prefix = storage->roots.items[0];
    struct strings folders;

    if (!storage_list_folders(root, arena, prefix, deadline_in(LIST_TIMEOUT_MS), &folders, err))
        return false;
    for (size_t i = 0; i < folders.count; i++) {
        if (!look_at(search, storage, root,
                     location_trim(arena, text_after(folders.items[i], prefix)), err))
            return false;
    }
    return true;
}

static bool choose_catalog(const struct search *search, const char **ret, struct error *err)
{
    const char *like = search->restore->like;

    for (size_t i = 0; i < search->count; i++) {
        const struct find *find = &search->finds[i];

        if (!like && !text_equal(find->catalog_id, search->finds->catalog_id))
            return error_set(err, ERR_INVALID,
                             "warehouses %s and %s are of different catalogs; name one of the "
                             "catalog that you want, with --like",
                             search->finds->row.name, find->row.name);
        if (!like || text_equal(like, find->row.name))
            *ret = find->catalog_id;
    }
    return *ret || !like ||
           error_set(err, ERR_INVALID, "no journal of a warehouse %s was found", like);
}

bool discover_warehouses(struct restore *restore, const char *catalog_id,
                         struct warehouse_rows *ret, struct error *err)
{
    struct arena *arena = restore->arena;
    struct search search = { .restore = restore };

    for (size_t i = 0; i < restore->file->storage_count; i++) {
        const struct warehouse_config *storage = &restore->file->storages[i];

        if (!search_storage(&search, storage, err))
            return error_prefix(err, "storage %s", storage->name);
    }
    if (!catalog_id && !choose_catalog(&search, &catalog_id, err))
        return false;
    *ret = (struct warehouse_rows){ 0 };
    for (size_t i = 0; i < search.count; i++) {
        if (text_equal(search.finds[i].catalog_id, catalog_id))
            ARENA_PUSH(arena, ret->items, ret->count, search.finds[i].row);
        else
            strings_add(arena, &restore->warnings,
                        arena_printf(arena, "%s was passed over: its journal is of another catalog",
                                     search.finds[i].row.location));
    }
    return true;
}
