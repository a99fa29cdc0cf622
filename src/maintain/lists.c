#include "lists.h"

#include <inttypes.h>

#include "bergd/base/number.h"

#define MAX_LIST_BYTES ((size_t)64 << 20)

struct collection {
    struct arena *arena;
    struct manifest_refs *refs;
    size_t bytes;
};

static bool open_file(const struct territory *territory, struct arena *arena, const char *path,
                      int64_t bytes, struct slice *ret, struct error *err)
{
    const char *uri;

    if (territory_admit(territory, arena, path, &uri, err) &&
        territory_fetch(territory, arena, uri, bytes, ret, err))
        return true;
    return err->code == ERR_NO_FILE && error_set(err, ERR_NO_FILE, "it is missing");
}

static bool collect(void *context, const struct manifest_ref *ref, struct error *err)
{
    struct collection *collection = context;

    collection->bytes += sizeof(*ref) + strlen(ref->path) + ref->summaries.len;
    if (collection->bytes > MAX_LIST_BYTES)
        return error_set(err, ERR_TOO_LARGE, "it takes over 64 MiB to hold");
    ARENA_PUSH(collection->arena, collection->refs->items, collection->refs->count,
               manifest_ref_copy(collection->arena, ref));
    return true;
}

bool list_open(const struct territory *territory, struct arena *arena, const char *path,
               struct manifest_refs *ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct slice bytes = { 0 };

    *ret = (struct manifest_refs){ 0 };
    return (open_file(territory, &scratch, path, NOT_STATED, &bytes, err) &&
            manifest_list_read(bytes, collect, &(struct collection){ arena, ret, 0 }, err)) ||
           error_prefix(err, "the manifest list %s", path);
}

bool list_check_whole(const struct metadata *table, const struct snapshot *snapshot,
                      const struct manifest_refs *refs, struct error *err)
{
    static const char *const nouns[] = {
        [TOTAL_DATA_FILES] = "data", [TOTAL_DELETE_FILES] = "delete"
    };
    int64_t found[ARRAY_LEN(nouns)] = { 0 };

    if (text_equal_nocase(metadata_property(table, TOTALS_PROPERTY), "false"))
        return true;
    for (size_t i = 0; i < refs->count; i++) {
        int64_t files = manifest_ref_live_files(&refs->items[i]);
        enum total total = refs->items[i].holds_deletes ? TOTAL_DELETE_FILES : TOTAL_DATA_FILES;

        found[total] = number_add(found[total], files == NOT_STATED ? INT64_MAX : files);
    }
    for (size_t total = 0; total < ARRAY_LEN(nouns); total++) {
        if (found[total] < snapshot->totals[total])
            return error_set(err, ERR_CORRUPT,
                             "the manifest list %s may be cut short: it has %" PRId64
                             " %s files, and its snapshot says %" PRId64
                             "; if the snapshot is wrong, set " TOTALS_PROPERTY "=false",
                             snapshot->manifest_list, found[total], nouns[total],
                             snapshot->totals[total]);
    }
    return true;
}

bool manifest_open(const struct territory *territory, struct arena *arena,
                   const struct manifest_ref *ref, struct slice *ret, struct error *err)
{
    return open_file(territory, arena, ref->path, ref->bytes, ret, err) || manifest_blame(ref, err);
}

bool manifest_blame(const struct manifest_ref *ref, struct error *err)
{
    return error_prefix(err, "the manifest %s", ref->path);
}
