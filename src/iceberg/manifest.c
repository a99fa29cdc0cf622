#include "bergd/iceberg/manifest.h"

#include <inttypes.h>

#include "bergd/avro/reader.h"
#include "bergd/base/text.h"

enum {
    LIST_PATH,
    LIST_LENGTH,
    LIST_COUNTS, /* one for each status */
};

static const struct avro_column list_columns[] = {
    [LIST_PATH] = { AVRO_TOP, 500 },
    [LIST_LENGTH] = { AVRO_TOP, 501 },
    [LIST_COUNTS + FILE_ADDED] = { AVRO_TOP, 504 },
    [LIST_COUNTS + FILE_EXISTING] = { AVRO_TOP, 505 },
    [LIST_COUNTS + FILE_DELETED] = { AVRO_TOP, 506 },
};

enum {
    ENTRY_STATUS,
    ENTRY_PATH,
};

static const struct avro_column entry_columns[] = {
    [ENTRY_STATUS] = { AVRO_TOP, 0 },
    [ENTRY_PATH] = { 2, 100 },
};

struct list_reading {
    manifest_visitor *visit;
    void *context;
};

struct entry_reading {
    file_visitor *visit;
    void *context;
    int64_t files[FILE_STATUS_COUNT];
};

struct manifest_ref manifest_ref_bare(const char *path)
{
    return (struct manifest_ref){ path, NOT_STATED, { NOT_STATED, NOT_STATED, NOT_STATED } };
}

static bool read_path(struct arena *arena, const struct avro_value *value, const char **ret,
                      struct error *err)
{
    if (value->kind != AVRO_BYTES)
        return error_set(err, ERR_CORRUPT, "an entry has no path");
    *ret = arena_strndup(arena, value->bytes.data, value->bytes.len);
    return (strlen(*ret) == value->bytes.len && utf8_valid(*ret)) ||
           error_set(err, ERR_CORRUPT, "an entry's path is not text");
}

static int64_t number_of(const struct avro_value *value)
{
    return value->kind == AVRO_NUMBER ? value->number : NOT_STATED;
}

static bool visit_ref(void *context, const struct avro_value *values, struct error *err)
{
    SCOPED_ARENA(scratch);
    const struct list_reading *reading = context;
    struct manifest_ref ref = { .bytes = number_of(&values[LIST_LENGTH]) };

    for (int status = 0; status < FILE_STATUS_COUNT; status++)
        ref.files[status] = number_of(&values[LIST_COUNTS + status]);
    if (!read_path(&scratch, &values[LIST_PATH], &ref.path, err))
        return false;
    return ref.bytes >= 0 ? reading->visit(reading->context, &ref, err)
                          : error_set(err, ERR_CORRUPT, "an entry has no length");
}

bool manifest_list_read(struct slice file, manifest_visitor *visit, void *context,
                        struct error *err)
{
    struct list_reading reading = { visit, context };

    return avro_read(file,
                     &(struct avro_query){ list_columns, ARRAY_LEN(list_columns), visit_ref,
                                           &reading },
                     err);
}

static bool visit_entry(void *context, const struct avro_value *values, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct entry_reading *reading = context;
    int64_t status = number_of(&values[ENTRY_STATUS]);
    const char *path = NULL;

    if (status < 0 || status >= FILE_STATUS_COUNT)
        return error_set(err, ERR_CORRUPT, "an entry has no status that bergd knows");
    reading->files[status]++;
    return read_path(&scratch, &values[ENTRY_PATH], &path, err) &&
           reading->visit(reading->context, (enum file_status)status, path, err);
}

static bool check_number(int64_t found, int64_t stated, const char *unit, struct error *err)
{
    return stated == NOT_STATED || found == stated ||
           error_set(err, ERR_CORRUPT, "it has %" PRId64 " %s, and its list says %" PRId64, found,
                     unit, stated);
}

bool manifest_read(struct slice file, const struct manifest_ref *ref, file_visitor *visit,
                   void *context, struct error *err)
{
    static const char *const units[] = { "existing files", "added files", "deleted files" };
    struct entry_reading reading = { .visit = visit, .context = context };
    struct avro_query query = { entry_columns, ARRAY_LEN(entry_columns), visit_entry, &reading };

    if (!check_number((int64_t)file.len, ref->bytes, "bytes", err) || !avro_read(file, &query, err))
        return false;
    for (int status = 0; status < FILE_STATUS_COUNT; status++) {
        if (!check_number(reading.files[status], ref->files[status], units[status], err))
            return false;
    }
    return true;
}
