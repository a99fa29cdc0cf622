/*
 * Picks the metadata file with the highest number, and then looks for a reason to doubt it.
 *
 * It is current only if all of these hold:
 * 1. It names this folder as its own, so that later versions would be here too.
 * 2. No other file has its number.
 * 3. version-hint.text, if there is one, names it.
 * 4. It follows the last of Hadoop's files, if a catalog has taken over from those.
 * 5. Every other file is of the same table, and is no newer.
 */
#include "current_file.h"

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/iceberg/metadata.h"

#define HINT_NAME "version-hint.text"
#define MAX_HINT_BYTES 1024
#define STORE_TIMEOUT_MS (10 * MINUTE_MS)

/* A catalog can take over from Hadoop's layout, but not the other way round. */
enum naming {
    NAMING_UNNUMBERED,
    NAMING_HADOOP,  /* v7.metadata.json */
    NAMING_CATALOG, /* 00007-UUID.metadata.json */
};

struct version {
    const char *location;
    const char *name;
    enum naming naming;
    int64_t number;
    int64_t bytes;
};

struct folder {
    struct arena *arena;
    const struct file_source *source;
    const char *prefix;
    struct version *versions; /* the newest first, by their names */
    size_t count;
    bool has_hint;
    json_t *logged; /* the set of files in the logs of those that have been read */
};

static struct version version_of(struct arena *arena, const char *location, int64_t bytes)
{
    char *copy = arena_strdup(arena, location);
    const char *name = basename(copy);
    struct version version = { copy, name, NAMING_CATALOG, metadata_file_number(name), bytes };

    if (version.number >= 0)
        return version;
    const char *stem = arena_strndup(arena, name, strcspn(name, "."));
    bool is_hadoops = *stem == 'v' && text_to_int64(stem + 1, &version.number);

    version.naming = is_hadoops ? NAMING_HADOOP : NAMING_UNNUMBERED;
    return version;
}

static int compare_ranks(const struct version *a, const struct version *b)
{
    if (a->naming != b->naming)
        return a->naming > b->naming ? -1 : 1;
    return (a->number < b->number) - (a->number > b->number);
}

static int compare_versions(const void *left, const void *right)
{
    const struct version *a = left;
    const struct version *b = right;
    int order = compare_ranks(a, b);

    return order ? order : strcmp(a->name, b->name);
}

static bool note_page(void *context, const struct storage_page *page, struct error *err)
{
    struct folder *folder = context;

    for (size_t i = 0; i < page->uris.count; i++) {
        const char *name = text_after(page->uris.items[i], folder->prefix);

        /* A name that begins with a dot is a checksum, or a copying tool's. */
        if (!name || *name == '.' || strchr(name, '/'))
            continue;
        folder->has_hint |= text_equal(name, HINT_NAME);
        if (!metadata_is_file_name(name))
            continue;
        if (!utf8_valid(name))
            return error_set(err, ERR_INVALID, "the name of a metadata file is not UTF-8");
        ARENA_PUSH(folder->arena, folder->versions, folder->count,
                   version_of(folder->arena, page->uris.items[i], page->bytes[i]));
    }
    return true;
}

/* Reads the file as a table's or else as a view's, and notes its log. */
static bool read_version(const struct folder *folder, const struct version *version,
                         enum kind *ret_kind, struct metadata **ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_LEASE(lease, NULL);
    SCOPED_BUF(text);

    if (!fetch_file(folder->source, version->location, (size_t)version->bytes, &lease,
                    deadline_in(STORE_TIMEOUT_MS), &text, err))
        return error_prefix(err, "cannot read %s", version->name);
    if (metadata_parse(KIND_TABLE, buf_slice(&text), &lease, ret, err))
        *ret_kind = KIND_TABLE;
    else if (metadata_parse(KIND_VIEW, buf_slice(&text), &lease, ret, &(struct error){ 0 }))
        *ret_kind = KIND_VIEW;
    else
        return error_prefix(err, "cannot read %s", version->name);
    struct strings log = metadata_earlier_files(*ret, &scratch);

    for (size_t i = 0; i < log.count; i++) {
        const char *location = location_approximate(&scratch, log.items[i]);

        if (location)
            json_object_set_new(folder->logged, location, json_true());
    }
    return true;
}

static bool check_home(const struct folder *folder, const struct metadata *newest,
                       struct error *err)
{
    const char *home = metadata_folder(newest, folder->arena);

    return text_equal(location_approximate(folder->arena, home),
                      location_trim(folder->arena, folder->prefix)) ||
           error_set(err, ERR_AMBIGUOUS,
                     "%s says that its metadata is in %s, so this is a copy or it has moved",
                     folder->versions[0].name, home);
}

static bool check_tie(const struct folder *folder, struct error *err)
{
    const struct version *top = folder->versions;

    return folder->count == 1 || compare_ranks(&top[0], &top[1]) != 0 ||
           error_set(err, ERR_AMBIGUOUS, "%s and %s %s; register the right one", top[0].name,
                     top[1].name,
                     top->naming == NAMING_UNNUMBERED ? "have no number"
                                                      : "both have the highest number");
}

/* Hadoop writes a number there. Other tools write the file's name, whole or up to its first dot. */
static bool hint_names(const char *hint, const struct version *version)
{
    const char *rest = text_after(version->name, hint);
    int64_t number;

    if (text_to_int64(hint, &number))
        return version->naming != NAMING_UNNUMBERED && number == version->number;
    return rest && (*rest == '\0' || *rest == '.');
}

static bool check_hint(const struct folder *folder, struct error *err)
{
    struct arena *arena = folder->arena;
    SCOPED_BUF(text);

    if (!folder->has_hint)
        return true;
    if (!storage_get(folder->source->db, arena_printf(arena, "%s" HINT_NAME, folder->prefix),
                     MAX_HINT_BYTES, deadline_in(STORE_TIMEOUT_MS), &text, err))
        return error_prefix(err, "cannot read " HINT_NAME);
    const char *hint = text_one_line(arena, buf_slice(&text));

    if (!hint || !*hint || !utf8_valid(hint))
        return error_set(err, ERR_AMBIGUOUS,
                         HINT_NAME " names no version; mend it, or register the right file");
    return hint_names(hint, &folder->versions[0]) ||
           error_set(err, ERR_AMBIGUOUS,
                     HINT_NAME " says %s, but the newest file is %s; mend the hint, or register "
                               "the right file",
                     hint, folder->versions[0].name);
}

/* The two kinds of name count apart, so only the newest file's log can put them in order. */
static bool check_takeover(const struct folder *folder, struct error *err)
{
    for (size_t i = 0; i < folder->count; i++) {
        const struct version *last = &folder->versions[i];

        if (last->naming == NAMING_HADOOP)
            return i == 0 || member_exists(folder->logged, last->location) ||
                   error_set(err, ERR_AMBIGUOUS,
                             "%s is not known to follow %s; register the right one",
                             folder->versions[0].name, last->name);
    }
    return true;
}

static bool check_other(const struct folder *folder, const struct version *version,
                        const struct metadata *newest, enum kind kind, struct error *err)
{
    const char *top = folder->versions[0].name;
    SCOPED_METADATA *other = NULL;
    enum kind other_kind = kind;

    if (!read_version(folder, version, &other_kind, &other, err))
        return false;
    if (other_kind != kind || !text_equal_nocase(metadata_uuid(other), metadata_uuid(newest)))
        return error_set(err, ERR_AMBIGUOUS,
                         "%s and %s have different UUIDs, so two tables have used this folder; "
                         "register the right file",
                         top, version->name);
    return kind == KIND_VIEW || metadata_updated_ms(other) <= metadata_updated_ms(newest) ||
           error_set(err, ERR_AMBIGUOUS,
                     "%s has the highest number, but %s was written later; register the right one",
                     top, version->name);
}

/* A log vouches for the files in it, so about one in a hundred is read. */
static bool check_others(const struct folder *folder, const struct metadata *newest, enum kind kind,
                         struct error *err)
{
    for (size_t i = 1; i < folder->count; i++) {
        if (!member_exists(folder->logged, folder->versions[i].location) &&
            !check_other(folder, &folder->versions[i], newest, kind, err))
            return false;
    }
    return true;
}

bool current_file_find(struct arena *arena, const struct file_source *source, const char *prefix,
                       struct current_file *ret, struct error *err)
{
    struct folder folder = { .arena = arena,
                             .source = source,
                             .prefix = prefix,
                             .logged = json_keep(arena, json_object()) };
    SCOPED_METADATA *newest = NULL;
    enum kind kind = KIND_TABLE;

    if (!storage_list(source->db, prefix, deadline_in(STORE_TIMEOUT_MS), note_page, &folder, err))
        return false;
    if (folder.count == 0)
        return error_set(err, ERR_NO_TABLE, "%s has no metadata file", prefix);
    qsort(folder.versions, folder.count, sizeof(*folder.versions), compare_versions);
    if (!read_version(&folder, &folder.versions[0], &kind, &newest, err) ||
        !check_home(&folder, newest, err))
        return false;
    *ret = (struct current_file){ kind, text_lower(arena, metadata_uuid(newest)),
                                  folder.versions[0].location };
    return check_tie(&folder, err) && check_hint(&folder, err) && check_takeover(&folder, err) &&
           check_others(&folder, newest, kind, err);
}
