#include "bergd/store/expiries.h"

#include "rows.h"

void expiries_add(struct txn *txn, int64_t entry_id, const struct expired_files *files)
{
    int64_t now_ms = clock_now_ms();

    for (size_t i = 0; i < files->count; i++)
        txn_change(txn,
                   "INSERT INTO expiries (entry_id, file, role, time_ms) VALUES (?1, ?2, ?3, ?4)"
                   " ON CONFLICT (entry_id, file) DO UPDATE SET time_ms = ?4",
                   ARGS(INT(entry_id), TEXT(files->items[i].path), INT(files->items[i].role),
                        INT(now_ms)));
}

bool store_list_expired(struct store *store, struct arena *arena, int64_t entry_id,
                        struct expired_files *ret, struct error *err)
{
    struct txn txn = txn_begin_read(store, err);

    *ret = (struct expired_files){ 0 };
    txn_query(&txn, "SELECT file, role, time_ms FROM expiries WHERE entry_id = ? ORDER BY time_ms",
              ARGS(INT(entry_id)));
    while (txn_next(&txn))
        ARENA_PUSH(arena, ret->items, ret->count,
                   ((struct expired_file){ txn_text(&txn, arena, 0), (int)txn_int(&txn, 1),
                                           txn_int(&txn, 2) }));
    return txn_end(&txn);
}

bool store_first_expiry_ms(struct store *store, int64_t entry_id, int64_t *ret, struct error *err)
{
    struct txn txn = txn_begin_read(store, err);

    *ret = txn_number(&txn, "SELECT coalesce(min(time_ms), ?) FROM expiries WHERE entry_id = ?",
                      ARGS(INT(INT64_MAX), INT(entry_id)));
    return txn_end(&txn);
}

bool store_forget_expired(struct store *store, struct deadline deadline, int64_t entry_id,
                          int64_t until_ms, struct error *err)
{
    struct store_author nobody = { .deadline = deadline };
    struct txn txn = txn_begin_write(store, &nobody, err);

    txn_change(&txn, "DELETE FROM expiries WHERE entry_id = ? AND time_ms <= ?",
               ARGS(INT(entry_id), INT(until_ms)));
    return txn_end(&txn);
}
