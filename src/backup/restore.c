/* Chooses the dumps to load. */
#include "bergd/backup/restore.h"

#include "bergd/catalog/warehouses.h"
#include "discover.h"
#include "journal.h"
#include "journal_chain.h"

static const struct warehouse *open_existing(const struct restore *restore,
                                             const struct config *settings)
{
    struct config *copy = config_extend(restore->arena, settings, NULL, 0);

    for (size_t i = 0; i < copy->warehouse_count; i++)
        copy->warehouses[i].must_exist = true;
    return warehouses_open(restore->arena, restore->catalog, copy);
}

bool restore_open_warehouses(struct restore *restore, const struct warehouse **ret,
                             size_t *ret_count, struct error *err)
{
    const struct config *settings;

    if (!warehouses_read(restore->arena, restore->catalog->db, restore->file, &settings,
                         &restore->warnings, err))
        return false;
    *ret = open_existing(restore, settings);
    *ret_count = settings->warehouse_count;
    return true;
}

/* Of the settings' warehouses from that place on. */
static bool add_chains(const struct restore *restore, const struct config *settings, size_t first,
                       struct chains *chains, struct error *err)
{
    const struct warehouse *warehouses = open_existing(restore, settings);

    for (size_t i = first; i < settings->warehouse_count; i++) {
        if (!chains_add(chains, &warehouses[i], err))
            return error_prefix(err, "warehouse %s", warehouses[i].config->name);
    }
    return true;
}

static bool load_records(struct restore *restore, struct error *err)
{
    struct arena *arena = restore->arena;
    struct chains chains = { .arena = arena, .until_ms = restore->until_ms };
    struct warehouse_rows found;

    if (!add_chains(restore, restore->file, 0, &chains, err) ||
        !discover_warehouses(restore, chains.catalog, &found, err) ||
        !add_chains(restore, warehouses_extend(arena, restore->file, &found, &restore->warnings),
                    restore->file->warehouse_count, &chains, err))
        return false;
    if (chains.count == 0)
        return error_set(err, ERR_NO_FILE,
                         "no warehouse has a journal under " RESERVED_FOLDER
                         "; check each location, or give a backup");
    restore->time_ms = chains.time_ms;
    for (size_t i = 0; i < chains.warnings.count; i++)
        strings_add(arena, &restore->warnings, chains.warnings.items[i]);
    return db_load(restore->catalog->db, arena,
                   &(struct dumps){ chains.files, chains.count, found }, &restore->warnings, err);
}

/* Returns a warning, or NULL. A backup needs no bucket, so one that is down is no more than that.
 */
static const char *compare_with_journal(struct arena *arena, const struct warehouse *warehouse)
{
    const char *name = warehouse->config->name;
    struct journal_file head = { 0 };
    struct serials serials;
    const char *skip_reason = NULL;
    struct error err;
    bool listed = journal_list(warehouse, arena, 0, &serials, &err);

    head.serial = journal_last(&serials);
    if (!listed || !journal_check_head(warehouse, arena, &head, &skip_reason, &err))
        return arena_printf(arena, "warehouse %s: cannot read its journal: %s", name, err.message);
    return skip_reason
               ? arena_printf(arena,
                              "warehouse %s: %s. To get what the backup lacks, restore into "
                              "an empty database with no FILE",
                              name, skip_reason)
               : NULL;
}

static bool load_backup(struct restore *restore, const struct dump_file *backup, struct error *err)
{
    struct dump_header header;

    if (!dump_read_header(restore->arena, backup->bytes, &header, err))
        return error_prefix(err, "%s", backup->name);
    if (header.warehouse)
        return error_set(err, ERR_INVALID,
                         "%s is a part of a warehouse's journal; restore with no FILE to read all "
                         "of it",
                         backup->name);
    if (!db_load(restore->catalog->db, restore->arena, &(struct dumps){ backup, .count = 1 },
                 &restore->warnings, err))
        return false;
    restore->time_ms = header.time_ms;
    struct restore quiet = *restore;
    const struct warehouse *warehouses = NULL;
    size_t count = 0;

    /* The caller opens them again, and reports what goes wrong with that. */
    quiet.warnings = (struct strings){ 0 };
    restore_open_warehouses(&quiet, &warehouses, &count, &(struct error){ 0 });
    for (size_t i = 0; i < count; i++) {
        const char *warning = compare_with_journal(restore->arena, &warehouses[i]);

        if (warning)
            strings_add(restore->arena, &restore->warnings, warning);
    }
    return true;
}

bool restore_load(struct restore *restore, const struct dump_file *backup, struct error *err)
{
    return backup ? load_backup(restore, backup, err) : load_records(restore, err);
}
