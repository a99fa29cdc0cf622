/* The background work on staged and dropped tables, and on old metadata files. */
#pragma once

#include <stdatomic.h>

#include "bergd/catalog/catalog.h"

/*
 * Deletes some old metadata files, and does the one job that has been due longest: expires a stage,
 * runs a purge, or releases a dropped table's claims that have no files left. Without custody of
 * the warehouse it does nothing. A failure is logged and tried again later. Returns whether to call
 * again at once. It stops soon after *stop is set, and a later call carries on from there.
 */
bool maintain_step(const struct warehouse *warehouse, const atomic_bool *stop);
