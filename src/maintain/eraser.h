/* Deletes single files of one table in batches, and none outside its territory. */
#pragma once

#include "bergd/base/idmap.h"
#include "walk.h"

struct eraser {
    const struct territory *territory;
    /* Asked just before each batch, which then ends within FILE_TIMEOUT_MS. NULL only counts. */
    bool (*confirm)(void *context, struct error *err);
    /* Asked of each file when it is added, and again after `confirm`. */
    bool (*spares)(void *context, const char *uri);
    void *context;

    bool avoids_shared;
    int64_t erased;
    struct idmap seen;
    struct arena batch_arena;
    struct strings batch[TIER_COUNT];
    size_t batch_size;
};

/*
 * Call it once the four above are set. A table that was registered from another names that one's
 * files as its own, so it deletes nothing in a path that it shares.
 */
bool eraser_begin(struct eraser *eraser, const struct entry *entry, struct error *err);

void eraser_free(struct eraser *eraser);

/* A visitor for a walk. Lower tiers go first, so that a walk after a crash finds all the rest. */
bool eraser_add(void *eraser, enum tier tier, const char *path, struct error *err);

/* Deletes what has been added. */
bool eraser_flush(struct eraser *eraser, struct error *err);
