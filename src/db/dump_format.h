/* The lines of a dump. Each is an object with one member, whose name says what the line is. */
#pragma once

#include "bergd/base/fields.h"
#include "txn.h"

#define DUMP_FORMAT 2
#define DUMP_HEADER_LINE "bergd"
#define DUMP_MAX_FIELDS 20

enum dump_scope {
    SCOPE_BACKUP,
    SCOPE_CHECKPOINT,
    SCOPE_SEGMENT,
    SCOPE_COUNT,
};

struct line_kind {
    const char *name;
    const struct field *fields; /* a NULL is left out */
    /* The fields' values, given a warehouse and an event's id. NULL for no such lines. */
    const char *select[SCOPE_COUNT];
    const char *apply; /* takes the fields' values; NULL if such lines are passed over */
};

/* In the order in which they are written. The last has no name. */
extern const struct line_kind line_kinds[];

/* NULL if there is none. */
const struct line_kind *line_kind_named(const char *name);

/* `row` has been checked against the kind's fields. */
void line_apply(struct txn *txn, const struct line_kind *kind, const json_t *row);
