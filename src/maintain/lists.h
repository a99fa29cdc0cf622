/* Opens manifest lists and manifests. An error names the file; ERR_NO_FILE is for a missing one. */
#pragma once

#include "bergd/catalog/territory.h"
#include "bergd/iceberg/snapshots.h"

#define TOTALS_PROPERTY "bergd.check-totals"

struct manifest_refs {
    struct manifest_ref *items;
    size_t count;
};

/* They live in `arena`. */
bool list_open(const struct territory *territory, struct arena *arena, const char *path,
               struct manifest_refs *ret, struct error *err);

/* A list that was cut between two blocks looks whole, and only the snapshot's summary can tell. */
bool list_check_whole(const struct metadata *table, const struct snapshot *snapshot,
                      const struct manifest_refs *refs, struct error *err);

/* The bytes last as long as `arena`. */
bool manifest_open(const struct territory *territory, struct arena *arena,
                   const struct manifest_ref *ref, struct slice *ret, struct error *err);

/* For an error from reading what that gave. Returns false. */
bool manifest_blame(const struct manifest_ref *ref, struct error *err);
