/* Turns the body of a create into the updates that build the same thing from nothing. */
#include <inttypes.h>

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/text.h"
#include "draft.h"
#include "order.h"
#include "properties.h"
#include "schema.h"
#include "spec.h"
#include "table.h"
#include "view.h"

static const struct field table_fields[] = {
    REQUIRED("schema", OBJECT),
    OPTIONAL("partition-spec", OBJECT),
    OPTIONAL("write-order", OBJECT),
    OPTIONAL("location", STRING),
    OPTIONAL("properties", STRING_MAP),
    OPTIONAL("stage-create", BOOL),
    { 0 },
};

static const struct field view_fields[] = {
    REQUIRED("schema", OBJECT),
    REQUIRED("view-version", OBJECT),
    OPTIONAL("location", STRING),
    OPTIONAL("properties", STRING_MAP),
    { 0 },
};

/* Engines show these as properties, but they only mirror the metadata. */
static const char *const reserved_properties[] = {
    "format-version",           "uuid",
    "snapshot-count",           "current-snapshot-id",
    "current-snapshot-summary", "current-snapshot-timestamp-ms",
    "current-schema",           "default-partition-spec",
    "default-sort-order",
};

/* A spec or an order with only the fields of `given`, which may be NULL. */
static json_t *take_fields(struct arena *arena, const json_t *given)
{
    json_t *fields = given ? json_incref(json_object_get(given, "fields")) : json_array();

    return json_keep(arena, json_pack("{s:o*}", "fields", fields));
}

static bool renumber_sources(json_t *spec_or_order, const struct idmap *new_ids, struct error *err)
{
    size_t i;
    json_t *field;

    json_array_foreach (json_object_get(spec_or_order, "fields"), i, field) {
        size_t id;

        if (!idmap_get(new_ids, member_int(field, "source-id"), &id))
            return error_set(err, ERR_INVALID, "source column %" PRId64 " is not in the schema",
                             member_int(field, "source-id"));
        member_set_int(field, "source-id", (int64_t)id);
    }
    return true;
}

/* The request's ids only link its parts together; the table gets fresh ones. */
static bool renumber(json_t *schema, json_t *spec, json_t *order, size_t max_type_depth,
                     struct error *err)
{
    SCOPED_IDMAP(new_ids);
    size_t i;
    json_t *field;

    json_array_foreach (json_object_get(spec, "fields"), i, field)
        json_object_del(field, "field-id");
    if (!schema_normalize(schema, max_type_depth, err) || !spec_normalize(spec, err) ||
        !order_normalize(order, err))
        return false;
    schema_renumber(schema, &new_ids);
    return (renumber_sources(spec, &new_ids, err) || error_prefix(err, "Invalid partition spec")) &&
           (renumber_sources(order, &new_ids, err) || error_prefix(err, "Invalid sort order"));
}

static bool settle_properties(const json_t *request, json_t *properties, int64_t *ret_version,
                              struct error *err)
{
    SCOPED_COLUMNS(columns);
    json_t *given = json_object_get(request, "properties");
    const char *version_text = member_text(given, "format-version");
    int64_t version = DEFAULT_FORMAT_VERSION;

    if (version_text && !text_to_int64(version_text, &version))
        return error_set(err, ERR_INVALID,
                         "Table property format-version must be a number, not \"%s\"",
                         version_text);
    member_set_text(properties, "write.parquet.compression-codec", "zstd");
    if (member_bool(request, "stage-create"))
        member_set_text(properties, "created-at", clock_format(clock_now_ms()).text);
    if (given)
        json_object_update(properties, given);
    for (size_t i = 0; i < ARRAY_LEN(reserved_properties); i++)
        json_object_del(properties, reserved_properties[i]);
    *ret_version = version;
    return format_version_check(version, err) && properties_check(properties, err) &&
           columns_index(&columns, json_object_get(request, "schema"), err) &&
           properties_check_new_table(properties, &columns, version, err);
}

/* Takes over `value`. */
static void add_update(json_t *updates, const char *action, const char *member, json_t *value)
{
    json_array_append_new(updates, json_pack("{s:s, s:o}", "action", action, member, value));
}

static bool translate_table(struct arena *arena, json_t *request, size_t max_type_depth,
                            json_t *updates, struct error *err)
{
    if (!fields_check(request, table_fields, err))
        return false;
    json_t *schema = json_object_get(request, "schema");
    json_t *spec = take_fields(arena, json_object_get(request, "partition-spec"));
    json_t *order = take_fields(arena, json_object_get(request, "write-order"));
    json_t *properties = json_keep(arena, json_object());
    int64_t version = 0;

    if (!renumber(schema, spec, order, max_type_depth, err) ||
        !settle_properties(request, properties, &version, err))
        return false;
    add_update(updates, "upgrade-format-version", "format-version", json_integer(version));
    add_update(updates, "add-schema", "schema", json_incref(schema));
    add_update(updates, "add-spec", "spec", json_incref(spec));
    add_update(updates, "add-sort-order", "sort-order", json_incref(order));
    add_update(updates, "set-default-sort-order", "sort-order-id", json_integer(LAST_ADDED_ID));
    add_update(updates, "set-properties", "updates", json_incref(properties));
    return true;
}

/* Unlike a table's, its field ids are kept. */
static bool translate_view(json_t *request, size_t max_type_depth, json_t *updates,
                           struct error *err)
{
    if (!fields_check(request, view_fields, err))
        return false;
    json_t *schema = json_object_get(request, "schema");
    json_t *version = json_object_get(request, "view-version");
    json_t *properties = json_object_get(request, "properties");

    member_set_int(version, "version-id", 1);
    member_set_int(version, "schema-id", LAST_ADDED_ID);
    if (!schema_normalize(schema, max_type_depth, err) || !view_version_normalize(version, err))
        return false;
    add_update(updates, "add-schema", "schema", json_incref(schema));
    add_update(updates, "add-view-version", "view-version", json_incref(version));
    add_update(updates, "set-current-view-version", "view-version-id", json_integer(LAST_ADDED_ID));
    if (properties)
        add_update(updates, "set-properties", "updates", json_incref(properties));
    return true;
}

bool change_from_create(struct arena *arena, enum kind kind, json_t *request, size_t max_type_depth,
                        const struct change **ret, struct error *err)
{
    json_t *commit = json_keep(arena, json_pack("{s:[]}", "updates"));
    json_t *updates = json_object_get(commit, "updates");

    if (!(kind == KIND_VIEW ? translate_view(request, max_type_depth, updates, err)
                            : translate_table(arena, request, max_type_depth, updates, err)))
        return false;
    if (member_exists(request, "location"))
        add_update(updates, "set-location", "location",
                   json_incref(json_object_get(request, "location")));
    return change_from_commit(arena, kind, commit, max_type_depth, ret, err);
}
