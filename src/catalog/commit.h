/* The one path by which a table is created or changed. */
#pragma once

#include "bergd/catalog/tables.h"
#include "bergd/iceberg/change.h"

enum commit_kind {
    COMMIT_UPDATES, /* a commit route, with or without assert-create */
    COMMIT_CREATE,  /* the create route */
    COMMIT_STAGE,   /* the same, but only the claims are stored; never one of several */
};

struct commit_part {
    struct ident ident;
    const struct change *change;
    enum commit_kind kind;
    bool wants_default_location;
    struct entry_info result; /* set on success */
};

/* Commits all the parts or none. They name different tables, which the caller may write. */
bool commit(const struct call *call, struct commit_part *parts, size_t count, struct error *err);
