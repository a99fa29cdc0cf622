/*
 * Deleting files of a live table. Before each batch:
 *
 * 1. What the table needs is brought up to date with its latest version.
 * 2. The record has the version that the clearing began with, so no restore can point earlier.
 * 3. The database says that the table is live and not spared, and bars registers meanwhile.
 */
#pragma once

#include "eraser.h"
#include "needs.h"
#include "step.h"

struct clearing {
    const struct step *step;
    struct needs needs;
    struct eraser eraser; /* it spares all that is needed, and in a dry run only counts */
    int64_t version;
    int64_t event_id;
    bool has_deleted;
};

#define SCOPED_CLEARING(name) SCOPED(clearing_free) struct clearing name = { 0 }

/* Adds the count of "files" to the step's. */
void clearing_free(struct clearing *clearing);

/* The table still needs what the snapshots in `kept` do. */
bool clearing_begin(struct clearing *clearing, const struct step *step,
                    const struct expired_files *kept, struct error *err);

/* Deletes the rest. */
bool clearing_finish(struct clearing *clearing, struct error *err);
