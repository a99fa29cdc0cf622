/* The files that a table's metadata names. */
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "contents.h"

static const struct path_list {
    const char *list;
    const char *member;
} head_paths[] = {
    { "statistics", "statistics-path" },
    { "partition-statistics", "statistics-path" },
    { "metadata-log", "metadata-file" },
};

/* Accepts NULL, for a member that is absent. */
static bool check_path(const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *canonical;

    return !path || location_file(&scratch, path, &canonical, err);
}

static bool check_snapshot(struct slice text, struct error *err)
{
    json_auto_t *snapshot = NULL;
    size_t i;
    const json_t *manifest;

    /* One at a time, as when the table was parsed. */
    if (!json_parse_measured(text, &snapshot, err))
        return false;
    json_array_foreach (json_object_get(snapshot, "manifests"), i, manifest) {
        if (!check_path(json_string_value(manifest), err))
            return false;
    }
    return check_path(member_text(snapshot, "manifest-list"), err);
}

bool metadata_check_paths(const struct metadata *metadata, struct error *err)
{
    SCOPED(history_edit_free) struct history_edit all = history_edit_begin(&metadata->snapshots);

    for (size_t i = 0; i < all.count; i++) {
        if (!check_snapshot(all.slots[i].item.text, err))
            return false;
    }
    for (const struct path_list *row = head_paths; row < head_paths + ARRAY_LEN(head_paths);
         row++) {
        size_t i;
        const json_t *item;

        json_array_foreach (json_object_get(metadata->head, row->list), i, item) {
            if (!check_path(member_text(item, row->member), err))
                return false;
        }
    }
    return true;
}
