/* The paths at and below which nothing may be dropped, renamed or overwritten. See also db.h. */
#pragma once

#include "bergd/db/db.h"

struct protection {
    const char *names; /* below the warehouse; "" for all of it */
    const char *author;
    int64_t time_ms;
};

struct protections {
    struct protection *items;
    size_t count;
};

bool db_list_protections(struct db *db, struct arena *arena, const char *warehouse,
                         struct protections *ret, struct error *err);

/* In the author's warehouse, where it must exist. To repeat it changes nothing. */
bool db_protect(struct db *db, const struct db_author *author, const char *names,
                struct error *err);

/* ERR_INVALID unless exactly that path is protected. */
bool db_unprotect(struct db *db, const struct db_author *author, const char *names,
                  struct error *err);
