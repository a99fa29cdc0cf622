/* Reads dumps, and fills an empty database from them. */
#include <inttypes.h>

#include "bergd/base/gzip.h"
#include "bergd/base/gzip_lines.h"
#include "bergd/base/json.h"
#include "bergd/db/dump.h"
#include "bergd/db/holds.h"
#include "dump_format.h"
#include "events.h"
#include "grantees.h"
#include "rows.h"

/* The largest properties that the settings allow, with every byte escaped. */
#define MAX_LINE_BYTES ((size_t)64 << 20)
#define MAX_LINE_COST ((size_t)512 << 20)

#define NO_DUMP "it is no backup or journal of bergd's"
#define HAS_CHANGED "SELECT 1 FROM events LIMIT 1"

/* Then no sum of a few can overflow. */
static bool is_sane(int64_t number)
{
    return number >= 0 && number < INT64_C(1) << 53;
}

/* Sets NULL at the end. The line lives in `arena`. */
static bool read_line(struct arena *arena, struct gzip_reader *reader, json_t **ret,
                      struct error *err)
{
    SCOPED_LEASE(lease, &(struct budget){ .limit = MAX_LINE_COST });
    struct slice text;

    *ret = NULL;
    if (!gzip_read_line(reader, MAX_LINE_BYTES, &text, err))
        return false;
    if (!text.data)
        return true;
    return json_parse(text, &lease, ret, err) &&
           (json_object_size(json_keep(arena, *ret)) == 1 ||
            error_set(err, ERR_CORRUPT, "a line is not an object with one member"));
}

static bool read_header(struct arena *arena, struct gzip_reader *reader, struct dump_header *ret,
                        struct error *err)
{
    json_t *line;

    if (!read_line(arena, reader, &line, err))
        return error_wrap(err, ERR_CORRUPT, NO_DUMP);
    json_t *header = json_object_get(line, DUMP_HEADER_LINE);

    if (member_int(header, "format") > DUMP_FORMAT)
        return error_set(err, ERR_INVALID,
                         "it is from a newer release of bergd (format %" PRId64 "); upgrade bergd",
                         member_int(header, "format"));
    if (!fields_check(header,
                      FIELDS(REQUIRED("format", INT64), REQUIRED("catalog", STRING),
                             OPTIONAL("warehouse", STRING), OPTIONAL("storage", STRING),
                             REQUIRED("time-ms", INT64), REQUIRED("after-event", INT64),
                             REQUIRED("last-event", INT64), REQUIRED("seal", STRING),
                             REQUIRED("checkpoint", INT64), REQUIRED("origin", INT64)),
                      err))
        return error_wrap(err, ERR_CORRUPT, NO_DUMP);
    *ret = (struct dump_header){
        .warehouse = member_text(header, "warehouse"),
        .storage = member_text(header, "storage"),
        .after_event = member_int(header, "after-event"),
        .checkpoint = member_int(header, "checkpoint"),
        .origin = member_int(header, "origin"),
        .catalog = member_text(header, "catalog"),
        .time_ms = member_int(header, "time-ms"),
        .last_event = member_int(header, "last-event"),
        .digest = member_text(header, "seal"),
    };
    return (is_sane(ret->after_event) && is_sane(ret->last_event) && is_sane(ret->time_ms) &&
            is_sane(ret->checkpoint) && is_sane(ret->origin)) ||
           error_set(err, ERR_CORRUPT, "a number in its first line is out of range");
}

bool dump_read_header(struct arena *arena, struct slice dump, struct dump_header *ret,
                      struct error *err)
{
    SCOPED_ARENA(scratch);

    if (!gzip_detect(dump))
        return error_set(err, ERR_CORRUPT, NO_DUMP ", which are gzip files");
    return read_header(arena, gzip_reader_new(&scratch, dump), ret, err);
}

/* By their ids: the UUID and the PATH of each. */
static void track_live_rows(json_t *live, const char *kind, const json_t *row)
{
    SCOPED_ARENA(scratch);
    const char *id = arena_printf(&scratch, "%" PRId64, member_int(row, "id"));

    if (text_equal(kind, "remove-entry"))
        json_object_del(live, id);
    if (!text_equal(kind, "entry") || member_int(row, "state") != ENTRY_LIVE)
        return;
    const char *names = names_join(&scratch, member_text(row, "ns"), member_text(row, "name"));
    const char *path = names_join(&scratch, member_text(row, "warehouse"), names);

    json_object_set_new(live, id,
                        json_pack("[s, s]", member_text(row, "uuid"), path_spell(&scratch, path)));
}

/* Where lines go. With all of these NULL, they are only checked. */
struct sink {
    struct txn *txn;
    json_t *grantees; /* goes with `txn` */
    json_t *live;
};

static bool check_line(const struct line_kind *kind, const char *warehouse, json_t *row,
                       struct error *err)
{
    if (!fields_check(row, kind->fields, err))
        return false;
    if (warehouse && kind->apply && !kind->select[SCOPE_SEGMENT])
        return error_set(err, ERR_CORRUPT, "only a backup can have such a line");
    if (warehouse && member_exists(row, "warehouse") &&
        !text_equal(member_text(row, "warehouse"), warehouse))
        return error_set(err, ERR_CORRUPT, "it is about another warehouse");
    for (const struct field *field = kind->fields; field->name; field++) {
        if (!is_sane(member_int(row, field->name)))
            return error_set(err, ERR_CORRUPT, "\"%s\" is out of range", field->name);
    }
    return true;
}

static bool apply_line(const struct sink *sink, const char *warehouse, json_t *line,
                       struct error *err)
{
    const char *name = json_object_iter_key(json_object_iter(line));
    json_t *row = json_object_get(line, name);
    const struct line_kind *kind = line_kind_named(name);

    if (!kind)
        return error_set(err, ERR_CORRUPT, "\"%s\" is no kind of line that bergd knows", name);
    if (!check_line(kind, warehouse, row, err))
        return false;
    if (sink->live)
        track_live_rows(sink->live, name, row);
    if (!sink->txn)
        return true;
    grantees_note_line(sink->grantees, name, row);
    line_apply(sink->txn, kind, row);
    return !sink->txn->failed;
}

static bool apply_dump(const struct sink *sink, struct slice dump, struct error *err)
{
    SCOPED_ARENA(arena);
    struct txn *txn = sink->txn;
    struct gzip_reader *reader = gzip_reader_new(&arena, dump);
    struct dump_header header = { 0 };

    if (!read_header(&arena, reader, &header, err))
        return false;
    if (txn)
        txn_change(txn, "UPDATE catalog SET id = ?", ARGS(TEXT(header.catalog)));
    for (size_t number = 2;; number++) {
        SCOPED_ARENA(scratch);
        json_t *line;

        if (!read_line(&scratch, reader, &line, err) ||
            (line && !apply_line(sink, header.warehouse, line, err)))
            return error_wrap(err, txn && txn->failed ? err->code : ERR_CORRUPT, "line %zu",
                              number);
        if (!line)
            return true;
    }
}

bool dump_check(struct slice dump, struct error *err)
{
    return apply_dump(&(struct sink){ 0 }, dump, err);
}

bool db_find_lacking(struct db *db, struct arena *arena, const struct dump_file *files,
                     size_t count, struct strings *ret, struct error *err)
{
    json_auto_t *live = json_object();
    const char *id;
    const json_t *row;

    for (size_t i = 0; i < count; i++) {
        if (!apply_dump(&(struct sink){ .live = live }, files[i].bytes, err))
            return false;
    }
    struct txn txn = txn_begin_read(db, err);
    struct strings known =
        txn_strings(&txn, arena, "SELECT lower(uuid) FROM entries WHERE NOT " IS_STAGED, NULL);
    json_auto_t *uuids = json_object();

    for (size_t i = 0; i < known.count; i++)
        json_object_set_new(uuids, known.items[i], json_true());
    *ret = (struct strings){ 0 };
    json_object_foreach (live, id, row) {
        if (!json_object_get(uuids, text_lower(arena, json_string_value(json_array_get(row, 0)))))
            strings_add(arena, ret, arena_strdup(arena, json_string_value(json_array_get(row, 1))));
    }
    return txn_end(&txn);
}

bool db_is_empty(struct db *db, bool *ret, struct error *err)
{
    struct txn txn = txn_begin_read(db, err);

    *ret = !txn_exists(&txn, HAS_CHANGED, NULL);
    return txn_end(&txn);
}

bool db_load(struct db *db, struct arena *arena, const struct dumps *dumps,
             struct strings *warnings, struct error *err)
{
    SCOPED_ARENA(scratch);
    json_auto_t *grantees = json_object();
    struct db_author nobody = { .deadline = deadline_in(DAY_MS) };
    struct txn txn = txn_begin_write(db, &nobody, err);

    if (txn_exists(&txn, HAS_CHANGED, NULL))
        txn_fail(&txn, ERR_NOT_EMPTY, "the database is not empty");
    for (size_t i = 0; i < dumps->found.count; i++) {
        const struct warehouse_row *row = &dumps->found.items[i];

        txn_change(&txn,
                   "INSERT INTO warehouses (" WAREHOUSE_COLUMNS ") VALUES (?, ?, ?, 0, 0, 0, 0, 0)",
                   ARGS(TEXT(row->name), TEXT(row->storage), TEXT(row->location)));
    }
    for (size_t i = 0; i < dumps->count && !txn.failed; i++) {
        if (!apply_dump(&(struct sink){ &txn, grantees, NULL }, dumps->files[i].bytes, err))
            txn.failed = !error_prefix(err, "%s", dumps->files[i].name);
    }
    grantees_store(&txn, grantees, arena, warnings);
    txn_script(&txn, db->pool.driver->schema->raise_ids);
    history_leap(&txn, db);
    struct strings warehouses =
        txn_strings(&txn, &scratch,
                    "SELECT warehouse FROM events UNION SELECT warehouse FROM entries", NULL);

    for (size_t i = 0; i < warehouses.count; i++) {
        warehouse_disown(&txn, warehouses.items[i]);
        event_on_warehouse(&txn, "restore", warehouses.items[i], NULL);
        history_break(&txn, warehouses.items[i]);
    }
    txn_change(&txn, "DELETE FROM cursors WHERE reader != ''", NULL);
    txn_change(&txn, "DELETE FROM holds", NULL);
    holds_add(&txn, "", HOLD_RESTORED);
    return txn_end(&txn);
}
