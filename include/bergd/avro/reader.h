/* Reads chosen fields from an Avro container file. It trusts no size or count in it. */
#pragma once

#include <stdint.h>

#include "bergd/base/bytes.h"
#include "bergd/base/error.h"

#define AVRO_TOP (-1)

/* A field by its "field-id", and that of the record field that holds it, or AVRO_TOP. */
struct avro_column {
    int parent;
    int id;
};

struct avro_value {
    enum {
        AVRO_ABSENT, /* null, not in the schema, or of another type than these */
        AVRO_NUMBER,
        AVRO_BYTES, /* or a string, which may hold anything */
    } kind;
    int64_t number;
    struct slice bytes;
};

/* Gets one record's value for each column. They last until it returns. False ends the reading. */
typedef bool avro_visitor(void *context, const struct avro_value *values, struct error *err);

struct avro_query {
    const struct avro_column *columns;
    size_t count;
    avro_visitor *visit;
    void *context;
};

/*
 * Visits every record. ERR_CORRUPT if the file is damaged or past a bound, which may show only
 * after some visits. A file that was cut between two blocks reads as a whole, shorter one.
 */
bool avro_read(struct slice file, const struct avro_query *query, struct error *err);
