/* Tells which file of a metadata folder is current, when there is no catalog to ask. */
#pragma once

#include "bergd/base/kind.h"
#include "bergd/tableio/fetch.h"

struct current_file {
    enum kind kind;
    const char *uuid; /* in lower case */
    const char *location;
};

/*
 * ERR_NO_TABLE if no metadata file is directly within `prefix`. Any other failure says
 * why no file can be trusted to be the current one.
 *
 * Even then *ret has the newest file, if that could be read and belongs in this folder.
 */
bool current_file_find(struct arena *arena, const struct file_source *source, const char *prefix,
                       struct current_file *ret, struct error *err);
