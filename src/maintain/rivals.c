/* By their times, since other catalogs number their files in other ways, and logs are short. */
#include "rivals.h"

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/catalog/files.h"
#include "doubt.h"

/* Between a writer's clock and the store's. */
#define CLOCK_SKEW_MS HOUR_MS

struct search {
    struct arena *arena;
    struct territory territory;
    const struct entry *entry;
    const char *folder; /* this and the rest are of the current version */
    int64_t updated_ms;
    json_t *lineage; /* a set: its file and those before it */
};

static bool read_current(struct search *search, struct error *err)
{
    SCOPED_ARENA(scratch);
    const struct metadata *metadata;
    struct entry entry;

    if (!store_find_entry_by_id(search->territory.warehouse->catalog->store, &scratch,
                                search->entry->id, &entry, err))
        return false;
    if (!territory_read_metadata(&search->territory, &scratch, &entry, &metadata, err))
        return doubt(err);
    struct strings files = metadata_earlier_files(metadata, &scratch);

    strings_add(&scratch, &files, entry.metadata_location);
    for (size_t i = 0; i < files.count; i++)
        json_object_set_new(search->lineage, location_approximate(&scratch, files.items[i]),
                            json_true());
    search->updated_ms = metadata_updated_ms(metadata);
    return location_prefix(search->arena, metadata_folder(metadata, &scratch), &search->folder,
                           err) ||
           doubt(err);
}

static bool may_be_later(const struct search *search, const char *uri, int64_t time_ms)
{
    return time_ms >= search->updated_ms && !member_exists(search->lineage, uri);
}

static bool vet_file(struct search *search, const char *uri, struct error *err)
{
    SCOPED_METADATA *metadata = NULL;

    if (!files_read(search->territory.warehouse, &(struct metadata_file){ KIND_TABLE, uri, 0 },
                    deadline_in(FILE_TIMEOUT_MS), &metadata, err))
        return err->code == ERR_NO_FILE || doubt(err);
    if (!text_equal_nocase(metadata_uuid(metadata), search->entry->uuid) ||
        !may_be_later(search, uri, metadata_updated_ms(metadata)))
        return true;
    return read_current(search, err) &&
           (!may_be_later(search, uri, metadata_updated_ms(metadata)) ||
            error_set(err, ERR_FORBIDDEN,
                      "%s is a later version, perhaps by another catalog. Import again or register "
                      "it, or let it be deleted with --force",
                      uri));
}

static bool visit_page(void *context, const struct objstore_page *page, struct error *err)
{
    struct search *search = context;

    for (size_t i = 0; i < page->uris.count; i++) {
        const char *uri = page->uris.items[i];

        if (!pulse_beat(search->territory.pulse, err))
            return false;
        if (metadata_is_file_name(uri) && !member_exists(search->lineage, uri) &&
            page->modified_ms[i] >= search->updated_ms - CLOCK_SKEW_MS &&
            !vet_file(search, uri, err))
            return false;
    }
    return true;
}

bool rivals_check_none(const struct warehouse *warehouse, const struct entry *entry,
                       struct pulse pulse, struct error *err)
{
    SCOPED_ARENA(arena);
    struct search search = { &arena, .entry = entry, .lineage = json_keep(&arena, json_object()) };

    return territory_open(warehouse, &arena, entry, pulse, &search.territory, err) &&
           read_current(&search, err) &&
           (territory_claims_on(&search.territory, search.folder) == 0 ||
            objstore_list(warehouse->files, search.folder, deadline_in(LISTING_TIMEOUT_MS),
                          visit_page, &search, err));
}
