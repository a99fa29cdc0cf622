/* The rows of principals and grants. A grant on `*` has the warehouse "". */
#include "bergd/db/principals.h"

#include <sys/param.h>

#include "bergd/base/json.h"
#include "events.h"
#include "rows.h"

#define GRANT_COLUMNS "principal, warehouse, names, privilege, author, time_ms"
#define GRANT_COLUMN_COUNT 6
#define GRANT_ORDER "warehouse, names, privilege"
#define SELECT_GRANTS "SELECT " GRANT_COLUMNS " FROM grants"
#define SELECT_PRINCIPALS(condition)                                                               \
    "SELECT " GRANT_COLUMNS ", name, issuer, definition, changed_ms FROM principals"               \
    " LEFT JOIN grants ON principal = name" condition " ORDER BY name, " GRANT_ORDER
#define HAS_ADMIN "SELECT 1 FROM grants WHERE warehouse = '' AND names = '' AND privilege = 'admin'"

static struct grant_row grant_from_row(const struct txn *txn, struct arena *arena)
{
    const char *warehouse = txn_text(txn, arena, 1);

    return (struct grant_row){ txn_text(txn, arena, 0),
                               names_join(arena, warehouse, txn_peek(txn, 2)),
                               txn_text(txn, arena, 3), txn_text(txn, arena, 4), txn_int(txn, 5) };
}

static struct grant_rows select_grants(struct txn *txn, struct arena *arena, const char *sql,
                                       const struct sql_arg *args)
{
    struct grant_rows grants = { 0 };

    txn_query(txn, sql, args);
    while (txn_next(txn))
        ARENA_PUSH(arena, grants.items, grants.count, grant_from_row(txn, arena));
    return grants;
}

static void take_row(const struct txn *txn, struct arena *arena, struct principal_rows *rows)
{
    const int first = GRANT_COLUMN_COUNT;

    if (rows->count == 0 || !text_equal(rows->items[rows->count - 1].name, txn_peek(txn, first))) {
        struct principal_row row = { txn_text(txn, arena, first), txn_text(txn, arena, first + 1),
                                     txn_text(txn, arena, first + 2),
                                     .changed_ms = txn_int(txn, first + 3) };

        ARENA_PUSH(arena, rows->items, rows->count, row);
    }
    struct grant_rows *grants = &rows->items[rows->count - 1].grants;

    if (txn_peek(txn, 0))
        ARENA_PUSH(arena, grants->items, grants->count, grant_from_row(txn, arena));
}

bool db_read_principals(struct db *db, struct arena *arena, const char *name, const char *issuer,
                        struct principal_rows *ret, struct error *err)
{
    struct txn txn = txn_begin_read(db, err);

    if (name)
        txn_query(&txn, SELECT_PRINCIPALS(" WHERE name = ?"), ARGS(TEXT(name)));
    else if (issuer)
        txn_query(&txn, SELECT_PRINCIPALS(" WHERE issuer = ?"), ARGS(TEXT(issuer)));
    else
        txn_query(&txn, SELECT_PRINCIPALS(""), NULL);
    *ret = (struct principal_rows){ 0 };
    while (txn_next(&txn))
        take_row(&txn, arena, ret);
    return txn_end(&txn);
}

static const char *find_namesake(struct txn *txn, struct arena *arena, const char *name)
{
    struct strings found = txn_strings(txn, arena,
                                       "SELECT name FROM principals WHERE lower(name) = ?",
                                       ARGS(TEXT(text_lower(arena, name))));

    return found.count > 0 ? found.items[0] : NULL;
}

bool db_find_principal_among(struct db *db, struct arena *arena, const struct strings *names,
                             const char **ret, struct error *err)
{
    struct txn txn = txn_begin_read(db, err);

    *ret = NULL;
    for (size_t i = 0; !*ret && i < names->count; i++)
        *ret = find_namesake(&txn, arena, names->items[i]);
    return txn_end(&txn);
}

bool db_list_grants(struct db *db, struct arena *arena, const char *warehouse,
                    struct grant_rows *ret, struct error *err)
{
    struct txn txn = txn_begin_read(db, err);

    *ret = *warehouse
               ? select_grants(&txn, arena,
                               SELECT_GRANTS
                               " WHERE warehouse IN ('', ?) ORDER BY principal, " GRANT_ORDER,
                               ARGS(TEXT(warehouse)))
               : select_grants(&txn, arena, SELECT_GRANTS " ORDER BY principal, " GRANT_ORDER,
                               NULL);
    return txn_end(&txn);
}

static void expect_principal(struct txn *txn, const char *name)
{
    if (!txn_exists(txn, "SELECT 1 FROM principals WHERE name = ?", ARGS(TEXT(name))))
        txn_fail(txn, ERR_NO_PRINCIPAL, "Principal does not exist: %s", name);
}

/* Each journal has a copy of the principals that have a grant in its warehouse. */
static void record_principal(struct txn *txn, const char *verb, const char *name)
{
    SCOPED_ARENA(scratch);
    struct strings warehouses =
        txn_strings(txn, &scratch, "SELECT DISTINCT warehouse FROM grants WHERE principal = ?",
                    ARGS(TEXT(name)));

    event_on_path(txn, "principal", verb, (struct path_parts){ "", "" },
                  json_pack("{s:s}", "principal", name));
    for (size_t i = 0; i < warehouses.count; i++)
        event_on_access(txn, warehouses.items[i]);
    epochs_advance(txn, EPOCH_PRINCIPALS);
}

static void record_grant(struct txn *txn, const char *verb, const struct grant_row *grant)
{
    SCOPED_ARENA(scratch);

    event_on_path(txn, "grant", verb, path_split(&scratch, grant->path),
                  json_pack("{s:s, s:s}", "principal", grant->principal, "right", grant->right));
    epochs_advance(txn, EPOCH_PRINCIPALS);
}

bool db_add_principal(struct db *db, const struct db_author *author,
                      const struct principal_row *row, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct txn txn = txn_begin_write(db, author, err);
    const char *namesake = find_namesake(&txn, &scratch, row->name);

    if (namesake)
        txn_fail(&txn, ERR_EXISTS, "Principal already exists: %s", namesake);
    txn_change(&txn,
               "INSERT INTO principals (name, issuer, definition, changed_ms) VALUES (?, ?, ?, ?)",
               ARGS(TEXT(row->name), TEXT(row->issuer), TEXT(row->definition),
                    INT(clock_now_ms())));
    record_principal(&txn, "add", row->name);
    return txn_end(&txn);
}

bool db_change_principal(struct db *db, const struct db_author *author, const char *verb,
                         const struct principal_row *old, const char *definition, struct error *err)
{
    struct txn txn = txn_begin_write(db, author, err);
    int64_t changed_ms = MAX(clock_now_ms(), old->changed_ms + 1);

    txn_expect(&txn, txn_change(&txn,
                                "UPDATE principals SET definition = ?, changed_ms = ? WHERE name = "
                                "? AND definition = ?",
                                ARGS(TEXT(definition), INT(changed_ms), TEXT(old->name),
                                     TEXT(old->definition))) == 1);
    record_principal(&txn, verb, old->name);
    return txn_end(&txn);
}

static void expect_admin(struct txn *txn, const char *name)
{
    if (!txn_exists(txn, HAS_ADMIN, NULL))
        txn_fail(txn, ERR_FORBIDDEN, "Principal %s is the last admin of *; make another one first",
                 name);
}

bool db_remove_principal(struct db *db, const struct db_author *author, const char *name,
                         bool keeps_admin, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct txn txn = txn_begin_write(db, author, err);
    bool had_admin = txn_exists(&txn, HAS_ADMIN, NULL);
    struct grant_rows grants = select_grants(&txn, &scratch, SELECT_GRANTS " WHERE principal = ?",
                                             ARGS(TEXT(name)));

    expect_principal(&txn, name);
    for (size_t i = 0; i < grants.count; i++)
        record_grant(&txn, "remove", &grants.items[i]);
    record_principal(&txn, "remove", name);
    txn_change(&txn, "DELETE FROM principals WHERE name = ?", ARGS(TEXT(name)));
    if (keeps_admin && had_admin)
        expect_admin(&txn, name);
    return txn_end(&txn);
}

static bool add_grant(struct txn *txn, const struct grant_row *grant)
{
    SCOPED_ARENA(scratch);
    struct path_parts path = path_split(&scratch, grant->path);

    if (txn_change(txn,
                   "INSERT INTO grants (" GRANT_COLUMNS
                   ") VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                   ARGS(TEXT(grant->principal), TEXT(path.warehouse), TEXT(path.names),
                        TEXT(grant->right), TEXT(grant->author), INT(grant->time_ms))) == 0)
        return false;
    record_grant(txn, "add", grant);
    return true;
}

static void remove_grant(struct txn *txn, const struct grant_row *grant)
{
    SCOPED_ARENA(scratch);
    struct path_parts path = path_split(&scratch, grant->path);

    txn_change(
        txn,
        "DELETE FROM grants WHERE principal = ? AND warehouse = ? AND names = ? AND privilege = ?",
        ARGS(TEXT(grant->principal), TEXT(path.warehouse), TEXT(path.names), TEXT(grant->right)));
    record_grant(txn, "remove", grant);
}

bool db_grant(struct db *db, const struct db_author *author, const struct grant_row *grant,
              struct error *err)
{
    SCOPED_ARENA(scratch);
    struct txn txn = txn_begin_write(db, author, err);

    expect_principal(&txn, grant->principal);
    path_expect(&txn, path_split(&scratch, grant->path).names);
    if (add_grant(&txn, grant))
        event_on_access(&txn, author->warehouse);
    return txn_end(&txn);
}

bool db_revoke(struct db *db, const struct db_author *author, const struct grant_row *grant,
               bool keeps_admin, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct txn txn = txn_begin_write(db, author, err);
    bool had_admin = txn_exists(&txn, HAS_ADMIN, NULL);
    struct grant_rows held = select_grants(&txn, &scratch, SELECT_GRANTS " WHERE principal = ?",
                                           ARGS(TEXT(grant->principal)));
    bool found = false;

    expect_principal(&txn, grant->principal);
    for (const struct grant_row *own = held.items; own && own < held.items + held.count; own++) {
        if (text_equal(own->path, grant->path) &&
            (!grant->right || text_equal(own->right, grant->right))) {
            remove_grant(&txn, own);
            found = true;
        }
    }
    if (!found)
        txn_fail(&txn, ERR_NO_GRANT, "Principal %s has no %s%sgrant on exactly %s",
                 grant->principal, grant->right ? grant->right : "", grant->right ? " " : "",
                 grant_path_spell(&scratch, grant->path));
    event_on_access(&txn, author->warehouse);
    if (keeps_admin && had_admin)
        expect_admin(&txn, grant->principal);
    return txn_end(&txn);
}

void grants_follow(struct txn *txn, const char *from, const char *to)
{
    SCOPED_ARENA(scratch);
    const char *warehouse = txn->author->warehouse;
    struct grant_rows grants = select_grants(txn, &scratch,
                                             SELECT_GRANTS " WHERE warehouse = ? AND names = ?",
                                             ARGS(TEXT(warehouse), TEXT(from)));

    for (size_t i = 0; i < grants.count; i++) {
        remove_grant(txn, &grants.items[i]);
        grants.items[i].path = names_join(&scratch, warehouse, to);
        if (to)
            add_grant(txn, &grants.items[i]);
    }
    if (grants.count > 0)
        event_on_access(txn, warehouse);
}
