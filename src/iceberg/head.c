#include "head.h"

#include "bergd/base/crypto.h"
#include "bergd/base/fields.h"
#include "layout.h"
#include "order.h"
#include "schema.h"
#include "snapshot.h"
#include "spec.h"

/* In the order of a new file. Every list and map here is always present in memory. */
static const struct field head_fields[] = {
    REQUIRED("format-version", INT32),
    REQUIRED("table-uuid", STRING),
    REQUIRED("location", STRING),
    REQUIRED("last-updated-ms", INT64),
    REQUIRED("last-column-id", INT32),
    REQUIRED("current-schema-id", INT32),
    REQUIRED("schemas", OBJECT_LIST),
    REQUIRED("default-spec-id", INT32),
    REQUIRED("partition-specs", OBJECT_LIST),
    REQUIRED("last-partition-id", INT32),
    REQUIRED("default-sort-order-id", INT32),
    REQUIRED("sort-orders", OBJECT_LIST),
    OPTIONAL("properties", STRING_MAP),
    OPTIONAL("refs", OBJECT),
    OPTIONAL("statistics", OBJECT_LIST),
    OPTIONAL("partition-statistics", OBJECT_LIST),
    OPTIONAL("metadata-log", OBJECT_LIST),
    { 0 },
};

static json_t *empty_value(enum field_type type)
{
    switch (type) {
    case FIELD_OBJECT_LIST:
        return json_array();
    case FIELD_OBJECT:
    case FIELD_STRING_MAP:
        return json_object();
    case FIELD_STRING:
        return json_string("");
    default:
        return json_integer(0);
    }
}

static void fill_absent_members(json_t *head)
{
    for (const struct field *field = head_fields; field->name; field++) {
        if (!member_exists(head, field->name))
            json_object_set_new(head, field->name, empty_value(field->type));
    }
}

json_t *head_new(int64_t format_version, const char *location)
{
    SCOPED_ARENA(scratch);
    json_t *head = json_object();

    fill_absent_members(head);
    member_set_int(head, "format-version", format_version);
    member_set_text(head, "table-uuid", random_uuid(&scratch));
    if (location)
        member_set_text(head, "location", location);
    return head;
}

json_t *head_copy(const json_t *head)
{
    json_t *copy = json_object();
    const char *name;
    json_t *value;

    json_object_foreach ((json_t *)head, name, value)
        json_object_set_new(copy, name, json_copy(value));
    return copy;
}

static bool normalize_stored_schema(json_t *schema, struct error *err)
{
    /* A lower max_type_depth must not make a stored table unreadable. */
    return schema_normalize(schema, SIZE_MAX, err);
}

static bool normalize_stored_order(json_t *order, struct error *err)
{
    if (!order_normalize(order, err))
        return false;
    return order_is_unsorted(order) == (member_int(order, "order-id") == 0) ||
           error_set(err, ERR_INVALID,
                     "order id 0 is for the order with no fields, and only for it");
}

static bool normalize_log_entry(json_t *entry, struct error *err)
{
    return fields_check(entry,
                        FIELDS(REQUIRED("timestamp-ms", INT64), REQUIRED("metadata-file", STRING)),
                        err);
}

static const struct list_rule {
    const char *member;
    bool (*normalize)(json_t *item, struct error *err);
    const char *unique_id; /* or NULL */
} list_rules[] = {
    { "schemas", normalize_stored_schema, "schema-id" },
    { "partition-specs", spec_normalize, "spec-id" },
    { "sort-orders", normalize_stored_order, "order-id" },
    { "statistics", statistics_normalize, NULL },
    { "partition-statistics", partition_statistics_normalize, NULL },
    { "encryption-keys", encryption_key_normalize, NULL },
    { "metadata-log", normalize_log_entry, NULL },
};

static bool normalize_list(json_t *head, const struct list_rule *rule, struct error *err)
{
    SCOPED_IDMAP(ids);
    size_t i;
    json_t *item;

    json_array_foreach (json_object_get(head, rule->member), i, item) {
        if (!rule->normalize(item, err))
            return error_prefix(err, "%s[%zu]", rule->member, i);
        if (rule->unique_id && (!member_exists(item, rule->unique_id) ||
                                !idmap_put(&ids, member_int(item, rule->unique_id), i)))
            return error_set(err, ERR_INVALID, "%s[%zu]: \"%s\" is missing or repeated",
                             rule->member, i, rule->unique_id);
    }
    return true;
}

static bool normalize_refs(json_t *head, struct error *err)
{
    json_t *refs = json_object_get(head, "refs");
    int64_t current = member_exists(head, "current-snapshot-id")
                          ? member_int(head, "current-snapshot-id")
                          : NO_SNAPSHOT_ID;
    const char *name;
    json_t *ref;

    if (current != NO_SNAPSHOT_ID && !member_exists(refs, MAIN_BRANCH))
        json_object_set_new(refs, MAIN_BRANCH,
                            json_pack("{s:I, s:s}", "snapshot-id", (json_int_t)current, "type",
                                      "branch"));
    json_object_foreach (refs, name, ref) {
        if (!ref_normalize(name, ref, err))
            return error_prefix(err, "ref \"%s\"", name);
    }
    if (member_exists(refs, MAIN_BRANCH) &&
        member_int(head_ref(head, MAIN_BRANCH), "snapshot-id") != current)
        return error_set(err, ERR_INVALID, "the main branch is not at the current snapshot");
    return true;
}

static bool check_metadata_log(const json_t *head, struct error *err)
{
    int64_t previous_ms = INT64_MIN;
    size_t i;
    const json_t *entry;

    json_array_foreach (json_object_get(head, "metadata-log"), i, entry) {
        if (!log_check_order("metadata log", previous_ms, member_int(entry, "timestamp-ms"), err))
            return false;
        previous_ms = member_int(entry, "timestamp-ms");
    }
    return log_check_order("update time", previous_ms, member_int(head, "last-updated-ms"), err);
}

bool head_normalize(json_t *head, struct error *err)
{
    int64_t version = member_int(head, "format-version");
    const struct field *by_version = FIELDS({ "last-sequence-number", FIELD_INT64, version >= 2 },
                                            { "next-row-id", FIELD_INT64, version >= 3 },
                                            OPTIONAL("current-snapshot-id", INT64),
                                            OPTIONAL("encryption-keys", OBJECT_LIST));

    if (!format_version_check(version, err) || !fields_check(head, head_fields, err) ||
        !fields_check(head, by_version, err))
        return false;
    fill_absent_members(head);
    for (size_t i = 0; i < ARRAY_LEN(list_rules); i++) {
        if (!normalize_list(head, &list_rules[i], err))
            return false;
    }
    return layout_check(head, err) && normalize_refs(head, err) && check_metadata_log(head, err);
}
