/* The ways in which a container's blocks are compressed. */
#pragma once

#include "bergd/base/bytes.h"
#include "bergd/base/error.h"

/* Fills the empty `out`, or fails if the block is damaged or unpacks to more than `max`. */
typedef bool codec(struct slice block, size_t max, struct buf *out, struct error *err);

/* By its name in a header. NULL if it is unknown. */
codec *codec_find(const char *name);
