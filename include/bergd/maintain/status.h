/* What maintenance had to say of tables when it last ran: what it skipped, and what failed. */
#pragma once

#include <jansson.h>

#include "bergd/catalog/catalog.h"
#include "bergd/catalog/diagnose.h"

/* A new list, of the tables with anything to say that the caller may read. */
bool maintain_list_notes(const struct call *call, json_t **ret, struct error *err);

/* Sets an object in `arena` with one for each step that has run, which has its "note" or "error".
 */
bool maintain_find_state(const struct call *call, int64_t entry_id, const json_t **ret,
                         struct error *err);

/* The first few of each warehouse. */
diagnosis diagnose_maintenance;

/* How many tables are behind, and for how long. It writes nothing if the database fails. */
void maintain_write_gauges(struct buf *out, struct db *db, const struct config *config);
