/*
 * What people do to whatever is at a path: a table, a view or a namespace. `names` is the path
 * below the warehouse. Each checks that the caller may write there, and sets the noun for what it
 * found.
 */
#pragma once

#include <jansson.h>

#include "bergd/catalog/catalog.h"

/* Only a table or a view can be renamed. */
bool catalog_rename_path(const struct call *call, const char *names, const char *to,
                         const char **ret_noun, struct error *err);

/* Only a table can be purged. */
bool catalog_drop_path(const struct call *call, const char *names, bool purge,
                       const char **ret_noun, struct error *err);

/* `request` has the "updates" and "removals" of properties. */
bool catalog_set_path(const struct call *call, const char *names, json_t *request,
                      const char **ret_noun, struct error *err);
