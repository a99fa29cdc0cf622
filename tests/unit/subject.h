/* One table or view for a test to create, change and look at. JSON is written with ' for ". */
#pragma once

#include "bergd/base/fields.h"
#include "bergd/iceberg/change.h"
#include "support.h"

#define ID_COLUMN "{'id':1,'name':'id','type':'long','required':true}"
#define DATA_COLUMN "{'id':2,'name':'data','type':'string','required':false}"
#define STRUCT(fields) "{'type':'struct','fields':[" fields "]}"
#define SCHEMA STRUCT(ID_COLUMN "," DATA_COLUMN)

struct subject {
    enum kind kind;
    const struct metadata *table;
    json_t *metadata; /* the table's text, parsed */
    bool changed;     /* by the last commit */
    int64_t now_ms;   /* a second later at each change */
};

extern struct subject subject;

/* Also proves that `table` reads back as it is written. So do all that follow. */
void subject_become(enum kind kind, const struct metadata *table);

/* Takes up a file as a register does. Returns the metadata as clients are sent it. */
json_t *subject_read(enum kind kind, const json_t *file);

/* These leave their error in test_error. */
PRINTF_LIKE(1, 2) bool try_create(const char *request_members, ...);
PRINTF_LIKE(1, 2) bool try_create_view(const char *request_members, ...);
PRINTF_LIKE(1, 2) bool try_updates(const char *updates, ...);
PRINTF_LIKE(1, 2) bool try_assert_create(const char *updates, ...);
PRINTF_LIKE(1, 2) bool try_requirements(const char *requirements, ...);

/* A table of SCHEMA. */
void create_version(int format_version);

#define assert_member(name, expected) assert_json(json_object_get(subject.metadata, name), expected)

/* The values of `member` in the objects of the metadata's `list`. */
json_t *pluck(const char *list, const char *member);
