/* An update action is one row in one of these tables. Each table ends with a row with no name. */
#pragma once

#include "bergd/base/fields.h"
#include "draft.h"

struct action {
    const char *name;
    const struct field *fields;
    /* Checks and tidies what `fields` cannot, before any metadata is looked at. May be NULL. */
    bool (*read)(json_t *update, size_t max_type_depth, struct error *err);
    /* Leaves `update` as it is, since a commit that starts again applies it again. */
    bool (*apply)(struct draft *draft, const json_t *update, struct error *err);
};

extern const struct action common_actions[];
extern const struct action layout_actions[];
extern const struct action snapshot_actions[];
extern const struct action table_actions[];
extern const struct action view_actions[];

/* The `read` of add-schema, which tables and views apply each in their own way. */
bool action_read_schema(json_t *update, size_t max_type_depth, struct error *err);
