/* An Avro schema, reduced to what it takes to find one's way through a value. */
#pragma once

#include <stdint.h>

#include "bergd/base/bytes.h"
#include "bergd/base/error.h"

#define NO_FIELD_ID INT64_MIN

struct shape {
    enum {
        SHAPE_NULL,
        SHAPE_FIXED, /* `size` bytes: also boolean, float and double */
        SHAPE_NUMBER,
        SHAPE_BYTES,
        SHAPE_RECORD, /* all of its parts */
        SHAPE_UNION,  /* one of its parts */
        SHAPE_LIST,   /* all of its parts, many times: an array or a map */
    } kind;
    int64_t size;
    struct shape_part {
        const struct shape *shape;
        int64_t field_id;
    } * parts;
    size_t count;
    int height;
};

/* The shape lives in `arena`. It is never recursive, and is nested only so deep. */
bool shape_parse(struct arena *arena, struct slice schema, const struct shape **ret,
                 struct error *err);
