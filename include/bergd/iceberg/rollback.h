/* Moves a branch back to an earlier snapshot, or forward again to undo that. */
#pragma once

#include "bergd/iceberg/snapshots.h"

struct rollback {
    struct snapshot from; /* with NO_SNAPSHOT_ID if main is missing */
    struct snapshot to;
    bool is_forward;
    struct snapshot *passed; /* those that the branch loses or regains, the newest first */
    size_t passed_count;
    json_t *
        request; /* the body of a commit, which fails if the branch has moved; NULL for no change */
};

/*
 * `target` is a snapshot's id, a tag, a branch, or a time, which means where the branch was
 * then. ERR_INVALID if it is none of those. The result lives in `arena`.
 */
bool rollback_plan(const struct metadata *table, const char *branch, const char *target,
                   struct arena *arena, struct rollback *ret, struct error *err);
