/* The actions on the table itself: identity, version, location, properties and keys. */
#include <inttypes.h>

#include "action.h"
#include "bergd/base/crypto.h"
#include "bergd/base/location.h"
#include "bergd/base/text.h"
#include "properties.h"
#include "snapshot.h"

static bool assign_uuid(struct draft *draft, const json_t *update, struct error *err)
{
    const char *uuid = member_text(update, "uuid");

    if (text_equal_nocase(uuid, member_text(draft->head, "table-uuid")))
        return true;
    if (draft->context->base)
        return error_set(err, ERR_INVALID, "Cannot change the UUID of an existing table");
    if (!text_fits(uuid, UUID_PATTERN))
        return error_set(err, ERR_INVALID, "\"%s\" is not a UUID", uuid);
    member_set_text(draft->head, "table-uuid", uuid);
    return true;
}

static bool read_format_version(json_t *update, size_t max_type_depth, struct error *err)
{
    (void)max_type_depth;
    return format_version_check(member_int(update, "format-version"), err);
}

static bool upgrade_format_version(struct draft *draft, const json_t *update, struct error *err)
{
    int64_t from = draft_format_version(draft);
    int64_t to = member_int(update, "format-version");

    if (to < from)
        return error_set(err, ERR_INVALID, "Cannot downgrade v%" PRId64 " table to v%" PRId64, from,
                         to);
    member_set_int(draft->head, "format-version", to);
    draft->changed |= to != from;
    return true;
}

static bool set_location(struct draft *draft, const json_t *update, struct error *err)
{
    const char *location = location_trim(&draft->arena, member_text(update, "location"));

    if (*location == '\0')
        return error_set(err, ERR_INVALID, "Invalid location: it is empty");
    draft->changed |= !text_equal(location, member_text(draft->head, "location"));
    member_set_text(draft->head, "location", location);
    return true;
}

/* Old clients call the member by `former_name`. */
static bool read_renamed(json_t *update, const struct field *fields, const char *former_name,
                         struct error *err)
{
    if (!member_exists(update, fields->name) && member_exists(update, former_name))
        json_object_set(update, fields->name, json_object_get(update, former_name));
    return fields_check(update, fields, err);
}

static bool read_properties(json_t *update, size_t max_type_depth, struct error *err)
{
    (void)max_type_depth;
    return read_renamed(update, FIELDS(REQUIRED("updates", STRING_MAP)), "updated", err) &&
           properties_check(json_object_get(update, "updates"), err);
}

static bool set_properties(struct draft *draft, const json_t *update, struct error *err)
{
    json_t *updates = json_object_get(update, "updates");

    (void)err;
    json_object_update(json_object_get(draft->head, "properties"), updates);
    draft->changed |= json_object_size(updates) > 0;
    return true;
}

static bool read_removals(json_t *update, size_t max_type_depth, struct error *err)
{
    (void)max_type_depth;
    return read_renamed(update, FIELDS(REQUIRED("removals", STRING_LIST)), "removed", err);
}

static bool remove_properties(struct draft *draft, const json_t *update, struct error *err)
{
    size_t i;
    const json_t *key;

    (void)err;
    json_array_foreach (json_object_get(update, "removals"), i, key) {
        json_object_del(json_object_get(draft->head, "properties"), json_string_value(key));
        draft->changed = true;
    }
    return true;
}

static bool read_key(json_t *update, size_t max_type_depth, struct error *err)
{
    (void)max_type_depth;
    return encryption_key_normalize(json_object_get(update, "encryption-key"), err);
}

static bool add_key(struct draft *draft, const json_t *update, struct error *err)
{
    json_t *key = json_object_get(update, "encryption-key");
    size_t i;
    const json_t *known;

    (void)err;
    if (!member_exists(draft->head, "encryption-keys"))
        json_object_set_new(draft->head, "encryption-keys", json_array());
    json_t *keys = json_object_get(draft->head, "encryption-keys");

    json_array_foreach (keys, i, known) {
        if (member_equal(known, key, "key-id"))
            return true;
    }
    json_array_append(keys, key);
    draft->changed = true;
    return true;
}

static bool remove_key(struct draft *draft, const json_t *update, struct error *err)
{
    (void)err;
    draft_remove_where(draft, "encryption-keys", "key-id", json_object_get(update, "key-id"));
    return true;
}

const struct action table_actions[] = {
    { "assign-uuid", FIELDS(REQUIRED("uuid", STRING)), NULL, assign_uuid },
    { "upgrade-format-version", FIELDS(REQUIRED("format-version", INT32)), read_format_version,
      upgrade_format_version },
    { "set-location", FIELDS(REQUIRED("location", STRING)), NULL, set_location },
    { "set-properties", FIELDS(OPTIONAL("updates", STRING_MAP)), read_properties, set_properties },
    { "remove-properties", FIELDS(OPTIONAL("removals", STRING_LIST)), read_removals,
      remove_properties },
    { "add-encryption-key", FIELDS(REQUIRED("encryption-key", OBJECT)), read_key, add_key },
    { "remove-encryption-key", FIELDS(REQUIRED("key-id", STRING)), NULL, remove_key },
    { 0 },
};
