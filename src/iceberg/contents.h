/* Inside a table. */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "bergd/iceberg/metadata.h"
#include "history.h"

#define DEFAULT_FORMAT_VERSION 2
#define MAX_FORMAT_VERSION 3

struct metadata {
    atomic_size_t refs;
    /* Every member but the two below. Its subtrees are shared with other versions of the table. */
    json_t *head;
    struct history snapshots;
    struct history snapshot_log;
    struct buf head_text;
    struct rope text;
    size_t head_cost;
    size_t footprint;
};

/* An empty table with one reference, to be filled and then sealed. */
struct metadata *metadata_new(void);

/* Derives the members that only repeat others, and lays out the text. No change may follow. */
bool metadata_seal(struct metadata *metadata, struct error *err);

bool format_version_check(int64_t version, struct error *err);

/* The branch or tag of that name, or NULL. */
const json_t *head_ref(const json_t *head, const char *name);

/* The clock rule, for the items of a snapshot log that were not removed. */
bool snapshot_log_check(const struct history_edit *log, int64_t last_updated_ms, struct error *err);
