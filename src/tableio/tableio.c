/* Decides which paths of a table may be opened, and opens them. */
#include "bergd/tableio/tableio.h"

#include <sys/param.h>

#include "bergd/base/crypto.h"
#include "bergd/base/location.h"

#define BUSY_PAUSE_MS 200

/* Enough for a store's whole refusal. */
#define PEEK_BYTES 65536

struct fetched {
    struct lease lease;
    struct buf bytes;
};

size_t tableio_prefixes_of(const struct tableio *io, const char *uri)
{
    size_t count = 0;

    for (size_t i = 0; i < io->prefixes.count; i++)
        count += location_within(uri, io->prefixes.items[i]);
    return count;
}

bool tableio_admit(const struct tableio *io, struct arena *arena, const char *path,
                   const char **ret_uri, struct error *err)
{
    *ret_uri = location_literal(arena, path);
    if (!*ret_uri)
        return error_set(err, ERR_FORBIDDEN, "it has no canonical form");
    return tableio_prefixes_of(io, *ret_uri) > 0 ||
           error_set(err, ERR_FORBIDDEN, "it is outside the table's own locations");
}

/* Sets the names to try, in order. Amazon S3 keeps a doubled slash in a key, and others drop it. */
static bool find_names(const struct tableio *io, struct arena *arena, const char *path,
                       struct strings *ret, struct error *err)
{
    const char *verbatim = location_verbatim(arena, path);
    const char *uri;

    *ret = (struct strings){ 0 };
    if (!tableio_admit(io, arena, path, &uri, err))
        return false;
    strings_add(arena, ret, uri);
    if (!text_equal(verbatim, uri) && tableio_prefixes_of(io, verbatim) > 0)
        strings_add(arena, ret, verbatim);
    return true;
}

bool tableio_name_file(const struct tableio *io, struct arena *arena, const char *folder,
                       const char *beginning, const char *ending, const char **ret_path,
                       const char **ret_uri, struct error *err)
{
    *ret_path = arena_printf(arena, "%s/%s%s%s", folder, beginning, random_uuid(arena), ending);
    return (location_file(arena, *ret_path, ret_uri, err) &&
            tableio_admit(io, arena, *ret_path, ret_uri, err)) ||
           error_wrap(err, ERR_FORBIDDEN, "cannot write in %s", folder);
}

bool tableio_await_memory(struct deadline deadline, const struct error *err)
{
    return err->code == ERR_BUSY && deadline_pause(deadline, BUSY_PAUSE_MS);
}

static void release(void *context)
{
    struct fetched *fetched = context;

    buf_free(&fetched->bytes);
    lease_release(&fetched->lease);
}

static bool fetch_patiently(const struct tableio *io, const char *uri, size_t expected,
                            struct fetched *fetched, struct error *err)
{
    struct deadline deadline = tableio_deadline(io);

    while (cancel_check(io->cancel, err)) {
        if (fetch_file(&io->source, uri, expected, &fetched->lease, deadline, &fetched->bytes, err))
            return true;
        release(fetched);
        if (!tableio_await_memory(deadline, err))
            break;
    }
    return false;
}

bool tableio_fetch(const struct tableio *io, struct arena *arena, const char *path,
                   int64_t expected_bytes, struct slice *ret, struct error *err)
{
    struct fetched *fetched = arena_defer(arena, release, ARENA_NEW(arena, struct fetched, 1));
    struct strings names;

    fetched->lease.budget = io->source.budget;
    if (!find_names(io, arena, path, &names, err))
        return false;
    for (size_t i = 0; i < names.count && (i == 0 || err->code == ERR_NO_FILE); i++) {
        if (fetch_patiently(io, names.items[i], (size_t)MAX(expected_bytes, PEEK_BYTES), fetched,
                            err)) {
            *ret = buf_slice(&fetched->bytes);
            return true;
        }
    }
    return false;
}

bool tableio_look_for(const struct tableio *io, const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct strings names;

    if (!cancel_check(io->cancel, err) || !find_names(io, &scratch, path, &names, err))
        return false;
    for (size_t i = 0; i < names.count && (i == 0 || err->code == ERR_NO_FILE); i++) {
        SCOPED_BUF(start);

        if (storage_get(io->source.db, names.items[i], PEEK_BYTES, tableio_deadline(io), &start,
                        err) ||
            err->code == ERR_TOO_LARGE)
            return true;
    }
    return false;
}
