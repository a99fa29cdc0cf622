/* The first writers of format version 1 knew one schema, one spec, no sort order and no UUID. */
#pragma once

#include <jansson.h>

#include "bergd/base/bytes.h"
#include "bergd/base/error.h"

/* Gives such a head today's members. Reading the same `file` always gives the same result. */
bool legacy_complete(json_t *head, struct slice file, struct error *err);
