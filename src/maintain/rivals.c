/* By their times, since other catalogs number their files in other ways, and logs are short. */
#include "rivals.h"

#include <sys/param.h>

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/catalog/files.h"
#include "bergd/store/adoption.h"
#include "bergd/store/remains.h"
#include "doubt.h"

/* Between a writer's clock and the store's. */
#define CLOCK_SKEW_MS HOUR_MS

struct search {
    struct arena *arena;
    struct territory territory;
    const struct entry *entry;
    const char *folder; /* this and the rest are of the current version */
    int64_t updated_ms;
    int64_t since_ms; /* the earlier of that and the register */
    json_t *lineage;  /* a set: its file and those before it */
    json_t *pointed;  /* a set: all that the pointer has named, even if rolled back */
};

static void add_files(json_t *set, const struct strings *files)
{
    SCOPED_ARENA(scratch);

    for (size_t i = 0; i < files->count; i++)
        json_object_set_new(set, location_approximate(&scratch, files->items[i]), json_true());
}

static bool read_current(struct search *search, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct store *store = search->territory.warehouse->catalog->store;
    const struct metadata *metadata;
    struct entry entry;
    struct strings past;
    int64_t registered_ms;

    if (!store_find_entry_by_id(store, &scratch, search->entry->id, &entry, err) ||
        !store_past_locations(store, &scratch, &entry, &past, err) ||
        !store_registered_ms(store, entry.id, &registered_ms, err))
        return false;
    if (!territory_read_metadata(&search->territory, &scratch, &entry, &metadata, err))
        return doubt(err);
    struct strings files = metadata_earlier_files(metadata, &scratch);

    strings_add(&scratch, &files, entry.metadata_location);
    add_files(search->lineage, &files);
    add_files(search->pointed, &past);
    search->updated_ms = metadata_updated_ms(metadata);
    search->since_ms = registered_ms ? MIN(registered_ms, search->updated_ms) : search->updated_ms;
    return location_prefix(search->arena, metadata_folder(metadata, &scratch), &search->folder,
                           err) ||
           doubt(err);
}

/* Where both catalogs have committed, the other's version can be older than the current one. */
static bool may_be_rival(const struct search *search, const char *uri, int64_t time_ms)
{
    return !member_exists(search->lineage, uri) &&
           time_ms >= (member_exists(search->pointed, uri) ? search->updated_ms : search->since_ms);
}

static bool vet_file(struct search *search, const char *uri, struct error *err)
{
    SCOPED_METADATA *metadata = NULL;

    if (!files_read(search->territory.warehouse, &(struct metadata_file){ KIND_TABLE, uri, 0 },
                    deadline_in(FILE_TIMEOUT_MS), &metadata, err))
        return err->code == ERR_NO_FILE || doubt(err);
    if (!text_equal_nocase(metadata_uuid(metadata), search->entry->uuid) ||
        !may_be_rival(search, uri, metadata_updated_ms(metadata)))
        return true;
    return read_current(search, err) &&
           (!may_be_rival(search, uri, metadata_updated_ms(metadata)) ||
            error_set(
                err, ERR_FORBIDDEN,
                "%s is a later version than bergd was given, perhaps by another catalog. Import "
                "again or register it, or let it be deleted with --force",
                uri));
}

static bool visit_page(void *context, const struct objstore_page *page, struct error *err)
{
    struct search *search = context;

    for (size_t i = 0; i < page->uris.count; i++) {
        const char *uri = page->uris.items[i];

        if (!pulse_beat(search->territory.pulse, err))
            return false;
        if (metadata_is_file_name(uri) &&
            may_be_rival(search, uri, page->modified_ms[i] + CLOCK_SKEW_MS) &&
            !vet_file(search, uri, err))
            return false;
    }
    return true;
}

bool rivals_check_none(const struct warehouse *warehouse, const struct entry *entry,
                       struct pulse pulse, struct error *err)
{
    SCOPED_ARENA(arena);
    struct search search = { &arena, .entry = entry, .lineage = json_keep(&arena, json_object()),
                             .pointed = json_keep(&arena, json_object()) };

    return territory_open(warehouse, &arena, entry, pulse, &search.territory, err) &&
           read_current(&search, err) &&
           (territory_claims_on(&search.territory, search.folder) == 0 ||
            objstore_list(warehouse->files, search.folder, deadline_in(LISTING_TIMEOUT_MS),
                          visit_page, &search, err));
}
