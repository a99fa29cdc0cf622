#include "census.h"

#include "bergd/base/idmap.h"
#include "bergd/iceberg/manifest.h"

#define MAX_FINDINGS 20

/* Some stores leave files out of a listing. One that has been right this often is believed. */
#define MAX_CONFIRMED 100

const char *const flaw_names[FLAW_COUNT] = { "missing", "damaged", "unchecked" };

struct search {
    struct territory territory;
    struct arena *arena;
    struct idmap listed; /* both by the hash of a name */
    struct idmap seen;
    struct census *census;
};

static void search_free(struct search *search)
{
    idmap_free(&search->listed);
    idmap_free(&search->seen);
}

static bool note(struct search *search, enum flaw flaw, const char *path, const char *detail)
{
    struct census *census = search->census;

    if (census->flawed[flaw]++ < MAX_FINDINGS)
        ARENA_PUSH(search->arena, census->findings, census->finding_count,
                   ((struct finding){ flaw, arena_strdup(search->arena, path),
                                      arena_strdup(search->arena, detail) }));
    return true;
}

/* Notes a file that could not be read, unless the fault is the store's or ours. */
static bool note_error(struct search *search, const char *path, const char *role, struct error *err)
{
    if (err->code == ERR_UNAVAILABLE || err->code == ERR_BUSY)
        return false;
    if (err->code == ERR_NO_FILE)
        return note(search, FLAW_MISSING, path, role);
    bool unreadable = err->code == ERR_CORRUPT || err->code == ERR_TOO_LARGE;

    return note(search, unreadable ? FLAW_DAMAGED : FLAW_UNCHECKED, path, err->message);
}

static bool add_listed(void *context, const struct objstore_page *page, struct error *err)
{
    struct search *search = context;

    for (size_t i = 0; i < page->uris.count; i++)
        idmap_put(&search->listed, (int64_t)text_hash(page->uris.items[i]), 0);
    return pulse_beat(search->territory.pulse, err);
}

/* A prefix that cannot be listed has its files looked at one by one. */
static bool list_claims(struct search *search, struct error *err)
{
    const struct territory *territory = &search->territory;

    for (size_t i = 0; i < territory->claims.count; i++) {
        const char *prefix = territory->claims.items[i].claim.prefix;

        if (territory_claims_on(territory, prefix) == 1 &&
            !objstore_list(territory->warehouse->files, prefix, deadline_in(LISTING_TIMEOUT_MS),
                           add_listed, search, err) &&
            err->code != ERR_INVALID)
            return false;
    }
    return true;
}

/* The file to look for, or NULL if it has been dealt with. */
static const char *admit(struct search *search, struct arena *arena, const char *path)
{
    struct error refusal;
    const char *uri;

    if (!idmap_put(&search->seen, (int64_t)text_hash(path), 0))
        return NULL;
    search->census->files++;
    if (territory_admit(&search->territory, arena, path, &uri, &refusal))
        return uri;
    note(search, FLAW_UNCHECKED, path, refusal.message);
    return NULL;
}

static bool look_for(struct search *search, const char *path, const char *role, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *uri = admit(search, &scratch, path);

    if (!uri || idmap_get(&search->listed, (int64_t)text_hash(uri), NULL))
        return true;
    if (search->census->flawed[FLAW_MISSING] >= MAX_CONFIRMED)
        return note(search, FLAW_MISSING, path, role);
    return territory_look_for(&search->territory, uri, err) || note_error(search, path, role, err);
}

static bool visit_file(void *search, enum file_status status, const char *path, struct error *err)
{
    return status == FILE_DELETED || look_for(search, path, "a data or delete file", err);
}

static bool visit_manifest(void *context, const struct manifest_ref *manifest, struct error *err)
{
    struct search *search = context;
    SCOPED_ARENA(scratch);
    const char *uri = admit(search, &scratch, manifest->path);
    struct slice bytes;

    return !uri ||
           (territory_fetch(&search->territory, &scratch, uri, manifest->bytes, &bytes, err) &&
            manifest_read(bytes, manifest, visit_file, search, err)) ||
           note_error(search, manifest->path, "a manifest", err);
}

static bool visit_list(struct search *search, const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *uri = admit(search, &scratch, path);
    struct slice bytes;

    return !uri ||
           (territory_fetch(&search->territory, &scratch, uri, NOT_STATED, &bytes, err) &&
            manifest_list_read(bytes, visit_manifest, search, err)) ||
           note_error(search, path, "a manifest list", err);
}

static bool visit_path(void *search, enum path_role role, const char *path, struct error *err)
{
    struct manifest_ref bare = manifest_ref_bare(path);

    if (role == PATH_MANIFEST_LIST)
        return visit_list(search, path, err);
    if (role == PATH_MANIFEST)
        return visit_manifest(search, &bare, err);
    return look_for(search, path,
                    role == PATH_STATISTICS ? "a statistics file" : "an earlier metadata file",
                    err);
}

bool census_take(const struct warehouse *warehouse, struct arena *arena, const struct entry *entry,
                 const char *file, struct pulse pulse, struct census *ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED(search_free) struct search search = { .arena = arena, .census = ret };
    const struct metadata *metadata;
    struct entry version = *entry;

    *ret = (struct census){ .files = 1 };
    version.metadata_location = file;
    if (!territory_open(warehouse, &scratch, entry, pulse, &search.territory, err))
        return false;
    if (!territory_read_metadata(&search.territory, &scratch, &version, &metadata, err))
        return note_error(&search, file, "the metadata file", err);
    /* Listed after the metadata was read, so that no file of it can be newer than the listing. */
    return entry->kind == KIND_VIEW ||
           (list_claims(&search, err) && metadata_visit_paths(metadata, visit_path, &search, err));
}
