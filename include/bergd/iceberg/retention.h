/* Which snapshots and refs a table keeps, by the specification's rules. */
#pragma once

#include "bergd/base/clock.h"
#include "bergd/iceberg/metadata.h"

struct retention {
    /* For a branch that sets neither, in a table that sets neither. */
    int64_t max_age_ms;
    int64_t min_snapshots;

    size_t max_expired; /* past these, the newer ones are left for another commit */
};

struct expiry {
    size_t snapshots;
    struct strings refs;
    struct strings files[PATH_ROLE_COUNT]; /* those that the metadata names for those snapshots */
    json_t *request;                       /* the body of the commit; NULL if nothing expires */
    int64_t first_due_ms; /* when the first thing expires or did expire; INT64_MAX for never */
    int64_t max_age_ms;   /* the table's own, or else the default */
};

/*
 * What has expired at `now_ms`, in `arena`. ERR_INVALID if a history.expire property is no positive
 * number. The request is sound for this very version only: it would drop a tag that came later.
 */
bool retention_apply(const struct metadata *table, struct retention defaults, int64_t now_ms,
                     struct deadline deadline, struct arena *arena, struct expiry *ret,
                     struct error *err);
