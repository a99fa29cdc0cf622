/* Inside one version of a table or a view. */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "bergd/iceberg/metadata.h"
#include "history.h"

struct metadata {
    atomic_size_t refs;
    enum kind kind;
    /* Every member but the two below, which a view lacks. Other versions share its subtrees. */
    json_t *head;
    struct history snapshots;
    struct history snapshot_log;
    struct buf head_text;
    struct rope text;
    size_t head_cost;
    size_t footprint;
};

/* Empty, and with one reference: to be filled and then sealed. */
struct metadata *metadata_new(enum kind kind);

/* Derives the members that only repeat others, and lays out the text. No change may follow. */
bool metadata_seal(struct metadata *metadata, struct error *err);
