/* gzip streams in memory. One is written from pieces, each compressed once and used many times. */
#pragma once

#include <stdint.h>

#include "bergd/base/bytes.h"
#include "bergd/base/error.h"

/* Whether `data` begins as a gzip stream does. */
bool gzip_detect(struct slice data);

/* Fills the empty `out`. ERR_TOO_LARGE as soon as it would pass `max`; ERR_CORRUPT if damaged. */
bool gzip_unpack(struct slice data, size_t max, struct buf *out, struct error *err);

/* The length that it would unpack to, found in little memory. Fails in the same ways. */
bool gzip_measure(struct slice data, size_t max, size_t *ret, struct error *err);

/* As gzip_unpack(), for deflate blocks with no header or sum. What follows the last is ignored. */
bool gzip_unpack_bare(struct slice data, size_t max, struct buf *out, struct error *err);

/* Fills the empty `out` with what gzip_unpack_bare() reads. */
void gzip_pack_bare(struct slice text, struct buf *out);

/* The compressed form of one text that never changes, made when first needed. Thread-safe. */
struct gzip_piece;

struct gzip_piece *gzip_piece_new(void);
void gzip_piece_free(struct gzip_piece *piece);

bool gzip_piece_is_ready(const struct gzip_piece *piece);

/* The memory that it holds by now. */
size_t gzip_piece_footprint(const struct gzip_piece *piece);

/* One ordinary gzip stream on its way into a rope, which borrows every text and piece. */
struct gzip_stream {
    struct arena *arena;
    struct rope *out;
    uint32_t crc;
    size_t text_len;
};

struct gzip_stream gzip_begin(struct arena *arena, struct rope *out);

/* Adds `text` as it is, so the stream's length betrays no secret in it. */
void gzip_add_plain(struct gzip_stream *stream, struct slice text);

/* Adds `text`, compressed. `piece` must be given no other text, ever. */
void gzip_add_piece(struct gzip_stream *stream, struct slice text, struct gzip_piece *piece);

void gzip_end(struct gzip_stream *stream);
