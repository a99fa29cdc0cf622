/* Chooses which files of an inventory are rewritten together. */
#pragma once

#include "inventory.h"

/* Fewer small files or manifests together are not worth a commit. */
#define MIN_SMALL_FILES 5

/* Files of one partition that become one file. */
struct bin {
    struct partition *partition;
    struct live_files inputs; /* the oldest first */
    int64_t bytes;
    bool is_rewritten;
    struct manifest_entry output; /* once it is; with no path if all its rows were deleted */
};

struct plan {
    struct bin *bins;
    size_t count;
    bool is_partial;     /* a plan after its commit would find more */
    const char *skipped; /* why some small files cannot be rewritten, or NULL */
};

/* It lives in the inventory's arena. With `obstacle`, that is why no file can be rewritten. */
struct plan plan_bins(struct inventory *inventory, int64_t target_bytes, const char *obstacle);

/* Takes `count` inputs out, from that place on. */
void bin_leave_out(struct bin *bin, size_t first, size_t count);

/* The position delete files that apply to it, in `arena`. */
struct live_files plan_deletes_of(struct arena *arena, const struct live_file *data);

/*
 * Sets `is_replaced` for the inputs of the rewritten bins whose partitions are not spoiled, and for
 * the position deletes that then apply to nothing. Returns for how many.
 */
size_t plan_mark_replaced(const struct plan *plan, const struct inventory *inventory);
