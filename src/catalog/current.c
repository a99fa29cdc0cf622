#include "current.h"

#include "bergd/catalog/files.h"
#include "cache.h"

struct miss {
    const struct call *call;
    const struct entry *entry;
};

static bool read_missed(void *context, struct metadata **ret, struct error *err)
{
    const struct miss *miss = context;
    const struct entry *entry = miss->entry;
    SCOPED_METADATA *metadata = NULL;

    if (!files_read(miss->call->warehouse, entry->metadata_location, (size_t)entry->metadata_bytes,
                    miss->call->deadline, &metadata, err))
        return false;
    if (!text_equal_nocase(metadata_uuid(metadata), entry->uuid))
        return error_set(err, ERR_CORRUPT, "the metadata file %s now belongs to another table",
                         entry->metadata_location);
    *ret = TAKE(metadata);
    return true;
}

bool current_metadata(const struct call *call, const struct entry *entry,
                      const struct metadata **ret, struct error *err)
{
    struct cache_key key = { entry->id, entry->version };
    struct metadata *metadata;

    if (!files_glance(call->warehouse, entry->metadata_location, err) ||
        !cache_get(call->warehouse->catalog->cache, key, read_missed, &(struct miss){ call, entry },
                   call->deadline, &metadata, err))
        return false;
    *ret = metadata_keep(call->arena, metadata);
    return true;
}
