/* Manifest lists and manifests, of versions 1 to 3. Reading fails with ERR_CORRUPT if it is none.
 */
#pragma once

#include <stdint.h>

#include "bergd/base/bytes.h"
#include "bergd/base/error.h"

/* The numbers are the format's. */
enum file_status {
    FILE_EXISTING,
    FILE_ADDED,
    FILE_DELETED, /* the snapshot no longer needs it */
    FILE_STATUS_COUNT,
};

#define NOT_STATED (-1)

/* What a list says of one manifest. */
struct manifest_ref {
    const char *path;
    int64_t bytes;
    int64_t files[FILE_STATUS_COUNT];
};

/* For a manifest that a snapshot names with no list. */
struct manifest_ref manifest_ref_bare(const char *path);

/* What these are given lasts until they return. Returning false ends the reading. */
typedef bool manifest_visitor(void *context, const struct manifest_ref *manifest,
                              struct error *err);
typedef bool file_visitor(void *context, enum file_status status, const char *path,
                          struct error *err);

bool manifest_list_read(struct slice file, manifest_visitor *visit, void *context,
                        struct error *err);

/* Visits data and delete files. It also fails, at the end, if `ref` has other counts. */
bool manifest_read(struct slice file, const struct manifest_ref *ref, file_visitor *visit,
                   void *context, struct error *err);
