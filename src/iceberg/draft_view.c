/* What a view's draft needs once all its updates are applied. */
#include <sys/param.h>

#include "bergd/base/fields.h"
#include "draft.h"
#include "view.h"

#define DROP_DIALECT_PROPERTY "replace.drop-dialect.allowed"

/* Replacing a view from one engine must not take it from another by accident. */
static bool check_dialects_kept(const struct draft *draft, struct error *err)
{
    const struct metadata *base = draft->context->base;
    const json_t *properties = json_object_get(draft->head, "properties");
    json_auto_t *before = json_object();
    json_auto_t *after = json_object();
    const char *dialect;
    json_t *value;

    if (!view_check_current(draft->head, after, err))
        return false;
    if (!base || text_equal_nocase(member_text(properties, DROP_DIALECT_PROPERTY), "true"))
        return true;
    if (!view_version_dialects(view_current_version(base->head), before, err))
        return false;
    json_object_foreach (before, dialect, value) {
        if (!member_exists(after, dialect))
            return error_set(err, ERR_INVALID,
                             "Cannot replace view due to loss of view dialects: the new version "
                             "lacks %s; set " DROP_DIALECT_PROPERTY "=true to allow that",
                             dialect);
    }
    return true;
}

static void log_current_version(struct draft *draft)
{
    const json_t *current = view_current_version(draft->head);
    json_int_t id = member_int(current, "version-id");
    json_int_t time_ms = idmap_get(&draft->added_versions, id, NULL)
                             ? member_int(current, "timestamp-ms")
                             : draft->now_ms;

    json_array_append_new(json_object_get(draft->head, "version-log"),
                          json_pack("{s:I, s:I}", "timestamp-ms", time_ms, "version-id", id));
}

static int compare_ids(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;

    return (left > right) - (left < right);
}

/* A gap in the log would misstate what was current, so all before an unknown version goes too. */
static void tidy_version_log(struct draft *draft)
{
    const json_t *old_log = json_object_get(draft->head, "version-log");
    json_t *log = json_array();
    SCOPED_IDMAP(known);
    size_t i;
    json_t *entry;

    json_array_foreach (json_object_get(draft->head, "versions"), i, entry)
        idmap_put(&known, member_int(entry, "version-id"), i);
    json_array_foreach (old_log, i, entry) {
        if (idmap_get(&known, member_int(entry, "version-id"), NULL))
            json_array_append(log, entry);
        else
            json_array_clear(log);
    }
    json_object_set_new(draft->head, "version-log", log);
}

/* The lowest ids go first. The current version and those of this change always stay. */
static void expire_versions(struct draft *draft, size_t history_length)
{
    const json_t *versions = json_object_get(draft->head, "versions");
    size_t count = json_array_size(versions);
    int64_t current = member_int(draft->head, "current-version-id");
    size_t kept = MAX(history_length, draft->added_versions.count +
                                          !idmap_get(&draft->added_versions, current, NULL));
    SCOPED_IDMAP(expired);

    if (count <= kept)
        return;
    int64_t *ids = ARENA_NEW(&draft->arena, int64_t, count);

    for (size_t i = 0; i < count; i++)
        ids[i] = member_int(json_array_get(versions, i), "version-id");
    qsort(ids, count, sizeof(*ids), compare_ids);
    for (size_t i = 0; i < count && expired.count < count - kept; i++) {
        if (ids[i] != current)
            idmap_put(&expired, ids[i], i);
    }
    draft_remove_ids(draft, "versions", "version-id", &expired);
    tidy_version_log(draft);
}

bool draft_finish_view(struct draft *draft, struct error *err)
{
    size_t history_length;

    if (!view_history_length(draft->head, &history_length, err) || !check_dialects_kept(draft, err))
        return false;
    if (draft->switched_version)
        log_current_version(draft);
    expire_versions(draft, history_length);
    return true;
}
