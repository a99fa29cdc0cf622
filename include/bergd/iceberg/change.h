/* What a client asks of one table: requirements and updates. A create is a change to no table. */
#pragma once

#include <jansson.h>

#include "bergd/base/clock.h"
#include "bergd/iceberg/metadata.h"

struct change;

/*
 * Read a CommitTableRequest or a CreateTableRequest, and refuse all that is wrong whatever the
 * table holds. They tidy `request` in place. It must outlive the change, which lives in `arena`.
 */
bool change_from_commit(struct arena *arena, json_t *request, size_t max_type_depth,
                        const struct change **ret, struct error *err);
bool change_from_create(struct arena *arena, json_t *request, size_t max_type_depth,
                        const struct change **ret, struct error *err);

/* Whether it requires that the table does not exist. */
bool change_creates(const struct change *change);

bool change_adds_snapshots(const struct change *change);

/* Whether `table` has every snapshot that it adds, with the same manifests. */
bool change_snapshots_landed(const struct change *change, const struct metadata *metadata);

/* ERR_CONFLICT for the first that an existing table fails. For a create it may be NULL. */
bool change_check_requirements(const struct change *change, const struct metadata *metadata,
                               struct error *err);

struct change_context {
    const struct metadata *base;  /* NULL for a create */
    const char *base_file;        /* where `base` is stored */
    const char *default_location; /* for a create that sets none, or NULL */
    int64_t now_ms;
    struct deadline deadline;
};

/*
 * Sets *ret to a new table, or to NULL if the updates change nothing. ERR_CONFLICT if a snapshot
 * was built on an older table; ERR_INVALID if an update or the result is not valid.
 */
bool change_apply(const struct change *change, const struct change_context *context,
                  struct metadata **ret, struct error *err);
