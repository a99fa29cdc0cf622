/* A table's schemas, specs and orders: three lists of numbered items, each with a current one. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "bergd/base/error.h"

enum layout_part {
    LAYOUT_SCHEMA,
    LAYOUT_SPEC,
    LAYOUT_ORDER,
    LAYOUT_PART_COUNT,
};

struct layout_list {
    const char *noun;
    const char *list_member;    /* of the metadata */
    const char *current_member; /* likewise */
    const char *id_member;      /* of an item */
    bool (*equal)(const json_t *, const json_t *);
};

extern const struct layout_list layout_lists[LAYOUT_PART_COUNT];

/* NULL if there is none. */
json_t *layout_find(const json_t *head, enum layout_part part, int64_t id);
json_t *layout_current(const json_t *head, enum layout_part part);

/* All three current items exist and fit together, and no spec clashes with the current schema. */
bool layout_check(const json_t *head, struct error *err);
