#include "bergd/store/adoption.h"

#include "events.h"
#include "rows.h"

#define BORROWERS                                                                                  \
    " FROM loans CROSS JOIN entries WHERE id = entry_id AND lender_id = ? AND " IS_LIVE

bool store_find_borrowers(struct store *store, struct arena *arena, int64_t entry_id,
                          struct entries *ret, struct error *err)
{
    struct txn txn = txn_begin_read(store, err);

    *ret = entries_select(&txn, arena, "SELECT " ENTRY_COLUMNS BORROWERS, ARGS(INT(entry_id)));
    return txn_end(&txn);
}

bool store_has_lender(struct store *store, int64_t entry_id, bool *ret, struct error *err)
{
    struct txn txn = txn_begin_read(store, err);

    *ret = txn_exists(&txn, "SELECT 1 FROM loans WHERE entry_id = ?", ARGS(INT(entry_id)));
    return txn_end(&txn);
}

bool store_registered_ms(struct store *store, int64_t entry_id, int64_t *ret, struct error *err)
{
    struct txn txn = txn_begin_read(store, err);

    *ret =
        txn_number(&txn,
                   "SELECT max(time_ms) FROM events WHERE entry_id = ? AND type = 'table.register'",
                   ARGS(INT(entry_id)));
    return txn_end(&txn);
}

void loans_pass_on(struct txn *txn, int64_t lender_id, int64_t heir_id)
{
    SCOPED_ARENA(scratch);
    struct entries borrowers = entries_select(txn, &scratch,
                                              "SELECT " ENTRY_COLUMNS
                                              " FROM loans CROSS JOIN entries WHERE id = entry_id"
                                              " AND lender_id = ? AND id != ? AND NOT " IS_STAGED,
                                              ARGS(INT(lender_id), INT(heir_id)));

    for (size_t i = 0; i < borrowers.count; i++) {
        if (txn_change(
                txn, "INSERT INTO loans (entry_id, lender_id) VALUES (?, ?) ON CONFLICT DO NOTHING",
                ARGS(INT(borrowers.items[i].id), INT(heir_id))) > 0)
            event_on_entry(txn, "borrow", &borrowers.items[i], NULL, NULL);
    }
}

bool store_adopt(struct store *store, const struct store_author *author, const struct entry *entry,
                 struct error *err)
{
    struct txn txn = txn_begin_write(store, author, err);
    const struct sql_arg *id = ARGS(INT(entry->id));

    entry_expect_unchanged(&txn, entry);
    txn_expect(&txn, !txn_exists(&txn, "SELECT 1" BORROWERS, id));
    txn_expect(&txn, !txn_exists(&txn, "SELECT 1 FROM holds WHERE warehouse IN ('', ?)",
                                 ARGS(TEXT(entry->warehouse))));
    txn_change(&txn, "UPDATE entries SET version = version + 1, spared = 0 WHERE id = ?", id);
    txn_change(&txn, "UPDATE claims SET owned = 1 - shared WHERE entry_id = ?", id);
    event_on_entry(&txn, "adopt", entry, NULL, NULL);
    return txn_end(&txn);
}
