#include "draft.h"

#include <sys/param.h>

#include "bergd/base/fields.h"
#include "head.h"
#include "properties.h"
#include "snapshot.h"

struct draft draft_begin(const struct change_context *context, int64_t new_format_version)
{
    static const struct history none = { 0 };
    const struct metadata *base = context->base;
    struct draft draft = {
        .context = context,
        .head = base ? head_copy(base->head)
                     : head_new(new_format_version, context->default_location),
        .snapshots = history_edit_begin(base ? &base->snapshots : &none),
        .snapshot_log = history_edit_begin(base ? &base->snapshot_log : &none),
        .last_added = { LAST_ADDED_ID, LAST_ADDED_ID, LAST_ADDED_ID },
        .changed = !base,
        .layout_changed = !base,
    };

    /* If the clock is set back, commits must not start to break the clock rule. */
    draft.now_ms = MAX(context->now_ms, member_int(draft.head, "last-updated-ms"));
    for (size_t i = 0; i < draft.snapshots.count; i++)
        idmap_put(&draft.snapshot_slots, draft.snapshots.slots[i].item.snapshot_id, i);
    return draft;
}

void draft_free(struct draft *draft)
{
    json_decref(draft->head);
    history_edit_free(&draft->snapshots);
    history_edit_free(&draft->snapshot_log);
    idmap_free(&draft->snapshot_slots);
    arena_release(&draft->arena);
}

int64_t draft_format_version(const struct draft *draft)
{
    return member_int(draft->head, "format-version");
}

struct history_slot *draft_snapshot(const struct draft *draft, int64_t id)
{
    size_t position;

    if (!idmap_get(&draft->snapshot_slots, id, &position) ||
        draft->snapshots.slots[position].removed)
        return NULL;
    return &draft->snapshots.slots[position];
}

bool draft_added(const struct draft *draft, const struct history_slot *snapshot)
{
    return snapshot >= draft->snapshots.slots + draft->snapshots.base->count;
}

static void remove_matching(struct draft *draft, const char *list, const char *member,
                            bool (*matches)(const json_t *value, const void *wanted),
                            const void *wanted)
{
    json_t *items = json_object_get(draft->head, list);

    for (size_t i = json_array_size(items); i-- > 0;) {
        if (matches(json_object_get(json_array_get(items, i), member), wanted)) {
            json_array_remove(items, i);
            draft->changed = true;
        }
    }
}

static bool is_value(const json_t *value, const void *wanted)
{
    return json_equal(value, wanted);
}

static bool is_among(const json_t *id, const void *ids)
{
    return idmap_get(ids, json_integer_value(id), NULL);
}

void draft_remove_where(struct draft *draft, const char *list, const char *member,
                        const json_t *value)
{
    remove_matching(draft, list, member, is_value, value);
}

void draft_remove_ids(struct draft *draft, const char *list, const char *member,
                      const struct idmap *ids)
{
    remove_matching(draft, list, member, is_among, ids);
}

/*
 * Snapshots that were current only within this change never were so for any reader. And a gap in
 * the log would send time travel to the wrong snapshot, so all before a removed one goes too.
 */
static bool tidy_snapshot_log(struct draft *draft, struct error *err)
{
    struct history_edit *log = &draft->snapshot_log;
    const json_t *main_branch = head_ref(draft->head, MAIN_BRANCH);
    const struct history_slot *current =
        main_branch ? draft_snapshot(draft, member_int(main_branch, "snapshot-id")) : NULL;
    size_t oldest_affected = draft->removed_snapshots ? 0 : log->base->count;
    const struct history_slot *newest_kept = NULL;
    bool past_gap = false;

    for (size_t i = log->count; i-- > oldest_affected;) {
        const struct history_slot *snapshot = draft_snapshot(draft, log->slots[i].item.snapshot_id);

        past_gap |= !snapshot;
        log->slots[i].removed = past_gap || (snapshot != current && draft_added(draft, snapshot));
        if (!log->slots[i].removed && !newest_kept)
            newest_kept = snapshot;
    }
    if (current && draft->removed_snapshots && log->count > 0 && newest_kept != current)
        return error_set(
            err, ERR_INVALID,
            "Invalid snapshot log: its latest entry would not be the current snapshot");
    return snapshot_log_check(log, draft->now_ms, err);
}

static void log_previous_file(struct draft *draft)
{
    const struct change_context *context = draft->context;
    const json_t *old_log = json_object_get(draft->head, "metadata-log");
    size_t count = json_array_size(old_log);
    size_t kept = MIN(count, properties_log_length(json_object_get(draft->head, "properties")) - 1);
    json_t *log = json_array();

    for (size_t i = count - kept; i < count; i++)
        json_array_append(log, json_array_get(old_log, i));
    json_array_append_new(log, json_pack("{s:O, s:s}", "timestamp-ms",
                                         json_object_get(context->base->head, "last-updated-ms"),
                                         "metadata-file", context->base_file));
    json_object_set_new(draft->head, "metadata-log", log);
}

bool draft_finish(struct draft *draft, struct metadata **ret, struct error *err)
{
    SCOPED_METADATA *metadata = NULL;

    if (!draft->changed) {
        *ret = NULL;
        return true;
    }
    if ((draft->layout_changed && !layout_check(draft->head, err)) ||
        !tidy_snapshot_log(draft, err))
        return false;
    if (*member_text(draft->head, "location") == '\0')
        return error_set(err, ERR_INVALID, "the table has no location");
    if (draft->context->base)
        log_previous_file(draft);
    member_set_int(draft->head, "last-updated-ms", draft->now_ms);

    metadata = metadata_new();
    metadata->head = TAKE(draft->head);
    metadata->snapshots = history_edit_finish(&draft->snapshots);
    metadata->snapshot_log = history_edit_finish(&draft->snapshot_log);
    if (!metadata_seal(metadata, err))
        return false;
    *ret = TAKE(metadata);
    return true;
}
