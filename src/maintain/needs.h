/* The files that a table needs. They are kept as hashes, whose collisions only spare a file. */
#pragma once

#include "bergd/base/idmap.h"
#include "walk.h"

struct needs {
    const struct territory *territory;
    json_t *opened; /* as in a walk */
    struct idmap files;
};

struct needs needs_begin(const struct territory *territory);
void needs_free(struct needs *needs);

/* ERR_FORBIDDEN, with the reason, if it cannot be sure of them all. It reads no manifest twice. */
bool needs_add_table(struct needs *needs, const struct entry *entry, const struct metadata *table,
                     struct error *err);

/* For readers that may still be on an expired snapshot. */
bool needs_add_expired(struct needs *needs, const struct expired_file *file, struct error *err);

bool needs_contain(const struct needs *needs, const char *uri);
