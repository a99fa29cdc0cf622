/* Metadata files, plain or gzipped, as a register reads them. */
#include "round_trip.h"

static void fuzz(struct arena *arena, struct slice input, struct error *err)
{
    SCOPED_BUF(unpacked);

    if (gzip_detect(input)) {
        if (!gzip_unpack(input, 1 << 20, &unpacked, err))
            return;
        input = buf_slice(&unpacked);
    }
    for (enum kind kind = KIND_TABLE; kind <= KIND_VIEW; kind++) {
        SCOPED_METADATA *metadata = NULL;

        if (metadata_parse(kind, input, &(struct lease){ 0 }, &metadata, err))
            check_round_trip(arena, kind, metadata);
    }
}
