/* The members of a JSON object: checked against a table first, and then read without doubt. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "bergd/base/error.h"
#include "bergd/base/text.h"

enum field_type {
    FIELD_ANY,
    FIELD_BOOL,
    FIELD_INT32,
    FIELD_INT64,
    FIELD_STRING,
    FIELD_OBJECT,
    FIELD_ARRAY,
    FIELD_INT32_LIST,
    FIELD_INT64_LIST,
    FIELD_STRING_LIST,
    FIELD_OBJECT_LIST,
    FIELD_STRING_MAP,
};

struct field {
    const char *name;
    enum field_type type;
    bool required;
};

#define REQUIRED(name, type)                                                                       \
    {                                                                                              \
        (name), FIELD_##type, true                                                                 \
    }
#define OPTIONAL(name, type)                                                                       \
    {                                                                                              \
        (name), FIELD_##type, false                                                                \
    }
#define FIELDS(...) ((const struct field[]){ __VA_ARGS__, { 0 } })

/*
 * Checks that `object` is one, with members as `fields` say; others are left alone. Null means
 * absent, and null members are removed, since the Java library cannot read them.
 */
bool fields_check(json_t *object, const struct field *fields, struct error *err);

/* These give NULL, 0 or false for an absent member. */
const char *member_text(const json_t *object, const char *name);
int64_t member_int(const json_t *object, const char *name);
bool member_bool(const json_t *object, const char *name);
bool member_exists(const json_t *object, const char *name);

/* Whether both objects have the same value under `name`, or neither has one. */
bool member_equal(const json_t *a, const json_t *b, const char *name);

/* `text` must be valid UTF-8. */
void member_set_text(json_t *object, const char *name, const char *text);
void member_set_int(json_t *object, const char *name, int64_t value);
void member_add_int(json_t *object, const char *name, int64_t more);

/* Checks that the string under `name` is one of `words`, in any case, and respells it. */
bool member_normalize_word(json_t *object, const char *name, const char *const *words,
                           struct error *err);
