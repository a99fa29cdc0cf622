#include "ownership.h"

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/catalog/files.h"
#include "bergd/store/remains.h"
#include "doubt.h"

struct pass {
    const struct ownership *ownership;
    const char *prefix;
    objstore_visitor *visit;
    void *context;
};

static bool find_prefixes(struct ownership *ownership, struct arena *arena, struct error *err)
{
    const struct territory *territory = ownership->territory;

    for (size_t i = 0; i < territory->claims.count; i++) {
        const struct claim *claim = &territory->claims.items[i].claim;
        bool alone = true;
        struct held_claims near;

        if (!store_claims_near(territory->warehouse->catalog->store, arena, claim->prefix, &near,
                               err))
            return false;
        for (size_t j = 0; j < near.count; j++)
            alone &= near.items[j].holder.id == ownership->entry->id ||
                     !location_overlap(near.items[j].claim.prefix, claim->prefix);
        if (claim->owned && alone)
            strings_add(arena, &ownership->prefixes, claim->prefix);
    }
    return true;
}

bool ownership_find(const struct territory *territory, struct arena *arena,
                    const struct entry *entry, struct ownership *ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct strings past;

    *ret = (struct ownership){ territory, entry, .own_files = json_keep(arena, json_object()) };
    if (!find_prefixes(ret, arena, err) ||
        !store_past_locations(territory->warehouse->catalog->store, &scratch, entry, &past, err))
        return false;
    for (size_t i = 0; i < past.count; i++) {
        const char *uri;

        if (!location_file(&scratch, past.items[i], &uri, err))
            return doubt(err);
        json_object_set_new(ret->own_files, uri, json_true());
    }
    return true;
}

bool ownership_covers(const struct ownership *ownership, const char *uri)
{
    for (size_t i = 0; i < ownership->prefixes.count; i++) {
        if (location_within(uri, ownership->prefixes.items[i]))
            return true;
    }
    return false;
}

static bool vet_file(const struct pass *pass, const char *uri, struct error *err)
{
    const struct ownership *ownership = pass->ownership;
    SCOPED_METADATA *metadata = NULL;

    if (!location_path_is_plain(text_after(uri, pass->prefix)))
        return error_set(err, ERR_FORBIDDEN, "the key %s has no canonical form", uri);
    if (!metadata_is_file_name(uri) || member_exists(ownership->own_files, uri))
        return true;
    if (!files_read(ownership->territory->warehouse, &(struct metadata_file){ KIND_TABLE, uri, 0 },
                    deadline_in(FILE_TIMEOUT_MS), &metadata, err))
        return err->code == ERR_NO_FILE;
    return text_equal_nocase(metadata_uuid(metadata), ownership->entry->uuid) ||
           error_set(err, ERR_FORBIDDEN, "%s is metadata of another table", uri);
}

static bool visit_page(void *context, const struct objstore_page *page, struct error *err)
{
    const struct pass *pass = context;

    for (size_t i = 0; i < page->uris.count; i++) {
        if (!pulse_beat(pass->ownership->territory->pulse, err) ||
            !vet_file(pass, page->uris.items[i], err))
            return false;
    }
    return !pass->visit || pass->visit(pass->context, page, err);
}

bool ownership_list(const struct ownership *ownership, objstore_visitor *visit, void *context,
                    struct error *err)
{
    for (size_t i = 0; i < ownership->prefixes.count; i++) {
        struct pass pass = { ownership, ownership->prefixes.items[i], visit, context };

        if (!objstore_list(ownership->territory->warehouse->files, pass.prefix,
                           deadline_in(LISTING_TIMEOUT_MS), visit_page, &pass, err))
            return doubt(err);
    }
    return true;
}
