/* Finds the tables and views in a folder that has no catalog, and the current file of each. */
#pragma once

#include "bergd/base/names.h"
#include "current_file.h"

/* A table or a view, or a folder that could not be looked into. */
struct table_folder {
    const char *prefix;
    const char *names; /* its namespace and its own name, joined; valid UTF-8 */
    bool is_unlisted;  /* it is such a folder, and has a problem */
    struct current_file current;
    const char *problem; /* why it must be left out, or NULL; if set, `current` means nothing */
};

struct table_folders {
    struct table_folder *items;
    size_t count;
};

/*
 * Looks at `prefix` and all below it, and only reads. The folders below it become levels below the
 * namespace `ns`, which may be "". Fails only if `prefix` itself cannot be listed.
 */
bool table_folders_find(struct arena *arena, const struct file_source *source, const char *prefix,
                        const char *ns, struct table_folders *ret, struct error *err);
