#include "descent.h"

#include "bergd/base/location.h"
#include "bergd/catalog/files.h"

#define FILE_TIMEOUT_MS MINUTE_MS
#define LISTING_TIMEOUT_MS HOUR_MS

struct version {
    const char *file;   /* canonical, as is the next */
    const char *parent; /* NULL for a view, which keeps no log */
    long number;
    bool descends;
};

struct search {
    const struct warehouse *warehouse;
    struct arena *arena;
    const struct entry *entry;
    struct version *versions; /* the pointer's first */
    size_t count;
    struct descent *descent;
};

/* Notes what cannot be read, and fails only if the store does. */
static bool note_trouble(const struct search *search, const struct error *err)
{
    if (!search->descent->trouble)
        search->descent->trouble = arena_strdup(search->arena, err->message);
    return err->code != ERR_UNAVAILABLE;
}

static bool add_version(struct search *search, const char *file, struct error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_METADATA *metadata = NULL;
    struct version version = { .file = arena_strdup(search->arena, file),
                               .number = metadata_file_number(file) };

    if (!files_read(search->warehouse, &(struct metadata_file){ search->entry->kind, file, 0 },
                    deadline_in(FILE_TIMEOUT_MS), &metadata, err))
        return err->code == ERR_NO_FILE || note_trouble(search, err);
    struct strings earlier = metadata_earlier_files(metadata, &scratch);

    if (earlier.count > 0)
        version.parent = location_approximate(search->arena, earlier.items[earlier.count - 1]);
    if (text_equal_nocase(metadata_uuid(metadata), search->entry->uuid))
        ARENA_PUSH(search->arena, search->versions, search->count, version);
    return true;
}

static bool visit_page(void *context, const struct strings *uris, struct error *err)
{
    struct search *search = context;

    for (size_t i = 0; i < uris->count; i++) {
        if (metadata_is_file_name(uris->items[i]) &&
            metadata_file_number(uris->items[i]) > search->versions->number &&
            !add_version(search, uris->items[i], err))
            return false;
    }
    return true;
}

/* A file that is gone still tells the folder where those after it went. */
static bool find_next_file(const struct search *search, const char **ret, struct error *err)
{
    const struct entry *entry = search->entry;
    SCOPED_METADATA *metadata = NULL;

    *ret = entry->metadata_location;
    if (!files_read_current(search->warehouse, entry, deadline_in(FILE_TIMEOUT_MS), &metadata, err))
        return note_trouble(search, err);
    *ret = metadata_new_file(metadata, search->arena, entry->metadata_location);
    return true;
}

static bool read_folder_of(struct search *search, const char *file, struct error *err)
{
    char *folder = location_approximate(search->arena, file);
    struct held_claims claims;

    if (!folder)
        return true;
    strrchr(folder, '/')[1] = '\0';
    if (!store_claims_of(search->warehouse->catalog->store, search->arena, search->entry, &claims,
                         err))
        return false;
    for (size_t i = 0; i < claims.count; i++) {
        if (location_within(folder, claims.items[i].claim.prefix))
            return objstore_list(search->warehouse->files, folder, deadline_in(LISTING_TIMEOUT_MS),
                                 visit_page, search, err) ||
                   note_trouble(search, err);
    }
    return true;
}

static int oldest_first(const void *left, const void *right)
{
    const struct version *a = left;
    const struct version *b = right;

    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : strcmp(a->file, b->file);
}

static bool is_child(const struct search *search, const struct version *child,
                     const struct version *parent)
{
    return child->number == parent->number + 1 &&
           (search->entry->kind == KIND_VIEW || text_equal(child->parent, parent->file));
}

static void trace(const struct search *search)
{
    struct version *versions = search->versions;
    struct descent *descent = search->descent;
    const struct version *last = versions;
    bool forked = false;

    qsort(versions, search->count, sizeof(*versions), oldest_first);
    for (size_t i = 1; i < search->count; i++) {
        struct version *version = &versions[i];

        for (size_t j = i; j-- > 0 && versions[j].number >= version->number - 1;)
            version->descends |= versions[j].descends && is_child(search, version, &versions[j]);
        if (!version->descends)
            continue;
        strings_add(search->arena, &descent->files, version->file);
        if (!forked && version->number == last->number) {
            forked = true;
            descent->line.count--;
        }
        if (!forked)
            strings_add(search->arena, &descent->line, version->file);
        last = version;
    }
    /* With delete-after-commit, the files between an old pointer and the newest may be gone. */
    if (descent->trouble && last == versions && search->count > 1)
        descent->trouble = arena_printf(search->arena, "%s; the newest file with its UUID is %s",
                                        descent->trouble, versions[search->count - 1].file);
}

bool descent_find(const struct warehouse *warehouse, struct arena *arena, const struct entry *entry,
                  struct descent *ret, struct error *err)
{
    struct search search = { warehouse, arena, entry, NULL, 0, ret };
    struct version pointer = { .file = location_approximate(arena, entry->metadata_location),
                               .number = metadata_file_number(entry->metadata_location),
                               .descends = true };
    const char *next_file;

    *ret = (struct descent){ 0 };
    ARENA_PUSH(arena, search.versions, search.count, pointer);
    if (!find_next_file(&search, &next_file, err) || !read_folder_of(&search, next_file, err))
        return false;
    trace(&search);
    return true;
}
