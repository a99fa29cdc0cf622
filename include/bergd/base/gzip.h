/* Whole gzip streams in memory. */
#pragma once

#include "bergd/base/bytes.h"
#include "bergd/base/error.h"

/* Whether `data` begins as a gzip stream does. */
bool gzip_detect(struct slice data);

/* Appends `data`, compressed, to `out`. */
void gzip_pack(const struct rope *data, struct buf *out);

/* Fills the empty `out`. ERR_TOO_LARGE as soon as it would pass `max`; ERR_CORRUPT if damaged. */
bool gzip_unpack(struct slice data, size_t max, struct buf *out, struct error *err);
