/* The actions that tables and views share: on identity, location and properties. */
#include "action.h"
#include "bergd/base/crypto.h"
#include "bergd/base/location.h"
#include "head.h"
#include "properties.h"

static bool assign_uuid(struct draft *draft, const json_t *update, struct error *err)
{
    const char *uuid = member_text(update, "uuid");

    if (text_equal_nocase(uuid, member_text(draft->head, head_uuid_member(draft->kind))))
        return true;
    if (draft->context->base)
        return error_set(err, ERR_INVALID, "Cannot change the UUID of an existing %s",
                         kind_noun(draft->kind));
    if (!text_fits(uuid, UUID_PATTERN))
        return error_set(err, ERR_INVALID, "\"%s\" is not a UUID", uuid);
    member_set_text(draft->head, head_uuid_member(draft->kind), uuid);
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

const struct action common_actions[] = {
    { "assign-uuid", FIELDS(REQUIRED("uuid", STRING)), NULL, assign_uuid },
    { "set-location", FIELDS(REQUIRED("location", STRING)), NULL, set_location },
    { "set-properties", FIELDS(OPTIONAL("updates", STRING_MAP)), read_properties, set_properties },
    { "remove-properties", FIELDS(OPTIONAL("removals", STRING_LIST)), read_removals,
      remove_properties },
    { 0 },
};
