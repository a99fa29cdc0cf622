/* The background work on staged and dropped tables. */
#pragma once

#include <stdatomic.h>

#include "bergd/catalog/catalog.h"

/*
 * Does all that is due in the warehouse: expires staged claims, runs purges, and releases the
 * claims of dropped tables that have no files left. A failure is logged and tried again later.
 * Returns soon after *stop is set; the next sweep, after a restart too, carries on from there.
 */
void maintain_sweep(const struct warehouse *warehouse, const atomic_bool *stop);
