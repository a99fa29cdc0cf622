/* Fills an empty database, and then finds the commits that came after. It writes to no bucket. */
#pragma once

#include "bergd/catalog/catalog.h"
#include "bergd/db/dump.h"
#include "bergd/db/entries.h"

struct restore {
    struct arena *arena;
    struct catalog *catalog;
    const struct config *file; /* the settings, with no added warehouse */
    const char *like;          /* a warehouse of the catalog that is meant, or NULL */
    int64_t until_ms;          /* what was recorded later is left out */
    int64_t time_ms;           /* of the latest that was loaded */
    struct strings warnings;   /* sentences for people */
};

/* From `backup`, or with NULL from the records. After a failure the database is as it was. */
bool restore_load(struct restore *restore, const struct dump_file *backup, struct error *err);

/* Those of the file and of the database. They make no bucket, since a missing one is a mistake. */
bool restore_open_warehouses(struct restore *restore, const struct warehouse **ret,
                             size_t *ret_count, struct error *err);

/* What was found for one table or view. It lasts until the visitor returns. */
struct restored {
    const struct entry *entry;
    struct strings newer; /* the metadata files that descend from its pointer */
    const char *taken;    /* the one that it now points at, or NULL */
    const char *problem;  /* why the last was not, or could not be, taken; or NULL */
};

typedef void restored_visitor(void *context, const struct restored *restored);

/*
 * Visits each live row, and each dropped one that has newer files. With `roll_forward` it moves a
 * live row's pointer as far as its lineage has no fork and no file is missing. Whenever it stops,
 * each transaction has been taken for all of its tables or for none.
 */
bool restore_survey(const struct warehouse *warehouse, bool roll_forward, restored_visitor *visit,
                    void *context, struct error *err);
