/* Writes an Avro container file in memory, with deflated blocks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bergd/base/bytes.h"
#include "bergd/base/encoding.h"

/* It lives in `arena`. `header` is the file's metadata, apart from the schema and the codec. */
struct avro_writer *avro_writer_new(struct arena *arena, const char *schema,
                                    const struct pairs *header);

/* Begins a record, and returns where its values are to be put, in the order of the schema. */
struct buf *avro_writer_next(struct avro_writer *writer);

/* The file's length so far, short of one block. */
size_t avro_writer_size(const struct avro_writer *writer);

/* The whole file, which lasts as long as the writer. No record may follow. */
struct slice avro_writer_finish(struct avro_writer *writer);

/* An int or a long. Also the number of an array's items, which 0 then ends. */
void avro_put_long(struct buf *out, int64_t number);

/* Bytes or a string. */
void avro_put_bytes(struct buf *out, struct slice bytes);

/* The branch of a union of null and one type. Returns `present`; if so, the value must follow. */
bool avro_put_presence(struct buf *out, bool present);
