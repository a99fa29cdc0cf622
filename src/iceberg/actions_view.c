/* The actions on a view's schemas and versions. */
#include <inttypes.h>
#include <sys/param.h>

#include "action.h"
#include "view.h"

static bool keep_format_version(struct draft *draft, const json_t *update, struct error *err)
{
    (void)draft;
    return view_check_format_version(member_int(update, "format-version"), err);
}

static bool add_schema(struct draft *draft, const json_t *update, struct error *err)
{
    (void)err;
    draft_add_layout(draft, LAYOUT_SCHEMA, json_object_get(update, "schema"));
    return true;
}

static bool read_version(json_t *update, size_t max_type_depth, struct error *err)
{
    json_t *version = json_object_get(update, "view-version");
    const json_t *representations = json_object_get(version, "representations");
    size_t i;
    json_t *representation;

    (void)max_type_depth;
    if (!view_version_normalize(version, err))
        return false;
    json_array_foreach (representations, i, representation) {
        if (!member_normalize_word(representation, "type", WORDS("sql"), err))
            return error_prefix(err, "Invalid view version: representations[%zu]", i);
    }
    return json_array_size(representations) > 0 ||
           error_set(err, ERR_INVALID, "Invalid view version: it needs a query");
}

static bool resolve_schema(const struct draft *draft, json_t *version, struct error *err)
{
    int64_t id = member_int(version, "schema-id");

    if (id == LAST_ADDED_ID)
        id = draft->last_added[LAYOUT_SCHEMA];
    if (id == LAST_ADDED_ID)
        return error_set(err, ERR_INVALID,
                         "Cannot set last added schema: no schema has been added");
    if (!layout_find(draft->head, LAYOUT_SCHEMA, id))
        return error_set(err, ERR_INVALID, "Cannot add version with unknown schema: %" PRId64, id);
    member_set_int(version, "schema-id", id);
    return true;
}

static bool add_version(struct draft *draft, const json_t *update, struct error *err)
{
    json_auto_t *version = json_copy(json_object_get(update, "view-version"));
    json_auto_t *dialects = json_object();
    json_t *versions = json_object_get(draft->head, "versions");
    int64_t id = MAX(member_int(version, "version-id"), 0);
    size_t i;
    const json_t *other;

    if (!resolve_schema(draft, version, err) || !view_version_dialects(version, dialects, err))
        return false;
    json_array_foreach (versions, i, other) {
        if (view_version_equal(other, version)) {
            draft->last_added_version = member_int(other, "version-id");
            return true;
        }
        id = MAX(id, member_int(other, "version-id") + 1);
    }
    if (id > INT32_MAX)
        return error_set(err, ERR_INVALID, "the view has run out of version ids");
    member_set_int(version, "version-id", id);
    json_array_append(versions, version);
    idmap_put(&draft->added_versions, id, 0);
    draft->last_added_version = id;
    draft->changed = true;
    return true;
}

static bool set_current_version(struct draft *draft, const json_t *update, struct error *err)
{
    int64_t id = member_int(update, "view-version-id");

    if (id == LAST_ADDED_ID)
        id = draft->last_added_version;
    if (id == LAST_ADDED_ID)
        return error_set(err, ERR_INVALID,
                         "Cannot set last added version: no version has been added");
    if (!view_find_version(draft->head, id))
        return error_set(err, ERR_INVALID,
                         "Cannot set current version to unknown version: %" PRId64, id);
    if (id != member_int(draft->head, "current-version-id")) {
        member_set_int(draft->head, "current-version-id", id);
        draft->changed = draft->switched_version = true;
    }
    return true;
}

const struct action view_actions[] = {
    { "upgrade-format-version", FIELDS(REQUIRED("format-version", INT32)), NULL,
      keep_format_version },
    { "add-schema", FIELDS(REQUIRED("schema", OBJECT)), action_read_schema, add_schema },
    { "add-view-version", FIELDS(REQUIRED("view-version", OBJECT)), read_version, add_version },
    { "set-current-view-version", FIELDS(REQUIRED("view-version-id", INT32)), NULL,
      set_current_version },
    { 0 },
};
