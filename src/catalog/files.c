#include "bergd/catalog/files.h"

#include "bergd/base/gzip.h"
#include "bergd/base/location.h"
#include "bergd/base/log.h"

/* Iceberg's own tests match the first message. */
static bool explain(const char *location, struct error *err)
{
    if (err->code == ERR_NO_FILE)
        return error_set(err, ERR_NO_FILE, "Failed to open input stream for file: %s", location);
    if (err->code == ERR_INVALID || err->code == ERR_CORRUPT)
        return error_wrap(err, ERR_CORRUPT, "cannot read the metadata file %s", location);
    return false;
}

static bool check_file_size(const struct warehouse *warehouse, size_t bytes, struct error *err)
{
    size_t max = (size_t)warehouse->settings->server.limits.metadata_bytes;

    return bytes <= max ||
           error_set(err, ERR_TOO_LARGE,
                     "the table's metadata takes %zu bytes, and max_metadata_size is %zu", bytes,
                     max);
}

static bool fetch_text(const struct warehouse *warehouse, const char *location,
                       struct deadline deadline, struct buf *text, struct error *err)
{
    SCOPED_ARENA(scratch);
    size_t max = (size_t)warehouse->settings->server.limits.metadata_bytes;
    const char *uri;

    if (!location_file(&scratch, location, &uri, err) ||
        !objstore_get(warehouse->files, uri, max, deadline, text, err))
        return false;
    if (!gzip_detect(buf_slice(text)))
        return true;
    size_t len = text->len;
    struct slice packed = { buf_finish(text, &scratch), len };

    return gzip_unpack(packed, max, text, err);
}

bool files_read(const struct warehouse *warehouse, const char *location, size_t expected_bytes,
                struct deadline deadline, struct metadata **ret, struct error *err)
{
    SCOPED_LEASE(lease, &warehouse->catalog->budget);
    SCOPED_BUF(text);

    /* The text is in memory twice: as the file, and as the table's history. */
    if (!check_file_size(warehouse, expected_bytes, err) ||
        !lease_grow(&lease, 2 * expected_bytes, err))
        return false;
    if (!fetch_text(warehouse, location, deadline, &text, err) ||
        !metadata_parse(buf_slice(&text), &lease, ret, err))
        return explain(location, err);
    return true;
}

bool files_glance(const struct warehouse *warehouse, const char *location, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *uri;

    return (location_file(&scratch, location, &uri, err) &&
            objstore_glance(warehouse->files, uri, err)) ||
           explain(location, err);
}

bool files_check_size(const struct warehouse *warehouse, const struct metadata *metadata,
                      struct error *err)
{
    size_t bytes = metadata_text(metadata)->len;
    size_t needed = 2 * bytes + metadata_parse_cost(metadata);
    size_t budget = warehouse->catalog->budget.limit;

    if (needed > budget)
        return error_set(
            err, ERR_TOO_LARGE,
            "loading the table's metadata would need %zu bytes of memory, and memory_budget is %zu",
            needed, budget);
    return check_file_size(warehouse, bytes, err);
}

bool files_write(const struct warehouse *warehouse, const char *location,
                 const struct metadata *metadata, struct deadline deadline, struct error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_BUF(packed);
    const char *uri;

    if (!location_file(&scratch, location, &uri, err))
        return false;
    if (!metadata_wants_gzip(metadata))
        return objstore_put(warehouse->files, uri, metadata_text(metadata), deadline, err);
    gzip_pack(metadata_text(metadata), &packed);
    return objstore_put(warehouse->files, uri, ROPE_OF(buf_slice(&packed)), deadline, err);
}

void files_discard(const struct warehouse *warehouse, const char *location,
                   struct deadline deadline)
{
    SCOPED_ARENA(scratch);
    struct error err;
    const char *uri;

    if (!location_file(&scratch, location, &uri, &err) ||
        !objstore_remove(warehouse->files, &(struct strings){ &uri, 1 }, deadline, &err))
        log_warning("the unused file %s stays behind: %s", location, err.message);
}
