#include "bergd/base/crypto.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/base/text.h"
#include "contents.h"
#include "head.h"
#include "properties.h"
#include "table.h"

/* For the names of the two histories, and one entry of the snapshot log. */
#define PARSE_COST_MARGIN 2048

struct metadata *metadata_new(enum kind kind)
{
    struct metadata *metadata = xzalloc(sizeof(*metadata));

    metadata->kind = kind;
    return metadata_ref(metadata);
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

/* With `snapshot_ids`, it has only those snapshots. */
static void write_table(const struct metadata *table, const struct idmap *snapshot_ids,
                        struct rope *out)
{
    /* The histories take the place of the closing brace. */
    rope_add(out, (struct slice){ table->head_text.data, table->head_text.len - 1 });
    rope_add(out, slice_of(",\"snapshots\":["));
    if (snapshot_ids)
        history_write_only(&table->snapshots, snapshot_ids, out);
    else
        history_write(&table->snapshots, out);
    rope_add(out, slice_of("],\"snapshot-log\":["));
    history_write(&table->snapshot_log, out);
    rope_add(out, slice_of("]}"));
}

bool metadata_seal(struct metadata *metadata, struct error *err)
{
    struct json_extent head_extent;

    if (metadata->kind == KIND_TABLE)
        table_derive_members(metadata->head);
    json_write(&metadata->head_text, metadata->head);
    buf_shrink(&metadata->head_text);
    if (!json_measure(buf_slice(&metadata->head_text), &head_extent, err))
        return false;
    if (metadata->kind == KIND_TABLE)
        write_table(metadata, NULL, &metadata->text);
    else
        rope_add(&metadata->text, buf_slice(&metadata->head_text));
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

void metadata_write_ref_snapshots(const struct metadata *table, struct rope *out)
{
    SCOPED_IDMAP(ids);
    const char *name;
    json_t *ref;

    json_object_foreach (json_object_get(table->head, "refs"), name, ref)
        idmap_put(&ids, member_int(ref, "snapshot-id"), 0);
    write_table(table, &ids, out);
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
    return member_text(metadata->head, head_uuid_member(metadata->kind));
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
    const char *codec = metadata_property(metadata, CODEC_PROPERTY);

    return codec ? text_equal_nocase(codec, "gzip") : metadata->kind == KIND_VIEW;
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
