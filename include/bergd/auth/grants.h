/* What a principal may do. A `path` is a warehouse and names below it, as in base/names.h. */
#pragma once

#include "bergd/config/config.h"

/* Whether a grant of at least `right` is on `path` or above it. The path "" asks for `*`. */
bool grants_cover(const struct principal *principal, enum right right, const char *path);

/* Whether one is on it, above it or below it: enough to see `path` on the way down. */
bool grants_reach(const struct principal *principal, enum right right, const char *path);

/* Whether one is on exactly `path`. */
bool grants_name(const struct principal *principal, enum right right, const char *path);

/* Sets ERR_FORBIDDEN, in words that are the same whether `path` exists or not. Returns false. */
bool grants_refuse(const struct principal *principal, enum right right, const char *path,
                   struct error *err);
