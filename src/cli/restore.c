/* `bergd restore`: fills an empty database from a backup or the journal. */
#include "bergd/backup/restore.h"
#include "bergd/storage/storage.h"

#include <sys/stat.h>
#include <unistd.h>

#include "bergd/base/fields.h"
#include "bergd/base/file.h"
#include "bergd/base/json.h"
#include "bergd/catalog/diagnose.h"
#include "bergd/catalog/principals.h"
#include "bergd/db/holds.h"
#include "output.h"

#define MAX_BACKUP_BYTES ((size_t)4 << 30)
#define MAX_FILES_SHOWN 5

struct tally {
    int64_t counts[2]; /* by kind */
    json_t *newer;
    bool has_newer; /* files of a live row, and not just problems */
};

/* The daemon could not open what root had made there. */
static bool check_user(const struct server_config *server, struct error *err)
{
    struct stat folder;

    return server->database || geteuid() != 0 || stat(server->state_dir, &folder) != 0 ||
           folder.st_uid == 0 ||
           error_set(err, ERR_INVALID,
                     "state_dir %s is not root's; run this as the user who owns it",
                     server->state_dir);
}

static bool load(const struct invocation *invocation, struct restore *restore, struct error *err)
{
    struct db *db = restore->catalog->db;
    const char *file = invocation->operand;
    const char *hold;
    bool empty;
    SCOPED_BUF(bytes);

    if (!db_is_empty(db, &empty, err) || !db_find_hold(db, restore->arena, "", &hold, err))
        return false;
    if (!db_leads(db))
        return error_set(err, ERR_UNAVAILABLE,
                         "another bergd is running on this database; stop every node");
    if (!empty && !file && pairs_get(&invocation->flags, "roll-forward"))
        return text_equal(hold, HOLD_RESTORED) ||
               error_set(err, ERR_NOT_EMPTY,
                         "the database is not empty, and can be rolled forward only between a "
                         "restore and bergd resume");
    if (!empty)
        return error_set(err, ERR_NOT_EMPTY,
                         "the database is not empty, and restore never overwrites; %s",
                         db_is_remote(db) ? "point database at a new one"
                                          : "move the files in state_dir aside");
    if (file && !file_read(file, MAX_BACKUP_BYTES, &bytes))
        return error_errno(err, ERR_UNAVAILABLE, "cannot read %s", file);
    if (restore_load(restore, file ? &(struct dump_file){ file, buf_slice(&bytes) } : NULL, err))
        return true;
    if (err->code == ERR_OUTCOME_UNKNOWN)
        return error_prefix(err, "run restore again; if it finds the database not empty, this one "
                                 "was stored whole");
    return error_prefix(err, "nothing was restored");
}

static void count_entry(void *context, const struct restored *restored)
{
    SCOPED_ARENA(scratch);
    struct tally *tally = context;
    const struct entry *entry = restored->entry;
    bool is_live = entry->state == ENTRY_LIVE;

    tally->counts[entry->kind == KIND_VIEW] += is_live;
    print_progress(arena_printf(&scratch, "Looked for newer files of %s",
                                count_of(&scratch, tally->counts[KIND_TABLE], "table")));
    if (restored->newer.count == 0 && !restored->problem)
        return;
    json_t *item = ident_to_json(&entry->ident);

    tally->has_newer |= is_live && restored->newer.count > 0;
    json_object_update_new(item,
                           json_pack("{s:s, s:s, s:o, s:s?, s:s?}", "warehouse", entry->warehouse,
                                     "metadata-location", entry->metadata_location, "files",
                                     json_from_strings(&restored->newer), "taken", restored->taken,
                                     "problem", restored->problem));
    json_array_append_new(tally->newer, item);
}

static void print_newer(struct arena *arena, const json_t *item)
{
    const json_t *files = json_object_get(item, "files");
    size_t count = json_array_size(files);
    size_t hidden = count > MAX_FILES_SHOWN ? count - MAX_FILES_SHOWN : 0;
    const char *path = path_spell(arena, path_of(arena, item));

    if (count == 0)
        print_line(stdout, "%s needs a look:", path);
    else
        print_line(stdout, "%s has %s%s", path,
                   count_of(arena, (int64_t)count, "newer metadata file"),
                   hidden > 0 ? ", of which the last are:" : ":");
    for (size_t i = hidden; i < count; i++)
        print_line(stdout, "  %s", json_string_value(json_array_get(files, i)));
    if (member_text(item, "taken"))
        print_line(stdout, "  rolled forward to %s", member_text(item, "taken"));
    if (member_text(item, "problem"))
        print_line(stdout, "  warning: %s", member_text(item, "problem"));
}

static void print_report(const struct restore *restore, const struct tally *tally, bool rolled)
{
    struct arena *arena = restore->arena;
    size_t i;
    const json_t *item;

    printf("The catalog has %s and %s", count_of(arena, tally->counts[KIND_TABLE], "table"),
           count_of(arena, tally->counts[KIND_VIEW], "view"));
    if (restore->time_ms != 0)
        printf(", restored as of %s", clock_format(restore->time_ms).text);
    puts(".");
    for (i = 0; i < restore->warnings.count; i++)
        print_line(stdout, "warning: %s", restore->warnings.items[i]);
    json_array_foreach (tally->newer, i, item)
        print_newer(arena, item);
    if (tally->has_newer && !rolled)
        puts("To take the newer files, run bergd restore --roll-forward before you start bergd.");
    puts("Next, start bergd. It deletes nothing and writes no journal until you run bergd resume.");
    puts("Then run bergd adopt, or the restored tables are never maintained or purged.");
}

static bool restore_and_report(const struct invocation *invocation, const struct config *config,
                               int64_t until_ms, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct restore restore = { .arena = arena,
                               .file = config,
                               .like = pairs_get(&invocation->flags, "like"),
                               .until_ms = until_ms };
    struct tally tally = { .newer = json_keep(arena, json_array()) };
    bool roll_forward = pairs_get(&invocation->flags, "roll-forward");
    const struct warehouse *warehouses = NULL;
    size_t count = 0;

    if (!check_user(&config->server, err) ||
        !catalog_open(arena, &config->server, &restore.catalog, err) ||
        !load(invocation, &restore, err))
        return false;
    struct db *db = restore.catalog->db;

    if (!principals_check_file(db, config, err))
        strings_add(arena, &restore.warnings, arena_strdup(arena, err->message));
    bool surveyed = restore_open_warehouses(&restore, &warehouses, &count, err) &&
                    diagnose_lost_warehouses(arena, db, count > 0 ? warehouses->settings : config,
                                             &restore.warnings, err);

    for (size_t i = 0; surveyed && i < count; i++)
        surveyed = restore_survey(&warehouses[i], roll_forward, count_entry, &tally, err);
    print_progress("");
    if (!surveyed) {
        for (size_t i = 0; i < restore.warnings.count; i++)
            print_line(stderr, "warning: %s", restore.warnings.items[i]);
        return error_prefix(err, "the catalog is restored, but the search for newer commits "
                                 "failed; bergd restore --roll-forward does it again");
    }
    json_auto_t *report =
        json_pack("{s:I, s:I, s:o?, s:o, s:O}", "tables", (json_int_t)tally.counts[KIND_TABLE],
                  "views", (json_int_t)tally.counts[KIND_VIEW], "time-ms",
                  restore.time_ms != 0 ? json_integer(restore.time_ms) : NULL, "warnings",
                  json_from_strings(&restore.warnings), "newer", tally.newer);

    if (!print_json(invocation, report))
        print_report(&restore, &tally, roll_forward);
    return true;
}

static bool read_until(const struct invocation *invocation, int64_t *ret_ms, struct error *err)
{
    const char *until = pairs_get(&invocation->flags, "until");

    *ret_ms = INT64_MAX;
    if (until && invocation->operand)
        return error_set(err, ERR_INVALID, "--until is for the journal, so give no FILE");
    return !until || clock_parse(until, ret_ms) ||
           error_set(err, ERR_INVALID, "--until takes a time such as 2026-01-31T23:59:59Z");
}

static enum exit_status run(const struct invocation *invocation, struct error *err)
{
    const struct config *config;
    int64_t until_ms;

    if (!read_until(invocation, &until_ms, err) ||
        !config_load(invocation->arena, invocation->config_path, store_kinds, &config, err))
        return EXIT_BAD_INPUT;
    return restore_and_report(invocation, config, until_ms, err) ? EXIT_DONE : EXIT_FAILED;
}

const struct command restore_command = {
    .name = "restore",
    .operand = "[FILE]",
    .summary = "Fill an empty database from a backup or, with no FILE, from the buckets alone",
    .flags = FLAGS({ "roll-forward", NULL, "also take newer commits whose files all exist" },
                   { "until", "TIME", "leave out what the journal got later" },
                   { "like", "WAREHOUSE",
                     "if a storage has several catalogs, the one with this warehouse" },
                   JSON_FLAG),
    .run = run,
};
