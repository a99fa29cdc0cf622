/* The files that expired snapshots named, until what only they need is deleted. See store.h. */
#pragma once

#include "bergd/store/entries.h"

/* Those of one table, the earliest first. */
bool store_list_expired(struct store *store, struct arena *arena, int64_t entry_id,
                        struct expired_files *ret, struct error *err);

/* When the earliest expired, or INT64_MAX if there is none. */
bool store_first_expiry_ms(struct store *store, int64_t entry_id, int64_t *ret, struct error *err);

/* Forgets those that expired at `until_ms` or before. Leaves no event. */
bool store_forget_expired(struct store *store, struct deadline deadline, int64_t entry_id,
                          int64_t until_ms, struct error *err);
