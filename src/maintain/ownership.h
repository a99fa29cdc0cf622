/* Where bergd may delete a file for no better reason than that it lies there. */
#pragma once

#include <jansson.h>

#include "bergd/catalog/territory.h"

struct ownership {
    const struct territory *territory;
    const struct entry *entry;
    struct strings prefixes; /* owned, and overlapped by no other table even now */
    json_t *own_files;       /* a set: the metadata files that the table's pointer has named */
};

/* It lives in `arena`, and borrows the other two. */
bool ownership_find(const struct territory *territory, struct arena *arena,
                    const struct entry *entry, struct ownership *ret, struct error *err);

/* Whether `uri` lies within one of the prefixes. */
bool ownership_covers(const struct ownership *ownership, const char *uri);

/*
 * Lists the prefixes. It fails with ERR_FORBIDDEN, before it visits a page, if anything there
 * hints that they are not this table's alone. `visit` may be NULL.
 */
bool ownership_list(const struct ownership *ownership, objstore_visitor *visit, void *context,
                    struct error *err);
