/* The warehouses that the API has added, and what is to be done in any warehouse. See also db.h. */
#pragma once

#include "bergd/db/db.h"

/* What a warehouse has otherwise than its storage says. A time of zero is left as it was. */
struct warehouse_overrides {
    int64_t purge_delay_ms;
    int64_t orphan_age_ms;
    bool keeps_orphans;
};

struct warehouse_row {
    const char *name;
    const char *storage;
    const char *location;
    int64_t added_ms;
    int64_t removed_ms; /* 0 unless it has been */
    struct warehouse_overrides overrides;
};

struct warehouse_rows {
    struct warehouse_row *items;
    size_t count;
};

/* By name. One that was removed before that time is left out, unless it still has dropped tables.
 */
bool db_read_warehouses(struct db *db, struct arena *arena, int64_t removed_since_ms,
                        struct warehouse_rows *ret, struct error *err);

/*
 * A removed one at the same location comes back, with its dropped tables. ERR_EXISTS if the name
 * is taken, in any case, or if tables elsewhere are known by it.
 */
bool db_add_warehouse(struct db *db, const struct db_author *author,
                      const struct warehouse_row *row, struct error *err);

/* These two are about the author's warehouse. Its grants end. ERR_NOT_EMPTY if it has a namespace.
 */
bool db_remove_warehouse(struct db *db, const struct db_author *author, struct error *err);
bool db_override_warehouse(struct db *db, const struct db_author *author,
                           const struct warehouse_overrides *overrides, struct error *err);

/* When the warehouse's first background task is due, or INT64_MAX. */
bool db_find_next_work(struct db *db, const char *warehouse, bool is_maintained, int64_t *ret_ms,
                       struct error *err);
