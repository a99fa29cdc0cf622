/* Checks names, and makes of them the paths that grants are matched against. */
#include <inttypes.h>

#include "bergd/base/fields.h"
#include "call.h"

static bool check_name(const struct limits *limits, const char *kind, const char *name,
                       struct error *err)
{
    if (*name == '\0')
        return error_set(err, ERR_INVALID, "Invalid %s name: it is empty", kind);
    if (strlen(name) > (size_t)limits->name_bytes)
        return error_set(err, ERR_INVALID,
                         "Invalid %s name: it is longer than max_name_size, %" PRId64 " bytes",
                         kind, limits->name_bytes);
    if (!utf8_valid(name))
        return error_set(err, ERR_INVALID, "Invalid %s name: it is not valid UTF-8", kind);
    if (text_has_control(name))
        return error_set(err, ERR_INVALID, "Invalid %s name: it holds a control character", kind);
    if (text_equal(name, ".") || text_equal(name, ".."))
        return error_set(err, ERR_INVALID, "Invalid %s name: it cannot be \"%s\"", kind, name);
    return true;
}

static bool check_depth(const struct limits *limits, size_t depth, struct error *err)
{
    if (depth >= 1 && depth <= (size_t)limits->namespace_depth)
        return true;
    return error_set(err, ERR_INVALID,
                     "Invalid namespace: it needs from 1 to %" PRId64
                     " levels (max_namespace_depth)",
                     limits->namespace_depth);
}

bool naming_check_entry(const struct limits *limits, const char *name, struct error *err)
{
    return check_name(limits, "table or view", name, err);
}

bool naming_check_namespace(const struct limits *limits, const char *ns, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct strings levels = text_split(&scratch, ns, NAME_SEPARATOR);

    for (size_t i = 0; i < levels.count; i++) {
        if (!check_name(limits, "namespace", levels.items[i], err))
            return false;
    }
    return check_depth(limits, levels.count, err);
}

const char *naming_path(const struct call *call, const char *ns, const char *name)
{
    return names_join(call->arena, names_join(call->arena, call->warehouse->config->name, ns),
                      name);
}

bool naming_find(struct db *db, const char *path, bool *ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct path_parts parts = path_split(&scratch, path);
    struct namespace_row row;
    struct entry entry;

    *ret = true;
    if (!*parts.names)
        return true;
    struct ident ident = names_split(&scratch, parts.names);

    *ret = db_find_namespace(db, &scratch, parts.warehouse, parts.names, &row, err) ||
           (err->code == ERR_NO_NAMESPACE &&
            db_find_entry(db, &scratch, parts.warehouse, &ident, &entry, err));
    return *ret || err->code == ERR_NO_TABLE;
}

/* Only one below a namespace can be a table's. */
static bool may_name_a_table(const struct principal *principal)
{
    for (enum right right = 0; right < RIGHT_COUNT; right++) {
        for (size_t i = 0; i < principal->grants[right].count; i++) {
            const char *path = principal->grants[right].items[i];

            if (strchr(path, NAME_SEPARATOR) != strrchr(path, NAME_SEPARATOR))
                return true;
        }
    }
    return false;
}

bool naming_drop_ambiguous_grants(struct catalog *catalog, struct arena *arena,
                                  const struct principal **caller, struct error *err)
{
    struct strings ambiguous;

    if (catalog->has_no_ambiguous_path || !may_name_a_table(*caller))
        return true;
    if (!db_list_ambiguous_paths(catalog->db, arena, &ambiguous, err))
        return false;
    if (ambiguous.count == 0) {
        catalog->has_no_ambiguous_path = true;
        return true;
    }
    struct principal *copy = ARENA_NEW(arena, struct principal, 1);

    *copy = **caller;
    for (enum right right = 0; right < RIGHT_COUNT; right++) {
        const struct strings *all = &(*caller)->grants[right];

        copy->grants[right] = (struct strings){ 0 };
        for (size_t i = 0; i < all->count; i++) {
            if (!strings_contain(&ambiguous, all->items[i]))
                strings_add(arena, &copy->grants[right], all->items[i]);
        }
    }
    *caller = copy;
    return true;
}

bool naming_read(const struct call *call, const json_t *list, const char **ret, struct error *err)
{
    size_t i;
    const json_t *name;

    if (json_array_size(list) > (size_t)call_limits(call)->namespace_depth + 1)
        return check_depth(call_limits(call), json_array_size(list), err);
    json_array_foreach (list, i, name) {
        if (!check_name(call_limits(call), "namespace", json_string_value(name), err))
            return false;
    }
    *ret = names_from_json(call->arena, list);
    return true;
}

static bool join_levels(const struct call *call, const json_t *levels, const char **ret,
                        struct error *err)
{
    return check_depth(call_limits(call), json_array_size(levels), err) &&
           naming_read(call, levels, ret, err);
}

bool call_read_namespace(const struct call *call, const json_t *levels, const char **ret,
                         struct error *err)
{
    return join_levels(call, levels, ret, err) && call_check_write(call, *ret, NULL, err);
}

bool call_read_ident(const struct call *call, json_t *identifier, struct ident *ret,
                     struct error *err)
{
    if (!fields_check(identifier,
                      FIELDS(REQUIRED("namespace", STRING_LIST), REQUIRED("name", STRING)), err))
        return error_prefix(err, "Invalid table identifier");
    ret->name = member_text(identifier, "name");
    return join_levels(call, json_object_get(identifier, "namespace"), &ret->ns, err) &&
           naming_check_entry(call_limits(call), ret->name, err) &&
           call_check_write(call, ret->ns, ret->name, err);
}
