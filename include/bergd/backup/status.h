/* How the warehouses' journals are doing, for the metrics and `bergd check`. */
#pragma once

#include "bergd/catalog/catalog.h"

/* It writes nothing if the database fails. */
bool backup_write_gauges(struct buf *out, struct db *db, const struct warehouse *warehouses,
                         size_t count, struct error *err);

/* ERR_EXISTS if its location has a journal that this catalog cannot carry on. */
bool backup_check_journal_is_free(const struct warehouse *warehouse, struct error *err);

/* Whether some catalog has written a journal at the warehouse's location. */
bool backup_find_journal(struct storage *storage, const struct warehouse_config *config,
                         struct deadline deadline, bool *ret, struct error *err);
