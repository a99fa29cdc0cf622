/* Chooses or makes the keys that a caller gets for one table. */
#pragma once

#include "bergd/access/keycache.h"
#include "bergd/catalog/grounds.h"

/* Leaves *ret empty if the warehouse vends nothing to this caller. `grounds` is not empty. */
bool vend_keys(const struct call *call, struct keycache *cache, const struct entry_info *table,
               const struct grounds *grounds, struct s3_keys *ret, struct error *err);

/* The configured pair that a principal gets, or NULL. It opens every table, so it takes a grant on
 * all. */
const struct s3_keys *vend_fixed_pair(const struct warehouse_config *warehouse,
                                      const struct principal *principal);
