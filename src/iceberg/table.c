#include <inttypes.h>

#include "bergd/base/crypto.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/base/text.h"
#include "layout.h"
#include "metadata.h"
#include "properties.h"
#include "snapshot.h"

/* For the names of the two histories, and one entry of the snapshot log. */
#define PARSE_COST_MARGIN 2048

struct table *table_new(void)
{
    return table_ref(xzalloc(sizeof(struct table)));
}

struct table *table_ref(struct table *table)
{
    table->refs++;
    return table;
}

static void release(void *reference)
{
    struct table *table = reference;

    if (!table || --table->refs > 0)
        return;
    json_decref(table->head);
    history_free(&table->snapshots);
    history_free(&table->snapshot_log);
    buf_free(&table->head_text);
    rope_free(&table->text);
    free(table);
}

void table_unref(struct table **table)
{
    release(TAKE(*table));
}

struct table *table_keep(struct arena *arena, struct table *table)
{
    return arena_defer(arena, release, table);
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

bool table_seal(struct table *table, struct error *err)
{
    struct json_extent head_extent;

    derive_members(table->head);
    json_write(&table->head_text, table->head);
    buf_shrink(&table->head_text);
    if (!json_measure(buf_slice(&table->head_text), &head_extent, err))
        return false;

    /* The histories take the place of the closing brace. */
    rope_add(&table->text, (struct slice){ table->head_text.data, table->head_text.len - 1 });
    rope_add(&table->text, slice_of(",\"snapshots\":["));
    history_write(&table->snapshots, &table->text);
    rope_add(&table->text, slice_of("],\"snapshot-log\":["));
    history_write(&table->snapshot_log, &table->text);
    rope_add(&table->text, slice_of("]}"));

    table->head_cost = head_extent.cost;
    table->footprint = sizeof(*table) + head_extent.cost + history_footprint(&table->snapshots) +
                       history_footprint(&table->snapshot_log);
    return true;
}

const struct rope *table_text(const struct table *table)
{
    return &table->text;
}

size_t table_parse_cost(const struct table *table)
{
    return table->head_cost + history_parse_cost(&table->snapshots) + PARSE_COST_MARGIN;
}

size_t table_footprint(const struct table *table)
{
    return table->footprint;
}

const char *table_uuid(const struct table *table)
{
    return member_text(table->head, "table-uuid");
}

const char *table_location(const struct table *table)
{
    return member_text(table->head, "location");
}

const char *table_property(const struct table *table, const char *key)
{
    return member_text(json_object_get(table->head, "properties"), key);
}

bool table_allows_gc(const struct table *table)
{
    const char *enabled = table_property(table, "gc.enabled");

    return !enabled || text_equal_nocase(enabled, "true");
}

bool table_wants_gzip(const struct table *table)
{
    return text_equal_nocase(table_property(table, CODEC_PROPERTY), "gzip");
}

/* One more than the number that begins the file's name, or 0 if there is none. */
static long next_file_number(const char *previous)
{
    const char *name = previous ? basename(previous) : "";
    size_t digits = strspn(name, "0123456789");

    return digits > 0 && digits < 10 && name[digits] == '-' ? strtol(name, NULL, 10) + 1 : 0;
}

char *table_new_file(const struct table *table, struct arena *arena, const char *previous)
{
    const char *chosen = table_property(table, "write.metadata.path");
    const char *folder = chosen ? location_trim(arena, chosen)
                                : arena_printf(arena, "%s/metadata", table_location(table));

    return arena_printf(arena, "%s/%05ld-%s%s.metadata.json", folder, next_file_number(previous),
                        random_uuid(arena), table_wants_gzip(table) ? ".gz" : "");
}

bool table_is_metadata_file(const char *location)
{
    return text_ends_with(location, ".metadata.json") ||
           text_ends_with(location, ".metadata.json.gz");
}
