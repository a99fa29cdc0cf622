/* The rows of protected paths. They are checked in the very transaction that they forbid. */
#include "bergd/db/protections.h"

#include "events.h"
#include "rows.h"

#define BY_PATH " FROM protections WHERE warehouse = ? AND names = ?"

bool db_list_protections(struct db *db, struct arena *arena, const char *warehouse,
                         struct protections *ret, struct error *err)
{
    struct txn txn = txn_begin_read(db, err);

    *ret = (struct protections){ 0 };
    txn_query(&txn,
              "SELECT names, author, time_ms FROM protections WHERE warehouse = ? ORDER BY names",
              ARGS(TEXT(warehouse)));
    while (txn_next(&txn)) {
        struct protection protection = { txn_text(&txn, arena, 0), txn_text(&txn, arena, 1),
                                         txn_int(&txn, 2) };

        ARENA_PUSH(arena, ret->items, ret->count, protection);
    }
    return txn_end(&txn);
}

/* The nearest protected PATH at or above `names`, or NULL. */
static const char *find_protection(struct txn *txn, struct arena *arena, const char *names)
{
    const char *warehouse = txn->author->warehouse;

    while (!txn_exists(txn, "SELECT 1" BY_PATH, ARGS(TEXT(warehouse), TEXT(names)))) {
        if (!*names)
            return NULL;
        names = names_parent(arena, names);
    }
    return path_spell(arena, names_join(arena, warehouse, names));
}

void protection_check(struct txn *txn, const char *verb, const char *ns, const char *name)
{
    SCOPED_ARENA(scratch);
    const char *names = names_join(&scratch, ns, name);
    const char *protected = find_protection(txn, &scratch, names);

    if (protected)
        txn_fail(
            txn, ERR_FORBIDDEN,
            "Cannot %s %s, because %s is protected; an admin can lift that with bergd unprotect",
            verb, *names ? names_show(&scratch, names) : txn->author->warehouse, protected);
}

static void record(struct txn *txn, const char *verb, const char *names)
{
    event_on_path(txn, "protection", verb, (struct path_parts){ txn->author->warehouse, names },
                  NULL);
    event_on_access(txn, txn->author->warehouse);
}

bool db_protect(struct db *db, const struct db_author *author, const char *names, struct error *err)
{
    struct txn txn = txn_begin_write(db, author, err);

    path_expect(&txn, names);
    if (txn_change(&txn,
                   "INSERT INTO protections (warehouse, names, author, time_ms) VALUES (?, ?, ?, "
                   "?) ON CONFLICT DO NOTHING",
                   ARGS(TEXT(author->warehouse), TEXT(names), TEXT(author->principal),
                        INT(clock_now_ms()))) > 0)
        record(&txn, "add", names);
    return txn_end(&txn);
}

bool db_unprotect(struct db *db, const struct db_author *author, const char *names,
                  struct error *err)
{
    SCOPED_ARENA(scratch);
    struct txn txn = txn_begin_write(db, author, err);
    const char *path = path_spell(&scratch, names_join(&scratch, author->warehouse, names));
    const char *nearest = find_protection(&txn, &scratch, names);

    if (!nearest)
        txn_fail(&txn, ERR_INVALID, "%s is not protected", path);
    else if (!text_equal(nearest, path))
        txn_fail(&txn, ERR_INVALID, "%s is protected only as a part of %s; unprotect that", path,
                 nearest);
    txn_change(&txn, "DELETE" BY_PATH, ARGS(TEXT(author->warehouse), TEXT(names)));
    record(&txn, "remove", names);
    return txn_end(&txn);
}
