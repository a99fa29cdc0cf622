/* Protected paths, at and below which no caller may drop, rename or overwrite. */
#pragma once

#include <jansson.h>

#include "bergd/catalog/catalog.h"

/* Sets or lifts it, for an admin of `names`. */
bool catalog_protect(const struct call *call, const char *names, bool protects, struct error *err);

/* A new list of those that the caller may see. */
bool catalog_list_protections(const struct call *call, json_t **ret, struct error *err);
