/* Lines of text in a gzip stream, so that only the packed form is ever in memory whole. */
#pragma once

#include "bergd/base/bytes.h"
#include "bergd/base/error.h"

/* It lives in `arena`, and appends to `out`. */
struct gzip_writer *gzip_writer_new(struct arena *arena, struct buf *out);

/* `line` holds no newline. */
void gzip_write_line(struct gzip_writer *writer, struct slice line);
void gzip_writer_finish(struct gzip_writer *writer);

/* It lives in `arena`, and borrows `packed`. */
struct gzip_reader *gzip_reader_new(struct arena *arena, struct slice packed);

/*
 * The next line, until the next call. Its `data` is NULL at the end, by when the stream has proved
 * whole. ERR_CORRUPT if it is not; ERR_TOO_LARGE for a line that is well past `max`.
 */
bool gzip_read_line(struct gzip_reader *reader, size_t max, struct slice *ret, struct error *err);
