/* zlib, writing into a buffer that grows. */
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "bergd/base/bytes.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define BARE_WINDOW_BITS (-MAX_WBITS)
#define STEP_BYTES 65536

#define GZIP_DAMAGED "its gzip data is damaged or cut short"

/* Runs deflate() or inflate() once, into new room at the end of `out`. */
static inline int zlib_step(int (*run)(z_stream *, int), z_stream *stream, int flush,
                            struct buf *out)
{
    stream->next_out = (Bytef *)buf_reserve(out, STEP_BYTES);
    stream->avail_out = STEP_BYTES;
    int status = run(stream, flush);

    buf_resize(out, out->len + STEP_BYTES - stream->avail_out);
    return status;
}

static inline void zlib_begin_deflate(z_stream *stream, int window_bits)
{
    if (deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        must_allocate(NULL);
}
