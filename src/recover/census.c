#include "census.h"

#include "bergd/base/idmap.h"
#include "bergd/base/location.h"
#include "bergd/catalog/files.h"
#include "bergd/iceberg/manifest.h"

#define MAX_FINDINGS 20
#define FILE_TIMEOUT_MS MINUTE_MS
#define LISTING_TIMEOUT_MS DAY_MS
#define BUSY_PAUSE_MS 200

/* Enough for a store's whole refusal. */
#define PEEK_BYTES 65536

/* Some stores leave files out of a listing. One that has been right this often is believed. */
#define MAX_CONFIRMED 100

const char *const flaw_names[FLAW_COUNT] = { "missing", "damaged", "unchecked" };

struct search {
    const struct warehouse *warehouse;
    struct arena *arena;
    struct pulse pulse;
    struct held_claims claims;
    struct idmap listed; /* both by the hash of a name */
    struct idmap seen;
    bool failed; /* so an error is not the fault of the manifest being read */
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

static bool give_up(struct search *search)
{
    search->failed = true;
    return false;
}

/* Notes a file that could not be read, unless the fault is the store's or ours. */
static bool note_error(struct search *search, const char *path, const char *role, struct error *err)
{
    if (search->failed || err->code == ERR_UNAVAILABLE || err->code == ERR_BUSY)
        return give_up(search);
    if (err->code == ERR_NO_FILE)
        return note(search, FLAW_MISSING, path, role);
    bool unreadable = err->code == ERR_CORRUPT || err->code == ERR_TOO_LARGE;

    return note(search, unreadable ? FLAW_DAMAGED : FLAW_UNCHECKED, path, err->message);
}

static bool beat(struct search *search, struct error *err)
{
    return !search->pulse.beat || search->pulse.beat(search->pulse.context, err) || give_up(search);
}

static bool add_listed(void *context, const struct strings *uris, struct error *err)
{
    struct search *search = context;

    for (size_t i = 0; i < uris->count; i++)
        idmap_put(&search->listed, (int64_t)text_hash(uris->items[i]), 0);
    return beat(search, err);
}

static size_t count_claims_on(const struct search *search, const char *uri)
{
    size_t count = 0;

    for (size_t i = 0; i < search->claims.count; i++)
        count += location_within(uri, search->claims.items[i].claim.prefix);
    return count;
}

/* A prefix that cannot be listed has its files looked at one by one. */
static bool list_claims(struct search *search, struct error *err)
{
    for (size_t i = 0; i < search->claims.count; i++) {
        const char *prefix = search->claims.items[i].claim.prefix;

        if (count_claims_on(search, prefix) == 1 &&
            !objstore_list(search->warehouse->files, prefix, deadline_in(LISTING_TIMEOUT_MS),
                           add_listed, search, err) &&
            err->code != ERR_INVALID)
            return false;
    }
    return true;
}

/*
 * The file to look for, or NULL if it has been dealt with. Engines escape partition values in
 * their folders' names, so this takes more than location_file() does.
 */
static const char *admit(struct search *search, struct arena *arena, const char *path)
{
    const char *uri = location_approximate(arena, path);

    if (!idmap_put(&search->seen, (int64_t)text_hash(path), 0))
        return NULL;
    search->census->files++;
    if (!uri || !text_ends_with(path, strstr(uri, "//") + 2))
        note(search, FLAW_UNCHECKED, path, "it has no canonical form");
    else if (count_claims_on(search, uri) == 0)
        note(search, FLAW_UNCHECKED, path, "it is outside the table's own locations");
    else
        return uri;
    return NULL;
}

static bool look_for(struct search *search, const char *path, const char *role, struct error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_BUF(start);
    const char *uri = admit(search, &scratch, path);

    if (!uri || idmap_get(&search->listed, (int64_t)text_hash(uri), NULL))
        return true;
    if (search->census->flawed[FLAW_MISSING] >= MAX_CONFIRMED)
        return note(search, FLAW_MISSING, path, role);
    return beat(search, err) && (objstore_get(search->warehouse->files, uri, PEEK_BYTES,
                                              deadline_in(FILE_TIMEOUT_MS), &start, err) ||
                                 err->code == ERR_TOO_LARGE || note_error(search, path, role, err));
}

/* Requests come first, so this waits for memory. */
static bool should_wait(struct deadline deadline, const struct error *err)
{
    return err->code == ERR_BUSY && deadline_pause(deadline, BUSY_PAUSE_MS);
}

static bool fetch(struct search *search, const char *uri, struct lease *lease, struct buf *bytes,
                  struct error *err)
{
    struct deadline deadline = deadline_in(FILE_TIMEOUT_MS);

    while (beat(search, err)) {
        if (files_fetch(search->warehouse, uri, 0, lease, deadline, bytes, err))
            return true;
        buf_free(bytes);
        lease_release(lease);
        if (!should_wait(deadline, err))
            break;
    }
    return false;
}

static bool visit_file(void *search, enum file_status status, const char *path, struct error *err)
{
    return status == FILE_DELETED || look_for(search, path, "a data or delete file", err);
}

static bool visit_manifest(void *context, const struct manifest_ref *manifest, struct error *err)
{
    struct search *search = context;
    SCOPED_ARENA(scratch);
    SCOPED_LEASE(lease, &search->warehouse->catalog->budget);
    SCOPED_BUF(bytes);
    const char *uri = admit(search, &scratch, manifest->path);

    return !uri ||
           (fetch(search, uri, &lease, &bytes, err) &&
            manifest_read(buf_slice(&bytes), manifest, visit_file, search, err)) ||
           note_error(search, manifest->path, "a manifest", err);
}

static bool visit_list(struct search *search, const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_LEASE(lease, &search->warehouse->catalog->budget);
    SCOPED_BUF(bytes);
    const char *uri = admit(search, &scratch, path);

    return !uri ||
           (fetch(search, uri, &lease, &bytes, err) &&
            manifest_list_read(buf_slice(&bytes), visit_manifest, search, err)) ||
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
    SCOPED(search_free)
    struct search search = {
        .warehouse = warehouse, .arena = arena, .pulse = pulse, .census = ret
    };
    SCOPED_METADATA *metadata = NULL;
    struct deadline deadline = deadline_in(FILE_TIMEOUT_MS);
    struct entry version = *entry;

    *ret = (struct census){ .files = 1 };
    version.metadata_location = file;
    while (!files_read_current(warehouse, &version, deadline, &metadata, err)) {
        if (!should_wait(deadline, err))
            return note_error(&search, file, "the metadata file", err);
    }
    /* Listed after the metadata was read, so that no file of it can be newer than the listing. */
    return entry->kind == KIND_VIEW ||
           (store_claims_of(warehouse->catalog->store, arena, entry, &search.claims, err) &&
            list_claims(&search, err) && metadata_visit_paths(metadata, visit_path, &search, err));
}
