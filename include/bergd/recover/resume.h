/* The word that this is the one live catalog of its warehouses. */
#pragma once

#include "bergd/catalog/catalog.h"

struct resumption {
    const struct warehouse *warehouse;
    const char *reason; /* why it was held; NULL if there was nothing to do */
    bool disowned;      /* the record was not this database's, so none of its files is ours */
};

/*
 * Takes over the record of each warehouse that needs it, fills in the rest of its item, and ends
 * all holds. Unless forced, it refuses to put an empty warehouse in the place of a recorded one.
 * After a failure the holds stay, and it can be run again.
 */
bool recover_resume(const struct call *call, struct resumption *items, size_t count, bool force,
                    struct error *err);
