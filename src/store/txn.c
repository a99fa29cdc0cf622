#include "txn.h"

#include "rows.h"

#define SETTLE_PAUSE_MS 100

static void note_failure(struct txn *txn)
{
    if (!txn->failed)
        connection_error(txn->connection, txn->err);
    txn->failed = true;
}

void txn_fail(struct txn *txn, enum error_code code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (!txn->failed)
        error_vset(txn->err, code, format, args);
    va_end(args);
    txn->failed = true;
}

void txn_expect(struct txn *txn, bool holds)
{
    if (!holds)
        txn_fail(txn, ERR_STALE, "the catalog changed at the same time");
}

static void end_query(struct txn *txn)
{
    if (txn->rows)
        sqlite3_reset(TAKE(txn->rows));
}

void txn_query(struct txn *txn, const char *sql, const struct sql_arg *args)
{
    end_query(txn);
    if (txn->failed)
        return;
    txn->rows = connection_prepare(txn->connection, sql);
    bool worked = txn->rows != NULL;

    for (int i = 0; worked && args && args[i].kind != ARG_END; i++) {
        int status = args[i].kind == ARG_INT
                         ? sqlite3_bind_int64(txn->rows, i + 1, args[i].number)
                         : sqlite3_bind_text(txn->rows, i + 1, args[i].text, -1, SQLITE_STATIC);

        worked = status == SQLITE_OK;
    }
    if (!worked)
        note_failure(txn);
}

bool txn_next(struct txn *txn)
{
    if (txn->failed)
        return false;
    int status = sqlite3_step(txn->rows);

    if (status != SQLITE_ROW && status != SQLITE_DONE)
        note_failure(txn);
    return status == SQLITE_ROW;
}

int64_t txn_int(const struct txn *txn, int column)
{
    return sqlite3_column_int64(txn->rows, column);
}

const char *txn_text(const struct txn *txn, struct arena *arena, int column)
{
    return arena_strdup(arena, (const char *)sqlite3_column_text(txn->rows, column));
}

bool txn_exists(struct txn *txn, const char *sql, const struct sql_arg *args)
{
    txn_query(txn, sql, args);
    bool found = txn_next(txn);

    end_query(txn);
    return found;
}

int txn_change(struct txn *txn, const char *sql, const struct sql_arg *args)
{
    txn_exists(txn, sql, args);
    return txn->failed ? 0 : sqlite3_changes(txn->connection->db);
}

int64_t txn_insert(struct txn *txn, const char *sql, const struct sql_arg *args)
{
    return txn_change(txn, sql, args) ? sqlite3_last_insert_rowid(txn->connection->db) : 0;
}

struct strings txn_strings(struct txn *txn, struct arena *arena, const char *sql,
                           const struct sql_arg *args)
{
    struct strings column = { 0 };

    txn_query(txn, sql, args);
    while (txn_next(txn))
        strings_add(arena, &column, txn_text(txn, arena, 0));
    return column;
}

struct txn txn_begin_read(struct store *store, struct error *err)
{
    struct txn txn = { .pool = &store->pool, .err = err };

    txn.failed = !pool_borrow_reader(txn.pool, &txn.connection, err);
    return txn;
}

struct txn txn_begin_write(struct store *store, const struct store_author *author,
                           struct error *err)
{
    struct txn txn = { .pool = &store->pool, .author = author, .err = err };

    txn.failed = !pool_borrow_writer(txn.pool, author->deadline, &txn.connection, err);
    txn_change(&txn, "BEGIN IMMEDIATE", NULL);
    return txn;
}

static void roll_back(struct txn *txn)
{
    end_query(txn);
    if (!sqlite3_get_autocommit(txn->connection->db))
        sqlite3_exec(txn->connection->db, "ROLLBACK", NULL, NULL, NULL);
}

/*
 * A COMMIT that failed may still be whole in the log, and come back after a restart. The next
 * commit overwrites it, so one that works makes final whatever it saw.
 */
static bool fence(const struct txn *doubtful, bool *ret_landed)
{
    struct error ignored;
    struct txn txn = { .connection = doubtful->connection, .err = &ignored };

    roll_back(&txn);
    txn_change(&txn, "BEGIN IMMEDIATE", NULL);
    txn_change(&txn, "UPDATE catalog SET fences = fences + 1", NULL);
    *ret_landed = txn_exists(&txn, "SELECT 1 FROM events WHERE id = ?",
                             ARGS(INT(doubtful->last_event_id)));
    txn_change(&txn, "COMMIT", NULL);
    return !txn.failed;
}

static void commit(struct txn *txn)
{
    bool landed;

    txn_change(txn, "COMMIT", NULL);
    /* With the disk full, the record that completes a commit was never written. */
    if (!txn->failed || sqlite3_errcode(txn->connection->db) == SQLITE_FULL)
        return;
    while (!fence(txn, &landed)) {
        if (!deadline_pause(txn->author->deadline, SETTLE_PAUSE_MS)) {
            error_wrap(txn->err, ERR_OUTCOME_UNKNOWN, "the change may or may not be stored");
            return;
        }
    }
    txn->failed = !landed;
}

bool txn_end(struct txn *txn)
{
    end_query(txn);
    if (!txn->connection)
        return false;
    if (txn->author) {
        if (txn->author->receipt)
            receipt_add(txn, txn->author->receipt);
        if (!txn->failed)
            commit(txn);
        roll_back(txn);
        pool_return_writer(txn->pool, TAKE(txn->connection));
    } else {
        pool_return_reader(txn->pool, TAKE(txn->connection));
    }
    return !txn->failed;
}
