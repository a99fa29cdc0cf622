/* Deletes the metadata files that delete-after-commit has given up. */
#pragma once

#include "bergd/catalog/catalog.h"

/*
 * Deletes some that no restore from the bucket could point at. One that the store refuses to delete
 * is logged, and stays. Returns whether there may be more.
 */
bool discard_step(const struct warehouse *warehouse);
