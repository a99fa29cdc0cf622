/*
 * Deletes a dropped table's files: all in the prefixes that it owns, and elsewhere in its claims
 * those that its metadata names. In doubt, it deletes nothing and says why.
 */
#pragma once

#include "bergd/maintain/sweep.h"
#include "bergd/store/remains.h"

struct purge {
    const struct warehouse *warehouse;
    const atomic_bool *stop;
    struct arena *arena;
    struct entry *entry;
};

/* ERR_FORBIDDEN, with the reason, unless the table allows a purge and all that would go is its. */
bool purge_vet(const struct purge *purge, struct error *err);

/*
 * For a purge that has begun, and may have been cut short before. All is vetted again, and so is
 * the custody: ERR_BUSY unless the record has the row as it is. ERR_STALE if the row has changed.
 */
bool purge_delete(const struct purge *purge, struct error *err);
