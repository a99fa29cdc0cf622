/* Follows a table's metadata to every file that it needs. */
#pragma once

#include <jansson.h>

#include "bergd/catalog/territory.h"

/* A file names only those of lower tiers, and is visited after them. */
enum tier {
    TIER_LEAF,
    TIER_MANIFEST,
    TIER_LIST,
    TIER_METADATA,
    TIER_COUNT,
};

struct walk {
    const struct territory *territory;
    json_t *opened; /* a set of the lists and manifests that have been followed */
    bool lenient;   /* it passes over those that are missing, or outside the territory */
    bool (*visit)(void *context, enum tier tier, const char *path, struct error *err);
    void *context;
};

/* These fail with ERR_FORBIDDEN if a file cannot be understood. */
bool walk_table(const struct walk *walk, const struct entry *entry, const struct metadata *table,
                struct error *err);
bool walk_expired(const struct walk *walk, const struct expired_file *file, struct error *err);
