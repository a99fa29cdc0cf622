/*
 * The history of changes, written in the transaction that makes each. Dumps find what has changed
 * by it, so a row that is not staged never changes without an event, except for its `due_ms` and
 * `is_indexed`.
 */
#pragma once

#include <jansson.h>

#include "bergd/db/entries.h"
#include "txn.h"

/*
 * The event's type is as in "table.commit". These take over `detail`, which may be NULL. The entry
 * is as it was before the change.
 */
void event_on_warehouse(struct txn *txn, const char *verb, const char *warehouse, json_t *detail);
void event_on_namespace(struct txn *txn, const char *verb, const char *ns, json_t *detail);
void event_on_entry(struct txn *txn, const char *verb, const struct entry *entry,
                    const char *new_location, json_t *detail);

/* On a path of any kind. One about the whole catalog has the warehouse "". */
void event_on_path(struct txn *txn, const char *noun, const char *verb, struct path_parts path,
                   json_t *detail);

/* Has the warehouse's journal, or with "" every journal, take its grants and protections again. */
void event_on_access(struct txn *txn, const char *warehouse);

#define ACCESS_EVENT "warehouse.access"
