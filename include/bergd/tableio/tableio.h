/*
 * One table's files, for work in the background. Any writer of the table chooses the paths in its
 * metadata, so none is opened outside the prefixes that are given here.
 */
#pragma once

#include "bergd/base/cancel.h"
#include "bergd/tableio/fetch.h"

#define FILE_TIMEOUT_MS MINUTE_MS

/* A listing is as long as the table is large. Each request in it gives up when it stalls. */
#define LISTING_TIMEOUT_MS DAY_MS

struct tableio {
    struct file_source source;
    struct cancel_token cancel;
    struct strings prefixes;
    const struct deadline *deadline; /* for all requests while it is set */
};

/* For one request that begins now. */
static inline struct deadline tableio_deadline(const struct tableio *io)
{
    return io->deadline ? *io->deadline : deadline_in(FILE_TIMEOUT_MS);
}

/* How many of the prefixes the canonical `uri` lies within. */
size_t tableio_prefixes_of(const struct tableio *io, const char *uri);

/* Sets the canonical form. ERR_FORBIDDEN, with the reason, if it has none or is outside. */
bool tableio_admit(const struct tableio *io, struct arena *arena, const char *path,
                   const char **ret_uri, struct error *err);

/* A unique path, as in FOLDER/BEGINNINGuuid.avro, which it admits. ERR_FORBIDDEN if it cannot. */
bool tableio_name_file(const struct tableio *io, struct arena *arena, const char *folder,
                       const char *beginning, const char *ending, const char **ret_path,
                       const char **ret_uri, struct error *err);

/*
 * Admits the file and reads it. The bytes and their share of the memory budget last as long as
 * `arena`. Requests come first, so this waits for memory. ERR_NO_FILE if it is missing.
 */
bool tableio_fetch(const struct tableio *io, struct arena *arena, const char *path,
                   int64_t expected_bytes, struct slice *ret, struct error *err);

/* Admits the file. ERR_NO_FILE unless it is there. */
bool tableio_look_for(const struct tableio *io, const char *path, struct error *err);

/* After `err`: whether memory was short, and it has paused for another try. */
bool tableio_await_memory(struct deadline deadline, const struct error *err);
