/* Metadata files in a warehouse's store, with no cache in between. */
#pragma once

#include "bergd/catalog/catalog.h"
#include "bergd/iceberg/metadata.h"

/*
 * Reads the file at `location`, drawing on the memory budget for `expected_bytes` before it
 * starts. ERR_NO_FILE if it is gone; ERR_CORRUPT if it is no valid table or may not be opened.
 */
bool files_read(const struct warehouse *warehouse, const char *location, size_t expected_bytes,
                struct deadline deadline, struct metadata **ret, struct error *err);

/* ERR_NO_FILE, as from files_read(), if the file is gone and that is cheap to find out. */
bool files_glance(const struct warehouse *warehouse, const char *location, struct error *err);

/* ERR_TOO_LARGE if the table's file could not be read back under the limits. */
bool files_check_size(const struct warehouse *warehouse, const struct metadata *metadata,
                      struct error *err);

bool files_write(const struct warehouse *warehouse, const char *location,
                 const struct metadata *metadata, struct deadline deadline, struct error *err);

/* Removes a file that no pointer has ever named. Failing to is harmless, and only logged. */
void files_discard(const struct warehouse *warehouse, const char *location,
                   struct deadline deadline);
