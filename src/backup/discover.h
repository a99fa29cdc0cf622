/* Finds the warehouses that were added to the file's [storage] sections, by their journals. */
#pragma once

#include "bergd/backup/restore.h"

/*
 * Those of `catalog_id`. If that is NULL, all must be of one catalog, or `like` must say which.
 * It warns of each folder or bucket that it passes over for a reason other than having no journal.
 */
bool discover_warehouses(struct restore *restore, const char *catalog_id,
                         struct warehouse_rows *ret, struct error *err);
