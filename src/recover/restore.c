/* Chooses the dumps to load. */
#include "bergd/recover/restore.h"

#include <sys/param.h>

#include "record.h"

struct piece {
    struct dump_file file;
    struct dump_header header;
    bool sound;
};

struct choice {
    struct restore *restore;
    struct dump_file *files;
    size_t count;
    const char *catalog;
};

PRINTF_LIKE(2, 3) static void warn(struct restore *restore, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    strings_add(restore->arena, &restore->warnings, arena_vprintf(restore->arena, format, args));
    va_end(args);
}

/* A damaged file is passed over. One of a newer release, or of someone else, is an error. */
static bool read_piece(struct choice *choice, const struct warehouse *warehouse, int64_t serial,
                       struct piece *piece, struct error *err)
{
    struct arena *arena = choice->restore->arena;

    if (!record_fetch(warehouse, arena, serial, &piece->file, err))
        return false;
    piece->sound = dump_read_header(arena, piece->file.bytes, &piece->header, err) &&
                   dump_check(piece->file.bytes, err);
    if (!piece->sound) {
        error_prefix(err, "%s", piece->file.name);
        warn(choice->restore, "a damaged file was passed over, %s", err->message);
        return err->code == ERR_CORRUPT;
    }
    if (!text_equal(piece->header.warehouse, warehouse->config->name))
        return error_set(err, ERR_INVALID,
                         "its record is that of warehouse %s; name the section so",
                         piece->header.warehouse ? piece->header.warehouse : "(none)");
    if (choice->catalog && !text_equal(choice->catalog, piece->header.catalog))
        return error_set(err, ERR_INVALID,
                         "%s is of another catalog than the files read before it, and one "
                         "database cannot be filled from two",
                         piece->file.name);
    choice->catalog = piece->header.catalog;
    return true;
}

static bool is_checkpoint(const struct piece *piece)
{
    return piece->sound && piece->header.after_event == 0;
}

static bool follows(const struct piece *piece, const struct piece *before)
{
    return piece->sound && piece->header.checkpoint == before->header.checkpoint &&
           piece->header.after_event == before->header.last_event;
}

/* The newest sound checkpoint, and the increments that follow it with no gap. */
static bool choose_from_record(struct choice *choice, const struct warehouse *warehouse,
                               struct error *err)
{
    struct restore *restore = choice->restore;
    struct serials serials;

    if (!record_list(warehouse, restore->arena, &serials, err))
        return false;
    if (serials.count == 0) {
        warn(restore, "warehouse %s has no record, and stays empty", warehouse->config->name);
        return true;
    }
    struct piece *pieces = ARENA_NEW(restore->arena, struct piece, serials.count);
    size_t i = serials.count;

    do {
        if (i-- == 0)
            return error_set(err, ERR_CORRUPT, "its record has no sound checkpoint");
        if (!read_piece(choice, warehouse, serials.items[i], &pieces[i], err))
            return false;
    } while (!is_checkpoint(&pieces[i]));
    do
        ARENA_PUSH(restore->arena, choice->files, choice->count, pieces[i].file);
    while (++i < serials.count && follows(&pieces[i], &pieces[i - 1]));

    restore->time_ms = MAX(restore->time_ms, pieces[i - 1].header.time_ms);
    if (i < serials.count)
        warn(restore, "warehouse %s is only as of %s: its record is broken before %s",
             warehouse->config->name, clock_format(pieces[i - 1].header.time_ms).text,
             pieces[i].file.name);
    return true;
}

static bool load_records(struct restore *restore, struct error *err)
{
    struct choice choice = { .restore = restore };

    for (size_t i = 0; i < restore->warehouse_count; i++) {
        if (!choose_from_record(&choice, &restore->warehouses[i], err))
            return error_prefix(err, "warehouse %s", restore->warehouses[i].config->name);
    }
    if (choice.count == 0)
        return error_set(err, ERR_NO_FILE,
                         "no warehouse has a record under " RESERVED_FOLDER
                         "; check each location, or give a backup");
    return store_load(restore->warehouses->catalog->store, choice.files, choice.count, err);
}

/* A backup needs no bucket, so one that is down is only a warning. */
static void compare_with_record(struct restore *restore, const struct warehouse *warehouse)
{
    const char *name = warehouse->config->name;
    struct record_file head = { 0 };
    struct serials serials;
    const char *objection = NULL;
    struct error err;

    if (record_list(warehouse, restore->arena, &serials, &err)) {
        head.serial = record_last(&serials);
        if (record_judge(warehouse, restore->arena, &head, &objection, &err)) {
            if (objection)
                warn(restore,
                     "warehouse %s: %s. To get what the backup lacks, restore into an empty "
                     "database with no FILE",
                     name, objection);
            return;
        }
    }
    warn(restore, "warehouse %s: cannot read its record: %s", name, err.message);
}

static bool load_backup(struct restore *restore, const struct dump_file *backup, struct error *err)
{
    struct dump_header header;

    if (!dump_read_header(restore->arena, backup->bytes, &header, err))
        return error_prefix(err, "%s", backup->name);
    if (header.warehouse)
        return error_set(err, ERR_INVALID,
                         "%s is a part of a warehouse's record; restore with no FILE to read all "
                         "of it",
                         backup->name);
    if (!store_load(restore->warehouses->catalog->store, backup, 1, err))
        return false;
    restore->time_ms = header.time_ms;
    for (size_t i = 0; i < restore->warehouse_count; i++)
        compare_with_record(restore, &restore->warehouses[i]);
    return true;
}

bool restore_load(struct restore *restore, const struct dump_file *backup, struct error *err)
{
    return backup ? load_backup(restore, backup, err) : load_records(restore, err);
}
