/* Deletes old files that nothing names, in the prefixes that the table owns. */
#include <string.h>

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/store/expiries.h"
#include "clearing.h"
#include "ownership.h"

#define SAMPLE_SIZE 20

struct search {
    const struct ownership *ownership;
    int64_t before_ms;
    bool found_old;
    struct clearing *clearing;
    json_t *sample;
};

/* Hadoop keeps the sum of NAME in .NAME.crc, which shares its fate. */
static const char *subject_of(struct arena *arena, const char *uri)
{
    const char *name = basename(uri);
    int len = (int)strlen(name) - (int)strlen("..crc");

    if (*name != '.' || len <= 0 || !text_ends_with(name, ".crc"))
        return uri;
    return arena_printf(arena, "%.*s%.*s", (int)(name - uri), uri, len, name + 1);
}

/* As in _checkpoints/ or _delta_log/, which are other programs'. A partition's folder has a '='. */
static bool is_hidden(struct arena *arena, const struct ownership *ownership, const char *uri)
{
    for (size_t p = 0; p < ownership->prefixes.count; p++) {
        const char *rest = text_after(uri, ownership->prefixes.items[p]);
        struct strings segments = text_split(arena, rest ? rest : "", '/');

        for (size_t i = 0; i < segments.count; i++) {
            const char *segment = segments.items[i];

            if ((*segment == '.' || *segment == '_') && !strchr(segment, '='))
                return true;
        }
    }
    return false;
}

static bool is_old_file(const struct search *search, const struct objstore_page *page, size_t i)
{
    return page->modified_ms[i] < search->before_ms && !text_ends_with(page->uris.items[i], "/");
}

/* Through a link, the table may name a file by another path than the listing does. */
static bool check_no_link(const struct objstore_page *page, struct error *err)
{
    return !page->link ||
           error_set(err, ERR_FORBIDDEN,
                     "%s is a symbolic link, so bergd cannot tell which files are in use",
                     page->link);
}

static bool look_for_old(void *context, const struct objstore_page *page, struct error *err)
{
    struct search *search = context;

    for (size_t i = 0; i < page->uris.count; i++)
        search->found_old |= is_old_file(search, page, i);
    return check_no_link(page, err);
}

static bool erase_orphans(void *context, const struct objstore_page *page, struct error *err)
{
    SCOPED_ARENA(scratch);
    const struct search *search = context;

    if (!check_no_link(page, err))
        return false;
    for (size_t i = 0; i < page->uris.count; i++) {
        char *uri = arena_strdup(&scratch, page->uris.items[i]);
        const char *subject = subject_of(&scratch, uri);

        if (!is_old_file(search, page, i) || is_hidden(&scratch, search->ownership, subject) ||
            needs_contain(&search->clearing->needs, subject) ||
            needs_contain(&search->clearing->needs, uri))
            continue;
        if (!eraser_add(&search->clearing->eraser, TIER_LEAF, uri, err))
            return false;
        utf8_repair(uri);
        if (json_array_size(search->sample) < SAMPLE_SIZE)
            json_array_append_new(search->sample, json_string(uri));
    }
    return true;
}

/* The first listing vets all of the prefixes, and spares a young table the reading of manifests. */
static bool remove_orphans(const struct step *step, int64_t now_ms, struct error *err)
{
    SCOPED_CLEARING(clearing);
    struct ownership ownership;
    struct search search = { &ownership, now_ms - step->order->orphan_age_ms, false, &clearing,
                             json_keep(step->arena, json_array()) };
    struct expired_files expired;

    step_progress(step, "looking for orphans");
    if (!ownership_find(&step->territory, step->arena, &step->entry, &ownership, err) ||
        !ownership_list(&ownership, look_for_old, &search, err))
        return false;
    if (ownership.prefixes.count == 0 && !step_is_scheduled(step))
        member_set_text(step->counts, "note",
                        "bergd does not own the table's location, which held files before it; see "
                        "bergd adopt");
    if (!search.found_old)
        return true;
    bool done = store_list_expired(step->warehouse->catalog->store, step->arena, step->entry.id,
                                   &expired, err) &&
                clearing_begin(&clearing, step, &expired, err) &&
                ownership_list(&ownership, erase_orphans, &search, err) &&
                clearing_finish(&clearing, err);

    if (clearing.eraser.erased > 0)
        json_object_set(step->counts, "sample", search.sample);
    return done;
}

/* A writer that fails leaves files but no commit, so even a table that never changes is due. */
bool step_remove_orphans(struct step *step, struct error *err)
{
    int64_t interval_ms = step->warehouse->config->orphan_age_ms;
    int64_t now_ms = clock_now_ms();

    if (!step_is_scheduled(step) || member_int(step->memo, "last-ms") + interval_ms <= now_ms) {
        if (!remove_orphans(step, now_ms, err))
            return false;
        member_set_int(step->memo, "last-ms", now_ms);
    }
    step->next_ms = member_int(step->memo, "last-ms") + interval_ms;
    return true;
}
