/* The sizes and counts of many tables at once. */
#pragma once

#include <jansson.h>

#include "bergd/catalog/catalog.h"

/*
 * Sets a new object with some "tables" at or below `names` that the caller may read, from after
 * the row `after_id`, and "next", which is the id to go on from, or null.
 */
bool catalog_stats(const struct call *call, const char *names, int64_t after_id, json_t **ret,
                   struct error *err);
