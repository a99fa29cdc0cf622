#include "bergd/store/discards.h"

#include "rows.h"

void discards_add(struct txn *txn, int64_t entry_id, const struct strings *files)
{
    for (size_t i = 0; i < files->count; i++)
        txn_change(txn,
                   "INSERT INTO discards (entry_id, event_id, file) VALUES (?, ?, ?)"
                   " ON CONFLICT DO NOTHING",
                   ARGS(INT(entry_id), INT(txn->last_event_id), TEXT(files->items[i])));
}

bool store_next_discards(struct store *store, struct arena *arena, const char *warehouse,
                         int64_t last_event, struct discards *ret, struct error *err)
{
    struct txn txn = txn_begin_read(store, err);

    ret->entry_id =
        txn_number(&txn,
                   "SELECT entry_id FROM discards CROSS JOIN entries WHERE id = entry_id"
                   " AND warehouse = ? AND event_id <= ? LIMIT 1",
                   ARGS(TEXT(warehouse), INT(last_event)));
    ret->files = txn_strings(
        &txn, arena,
        "SELECT file FROM discards WHERE entry_id = ? AND event_id <= ? ORDER BY file LIMIT 500",
        ARGS(INT(ret->entry_id), INT(last_event)));
    return txn_end(&txn);
}

bool store_forget_discards(struct store *store, struct deadline deadline,
                           const struct discards *discards, struct error *err)
{
    struct store_author nobody = { .deadline = deadline };
    struct txn txn = txn_begin_write(store, &nobody, err);

    for (size_t i = 0; i < discards->files.count; i++)
        txn_change(&txn, "DELETE FROM discards WHERE entry_id = ? AND file = ?",
                   ARGS(INT(discards->entry_id), TEXT(discards->files.items[i])));
    return txn_end(&txn);
}
