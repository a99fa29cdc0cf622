/* Giving bergd the ownership of a table's files. See store.h for what all operations promise. */
#pragma once

#include "bergd/store/entries.h"

/* The other live rows that were registered with files of this one, or with its UUID. */
bool store_find_borrowers(struct store *store, struct arena *arena, int64_t entry_id,
                          struct entries *ret, struct error *err);

/* Whether it was itself registered from another row, even one that is gone. */
bool store_has_lender(struct store *store, int64_t entry_id, bool *ret, struct error *err);

/* When a register last set its pointer, or 0 if the events do not reach back to one. */
bool store_registered_ms(struct store *store, int64_t entry_id, int64_t *ret, struct error *err);

/*
 * The row is no longer spared, and owns each claim that it does not share. ERR_STALE if it has
 * changed, has a borrower or is on hold.
 */
bool store_adopt(struct store *store, const struct store_author *author, const struct entry *entry,
                 struct error *err);
