#include "registration.h"

#include "events.h"

json_t *discards_to_detail(const struct strings *discarded)
{
    if (discarded->count == 0)
        return NULL;
    json_t *files = json_array();

    for (size_t i = 0; i < discarded->count; i++)
        json_array_append_new(files, json_string(discarded->items[i]));
    return json_pack("{s:o}", "discarded", files);
}

void registration_check(struct txn *txn, const struct registration *registration)
{
    for (size_t i = 0; i < registration->lenders.count; i++) {
        const struct entry *lender = &registration->lenders.items[i].holder;

        entry_expect_unchanged(txn, lender);
        /* The file may still be there, with its deletion under way. */
        if (txn_exists(txn,
                       "SELECT 1 FROM events, json_each(detail, '$.discarded')"
                       " WHERE entry_id = ? AND value = ?",
                       ARGS(INT(lender->id), TEXT(registration->file))))
            txn_fail(txn, ERR_INVALID,
                     "Cannot register %s: delete-after-commit has given that file up for deletion",
                     registration->file);
    }
}

static void spare_holders(struct txn *txn, int64_t registered_id, const struct held_claims *claims)
{
    for (size_t i = 0; i < claims->count; i++) {
        const struct entry *holder = &claims->items[i].holder;

        if (holder->id == registered_id ||
            txn_change(txn, "UPDATE entries SET version = version + 1 WHERE id = ? AND NOT spared",
                       ARGS(INT(holder->id))) == 0)
            continue;
        entry_spare(txn, holder->id);
        event_on_entry(txn, "spare", holder, NULL, NULL);
    }
}

void registration_apply(struct txn *txn, int64_t entry_id, const struct swap *swap)
{
    entry_spare(txn, entry_id);
    spare_holders(txn, entry_id, &swap->claims.yielded);
    spare_holders(txn, entry_id, &swap->registration.lenders);
}
