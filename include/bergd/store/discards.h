/* Old metadata files that commits have given up, until they are deleted. See also store.h. */
#pragma once

#include "bergd/store/store.h"

struct discards {
    int64_t entry_id;
    struct strings files; /* canonical, in bytewise order */
};

/* Some of one table, from commits up to `last_event`. None if there are no more. */
bool store_next_discards(struct store *store, struct arena *arena, const char *warehouse,
                         int64_t last_event, struct discards *ret, struct error *err);

/* Leaves no event. */
bool store_forget_discards(struct store *store, struct deadline deadline,
                           const struct discards *discards, struct error *err);
