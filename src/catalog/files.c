#include "bergd/catalog/files.h"

#include <sys/param.h>

#include "bergd/base/gzip.h"
#include "bergd/base/location.h"
#include "bergd/base/log.h"

#define FIRST_GUESS_BYTES ((size_t)128 << 10)

/* While it is read, the text is in memory as the file and as the table's history. */
#define TEXT_COPIES 2

/* Iceberg's own tests match the first message. */
static bool explain(const char *location, struct error *err)
{
    if (err->code == ERR_NO_FILE)
        return error_set(err, ERR_NO_FILE, "Failed to open input stream for file: %s", location);
    if (err->code == ERR_INVALID || err->code == ERR_AMBIGUOUS || err->code == ERR_CORRUPT)
        return error_wrap(err, ERR_CORRUPT, "cannot read the metadata file %s", location);
    return false;
}

static bool check_file_size(const struct warehouse *warehouse, size_t bytes, struct error *err)
{
    size_t max = (size_t)warehouse->settings->server.limits.metadata_bytes;

    return bytes <= max ||
           error_set(err, ERR_TOO_LARGE,
                     "the metadata takes %zu bytes, and max_metadata_size is %zu", bytes, max);
}

static bool lease_at_least(struct lease *lease, size_t bytes, struct error *err)
{
    return bytes <= lease->held || lease_grow(lease, bytes - lease->held, err);
}

static bool blame_size(const char *location, struct error *err)
{
    return err->code == ERR_TOO_LARGE &&
           error_prefix(err, "%s is past max_metadata_size", location);
}

/* Text that outgrows what is paid for is measured first, so a bomb takes no memory. */
static bool unpack(const char *location, size_t max, struct lease *lease, struct buf *text,
                   struct error *err)
{
    SCOPED_ARENA(scratch);
    size_t len = text->len;
    struct slice packed = { buf_finish(text, &scratch), len };

    if (gzip_unpack(packed, MIN(lease->held, max), text, err))
        return true;
    buf_free(text);
    if (err->code != ERR_TOO_LARGE || !gzip_measure(packed, max, &len, err))
        return blame_size(location, err);
    return lease_at_least(lease, TEXT_COPIES * len, err) && gzip_unpack(packed, len, text, err);
}

/* Pays first, and for twice as much each time that the file turns out larger. */
bool files_fetch(const struct warehouse *warehouse, const char *location, size_t expected,
                 struct lease *lease, struct deadline deadline, struct buf *text, struct error *err)
{
    SCOPED_ARENA(scratch);
    size_t max = (size_t)warehouse->settings->server.limits.metadata_bytes;
    const char *uri;

    if (!location_file(&scratch, location, &uri, err))
        return false;
    for (size_t room = expected ? expected : FIRST_GUESS_BYTES;; room *= 2) {
        room = MIN(room, max);
        if (!lease_at_least(lease, room, err))
            return false;
        if (objstore_get(warehouse->files, uri, room, deadline, text, err))
            break;
        if (err->code != ERR_TOO_LARGE || room == max)
            return blame_size(location, err);
        buf_free(text);
    }
    return (!gzip_detect(buf_slice(text)) || unpack(location, max, lease, text, err)) &&
           lease_at_least(lease, TEXT_COPIES * text->len, err);
}

bool files_read(const struct warehouse *warehouse, struct metadata_file *file,
                struct deadline deadline, struct metadata **ret, struct error *err)
{
    size_t expected = file->bytes;
    SCOPED_LEASE(lease, &warehouse->catalog->budget);
    SCOPED_BUF(text);

    if (!check_file_size(warehouse, expected, err) ||
        !lease_grow(&lease, TEXT_COPIES * expected, err))
        return false;
    if (!files_fetch(warehouse, file->location, expected, &lease, deadline, &text, err) ||
        !metadata_parse(file->kind, buf_slice(&text), &lease, ret, err))
        return explain(file->location, err);
    file->bytes = text.len;
    return true;
}

bool files_read_current(const struct warehouse *warehouse, const struct entry *entry,
                        struct deadline deadline, struct metadata **ret, struct error *err)
{
    struct metadata_file file = { entry->kind, entry->metadata_location,
                                  (size_t)entry->metadata_bytes };
    SCOPED_METADATA *metadata = NULL;

    if (!files_read(warehouse, &file, deadline, &metadata, err))
        return false;
    if (!text_equal_nocase(metadata_uuid(metadata), entry->uuid))
        return error_set(err, ERR_CORRUPT, "the metadata file %s now belongs to another %s",
                         file.location, kind_noun(file.kind));
    *ret = TAKE(metadata);
    return true;
}

bool files_glance(const struct warehouse *warehouse, const char *location, struct deadline deadline,
                  struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *uri;

    return (location_file(&scratch, location, &uri, err) &&
            objstore_glance(warehouse->files, uri, deadline, err)) ||
           explain(location, err);
}

bool files_check_size(const struct warehouse *warehouse, const struct metadata *metadata,
                      struct error *err)
{
    size_t bytes = metadata_text(metadata)->len;
    size_t needed = TEXT_COPIES * bytes + metadata_parse_cost(metadata);
    size_t budget = warehouse->catalog->budget.limit;

    if (needed > budget)
        return error_set(
            err, ERR_TOO_LARGE,
            "loading the metadata would need %zu bytes of memory, and memory_budget is %zu", needed,
            budget);
    return check_file_size(warehouse, bytes, err);
}

bool files_write(const struct warehouse *warehouse, const char *location,
                 const struct metadata *metadata, struct deadline deadline, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *uri;

    return location_file(&scratch, location, &uri, err) &&
           objstore_put(warehouse->files, uri, metadata_payload(metadata), deadline, err);
}

void files_discard(const struct warehouse *warehouse, const char *location,
                   struct deadline deadline)
{
    SCOPED_ARENA(scratch);
    const char *uri;
    struct error err;

    if (!location_file(&scratch, location, &uri, &err) ||
        !objstore_remove(warehouse->files, &(struct strings){ &uri, 1 }, deadline, &err))
        log_warning("an unused file stays behind, %s: %s", location, err.message);
}
