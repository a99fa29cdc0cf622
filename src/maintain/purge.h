/* Deletes a dropped table's files by prefix. In doubt, it deletes nothing and says why. */
#pragma once

#include "bergd/maintain/sweep.h"
#include "bergd/store/remains.h"

struct purge {
    const struct warehouse *warehouse;
    const atomic_bool *stop;
    struct arena *arena;
    struct entry *entry;
};

/* ERR_FORBIDDEN, with the reason, unless the table's own metadata allows a purge. */
bool purge_check_table(const struct purge *purge, struct error *err);

/* The prefixes that may be deleted whole: owned, and overlapped by no other table even now. */
bool purge_find_prefixes(const struct purge *purge, struct strings *ret, struct error *err);

/* ERR_FORBIDDEN, with the reason, if anything in `prefixes` may not be this table's. */
bool purge_vet(const struct purge *purge, const struct strings *prefixes, struct error *err);

/* ERR_BUSY unless the record has the row as it is, and bergd may delete in the warehouse. */
bool purge_check_custody(const struct purge *purge, struct error *err);

/*
 * Deletes all in `prefixes`. Each page is vetted again, so nothing goes that was not looked at, and
 * so is the custody. ERR_STALE if the row has changed.
 */
bool purge_delete(const struct purge *purge, const struct strings *prefixes, struct error *err);
