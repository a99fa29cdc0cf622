/* The word that this is the one live catalog of its warehouses. */
#pragma once

#include "bergd/catalog/catalog.h"

struct resumption {
    const struct warehouse *warehouse;
    const char *reason;     /* why it was held; NULL if there was nothing to do */
    bool disowned;          /* the journal was not this database's, so none of its files is ours */
    int64_t superseded_ms;  /* when that record was last written, or 0 */
    struct strings lacking; /* the PATHs of the live tables and views that only it has */
};

/*
 * Takes over the journal of each warehouse that needs it, fills in the rest of its item, and ends
 * all holds. Unless forced or restored, it refuses to give up tables that only a journal has.
 * After a failure the holds stay, and it can be run again.
 */
bool backup_resume(const struct call *call, struct db *db, struct resumption *items, size_t count,
                   bool force, struct error *err);
