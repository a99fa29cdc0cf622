#include <inttypes.h>

#include "bergd/base/crypto.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/base/text.h"
#include "contents.h"
#include "layout.h"
#include "properties.h"
#include "snapshot.h"

/* For the names of the two histories, and one entry of the snapshot log. */
#define PARSE_COST_MARGIN 2048

struct metadata *metadata_new(void)
{
    return metadata_ref(xzalloc(sizeof(struct metadata)));
}

struct metadata *metadata_ref(struct metadata *metadata)
{
    metadata->refs++;
    return metadata;
}

static void release(void *reference)
{
    struct metadata *metadata = reference;

    if (!metadata || --metadata->refs > 0)
        return;
    json_decref(metadata->head);
    history_free(&metadata->snapshots);
    history_free(&metadata->snapshot_log);
    buf_free(&metadata->head_text);
    rope_free(&metadata->text);
    free(metadata);
}

void metadata_unref(struct metadata **metadata)
{
    release(TAKE(*metadata));
}

struct metadata *metadata_keep(struct arena *arena, struct metadata *metadata)
{
    return arena_defer(arena, release, metadata);
}

bool format_version_check(int64_t version, struct error *err)
{
    return (version >= 1 && version <= MAX_FORMAT_VERSION) ||
           error_set(err, ERR_INVALID,
                     "Unsupported format version %" PRId64 ": bergd supports 1 to %d", version,
                     MAX_FORMAT_VERSION);
}

const json_t *head_ref(const json_t *head, const char *name)
{
    return json_object_get(json_object_get(head, "refs"), name);
}

bool snapshot_log_check(const struct history_edit *log, int64_t last_updated_ms, struct error *err)
{
    int64_t previous_ms = INT64_MIN;

    for (const struct history_slot *slot = log->slots; slot < log->slots + log->count; slot++) {
        if (slot->removed)
            continue;
        if (!log_check_order("snapshot log", previous_ms, slot->item.timestamp_ms, err))
            return false;
        previous_ms = slot->item.timestamp_ms;
    }
    return log_check_order("update time", previous_ms, last_updated_ms, err);
}

static void derive_members(json_t *head)
{
    int64_t version = member_int(head, "format-version");
    const json_t *main_branch = head_ref(head, MAIN_BRANCH);

    if (main_branch)
        member_set_int(head, "current-snapshot-id", member_int(main_branch, "snapshot-id"));
    else
        json_object_set_new(head, "current-snapshot-id",
                            version < 3 ? json_integer(NO_SNAPSHOT_ID) : json_null());
    if (version == 1) {
        json_object_set(head, "schema", layout_current(head, LAYOUT_SCHEMA));
        json_object_set(head, "partition-spec",
                        json_object_get(layout_current(head, LAYOUT_SPEC), "fields"));
    } else {
        json_object_del(head, "schema");
        json_object_del(head, "partition-spec");
        member_set_int(head, "last-sequence-number", member_int(head, "last-sequence-number"));
    }
    if (version >= 3)
        member_set_int(head, "next-row-id", member_int(head, "next-row-id"));
    if (json_array_size(json_object_get(head, "encryption-keys")) == 0)
        json_object_del(head, "encryption-keys");
}

bool metadata_seal(struct metadata *metadata, struct error *err)
{
    struct json_extent head_extent;

    derive_members(metadata->head);
    json_write(&metadata->head_text, metadata->head);
    buf_shrink(&metadata->head_text);
    if (!json_measure(buf_slice(&metadata->head_text), &head_extent, err))
        return false;

    /* The histories take the place of the closing brace. */
    rope_add(&metadata->text,
             (struct slice){ metadata->head_text.data, metadata->head_text.len - 1 });
    rope_add(&metadata->text, slice_of(",\"snapshots\":["));
    history_write(&metadata->snapshots, &metadata->text);
    rope_add(&metadata->text, slice_of("],\"snapshot-log\":["));
    history_write(&metadata->snapshot_log, &metadata->text);
    rope_add(&metadata->text, slice_of("]}"));

    metadata->head_cost = head_extent.cost;
    metadata->footprint = sizeof(*metadata) + head_extent.cost +
                          history_footprint(&metadata->snapshots) +
                          history_footprint(&metadata->snapshot_log);
    return true;
}

const struct rope *metadata_text(const struct metadata *metadata)
{
    return &metadata->text;
}

size_t metadata_parse_cost(const struct metadata *metadata)
{
    return metadata->head_cost + history_parse_cost(&metadata->snapshots) + PARSE_COST_MARGIN;
}

size_t metadata_footprint(const struct metadata *metadata)
{
    return metadata->footprint;
}

const char *metadata_uuid(const struct metadata *metadata)
{
    return member_text(metadata->head, "table-uuid");
}

const char *metadata_location(const struct metadata *metadata)
{
    return member_text(metadata->head, "location");
}

const char *metadata_property(const struct metadata *metadata, const char *key)
{
    return member_text(json_object_get(metadata->head, "properties"), key);
}

bool metadata_allows_gc(const struct metadata *metadata)
{
    const char *enabled = metadata_property(metadata, "gc.enabled");

    return !enabled || text_equal_nocase(enabled, "true");
}

bool metadata_wants_gzip(const struct metadata *metadata)
{
    return text_equal_nocase(metadata_property(metadata, CODEC_PROPERTY), "gzip");
}

/* One more than the number that begins the file's name, or 0 if there is none. */
static long next_file_number(const char *previous)
{
    const char *name = previous ? basename(previous) : "";
    size_t digits = strspn(name, "0123456789");

    return digits > 0 && digits < 10 && name[digits] == '-' ? strtol(name, NULL, 10) + 1 : 0;
}

char *metadata_new_file(const struct metadata *metadata, struct arena *arena, const char *previous)
{
    const char *chosen = metadata_property(metadata, "write.metadata.path");
    const char *folder = chosen ? location_trim(arena, chosen)
                                : arena_printf(arena, "%s/metadata", metadata_location(metadata));

    return arena_printf(arena, "%s/%05ld-%s%s.metadata.json", folder, next_file_number(previous),
                        random_uuid(arena), metadata_wants_gzip(metadata) ? ".gz" : "");
}

bool metadata_is_file_name(const char *location)
{
    return text_ends_with(location, ".metadata.json") ||
           text_ends_with(location, ".metadata.json.gz");
}
