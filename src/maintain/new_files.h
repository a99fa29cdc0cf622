/* The files that one compaction writes, which it takes back unless they are committed. */
#pragma once

#include "step.h"

struct new_files {
    const struct step *step;
    struct arena *arena;
    struct strings paths;
};

/* As tableio_name_file(), and remembers it. */
bool new_files_name(struct new_files *files, const char *folder, const char *beginning,
                    const char *ending, const char **ret_path, const char **ret_uri,
                    struct error *err);

/* Writes an Avro file in the table's metadata folder. */
bool new_files_put(struct new_files *files, const char *beginning, const char *ending,
                   struct slice bytes, const char **ret_path, struct error *err);

/* Deletes all but `kept`, a set of paths that may be NULL. What stays behind is an orphan. */
void new_files_discard(const struct new_files *files, const json_t *kept);
