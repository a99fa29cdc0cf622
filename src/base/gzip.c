#include "bergd/base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define STEP_BYTES 65536

bool gzip_detect(struct slice data)
{
    return data.len >= 2 && memcmp(data.data, "\x1F\x8B", 2) == 0;
}

/* Runs deflate() or inflate() once, into new room at the end of `out`. */
static int step(int (*run)(z_stream *, int), z_stream *stream, int flush, struct buf *out)
{
    stream->next_out = (Bytef *)buf_reserve(out, STEP_BYTES);
    stream->avail_out = STEP_BYTES;
    int status = run(stream, flush);

    buf_resize(out, out->len + STEP_BYTES - stream->avail_out);
    return status;
}

void gzip_pack(const struct rope *data, struct buf *out)
{
    SCOPED(deflateEnd) z_stream stream = { 0 };

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        must_allocate(NULL);
    for (size_t i = 0; i < data->count; i++) {
        stream.next_in = (const Bytef *)data->parts[i].data;
        stream.avail_in = (uInt)data->parts[i].len;
        while (stream.avail_in > 0)
            step(deflate, &stream, Z_NO_FLUSH, out);
    }
    while (step(deflate, &stream, Z_FINISH, out) == Z_OK)
        continue;
}

bool gzip_unpack(struct slice data, size_t max, struct buf *out, struct error *err)
{
    SCOPED(inflateEnd)
    z_stream stream = { .next_in = (const Bytef *)data.data, .avail_in = (uInt)data.len };
    int status = inflateInit2(&stream, GZIP_WINDOW_BITS);

    while (status == Z_OK) {
        status = step(inflate, &stream, Z_NO_FLUSH, out);
        if (out->len > max)
            return error_set(err, ERR_TOO_LARGE, "it unpacks to more than %zu bytes", max);
        if (status == Z_STREAM_END && stream.avail_in > 0)
            status = inflateReset(&stream); /* a gzip file may hold several members */
    }
    return status == Z_STREAM_END ||
           error_set(err, ERR_CORRUPT, "its gzip data is damaged or cut short");
}
