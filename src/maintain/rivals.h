/* Commits that another catalog has made to a spared table. Once it is adopted, they are orphans. */
#pragma once

#include "bergd/catalog/territory.h"

/*
 * ERR_FORBIDDEN, with the reason, if the table's metadata folder holds a later version of it than
 * the current one, or one from after its register that bergd did not commit, or if the current one
 * cannot be read. Commits that bergd makes meanwhile are fine.
 */
bool rivals_check_none(const struct warehouse *warehouse, const struct entry *entry,
                       struct pulse pulse, struct error *err);
