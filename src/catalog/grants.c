/* Grants, revokes, and tells who can reach a path. */
#include "bergd/base/fields.h"
#include "bergd/catalog/principals.h"
#include "bergd/db/principals.h"
#include "call.h"

#define RIGHTS WORDS("read", "write", "admin")

struct scope {
    const char *path;
    const char *warehouse_name;               /* "" for `*` */
    const struct warehouse_config *warehouse; /* NULL for `*`, or if there is none */
};

static bool read_scope(const struct catalog_call *call, const json_t *request, struct scope *ret,
                       struct error *err)
{
    if (!grant_path_parse(call->arena, member_text(request, "path"), &ret->path, err))
        return false;
    if (!grants_cover(call->caller, RIGHT_ADMIN, ret->path))
        return grants_refuse(call->caller, RIGHT_ADMIN, ret->path, err);
    ret->warehouse_name = path_split(call->arena, ret->path).warehouse;
    ret->warehouse = config_warehouse(call->settings, ret->warehouse_name);
    return true;
}

static bool check_warehouse(const struct scope *scope, struct error *err)
{
    return !*scope->warehouse_name || (scope->warehouse && !scope->warehouse->is_removed) ||
           error_set(err, ERR_NO_WAREHOUSE, "Warehouse does not exist: %s", scope->warehouse_name);
}

/* A grant can outlast a section of the file, so a revoke needs no warehouse. */
static bool read_grant(const struct catalog_call *call, json_t *request, bool is_revoke,
                       struct grant_row *ret, struct db_author *ret_author, struct error *err)
{
    struct scope scope = { .warehouse_name = "" };

    if (!fields_check(request,
                      FIELDS(REQUIRED("principal", STRING), REQUIRED("path", STRING),
                             OPTIONAL("right", STRING)),
                      err) ||
        (member_exists(request, "right") &&
         !member_normalize_word(request, "right", RIGHTS, err)) ||
        !read_scope(call, request, &scope, err) || (!is_revoke && !check_warehouse(&scope, err)))
        return false;
    *ret = (struct grant_row){ member_text(request, "principal"), scope.path,
                               member_text(request, "right"), call->caller->name, clock_now_ms() };
    *ret_author = catalog_call_author(call, scope.warehouse);
    ret_author->warehouse = scope.warehouse_name;
    return file_check_not_defined(call->settings, ret->principal, err);
}

/* It reads both ways: a grant below the path gives access to a part of it. */
static void add_if_bearing(struct arena *arena, const char *path, const struct grant_row *grant,
                           bool is_added, json_t *found)
{
    bool covers = names_within(path, grant->path);

    if (covers || names_within(grant->path, path))
        json_array_append_new(found, json_pack("{s:s, s:s, s:s, s:b, s:s, s:s?, s:o?}", "principal",
                                               grant->principal, "right", grant->right, "path",
                                               grant_path_spell(arena, grant->path), "covers",
                                               covers, "source", is_added ? "api" : "file",
                                               "granted-by", grant->author, "granted-ms",
                                               is_added ? json_integer(grant->time_ms) : NULL));
}

/* Sets what the principal has that bears on the path, so that a revoke shows what it has left. */
static bool describe_holdings(const struct catalog_call *call, const struct grant_row *subject,
                              json_t **ret, struct error *err)
{
    struct principal_rows rows;

    if (!db_read_principals(call->catalog->db, call->arena, subject->principal, NULL, &rows, err))
        return error_wrap(err, ERR_OUTCOME_UNKNOWN,
                          "The change was stored, but its result cannot be shown");
    json_t *found = json_array();

    for (size_t i = 0; rows.count > 0 && i < rows.items->grants.count; i++)
        add_if_bearing(call->arena, subject->path, &rows.items->grants.items[i], true, found);
    *ret = json_pack("{s:o}", "grants", found);
    return true;
}

bool grants_add(const struct catalog_call *call, json_t *request, json_t **ret, struct error *err)
{
    struct grant_row grant;
    struct db_author author;

    return fields_check(request, FIELDS(REQUIRED("right", STRING)), err) &&
           read_grant(call, request, false, &grant, &author, err) &&
           db_grant(call->catalog->db, &author, &grant, err) &&
           describe_holdings(call, &grant, ret, err);
}

bool grants_revoke(const struct catalog_call *call, json_t *request, json_t **ret,
                   struct error *err)
{
    struct grant_row grant;
    struct db_author author;

    return read_grant(call, request, true, &grant, &author, err) &&
           db_revoke(call->catalog->db, &author, &grant, !file_has_admin(call->settings), err) &&
           describe_holdings(call, &grant, ret, err);
}

static void add_from_file(const struct catalog_call *call, const char *path,
                          const struct principal *principal, json_t *found)
{
    for (enum right right = 0; right < RIGHT_COUNT; right++) {
        for (size_t i = 0; i < principal->grants[right].count; i++)
            add_if_bearing(call->arena, path,
                           &(struct grant_row){ principal->name, principal->grants[right].items[i],
                                                .right = right_names[right] },
                           false, found);
    }
}

bool grants_list(const struct catalog_call *call, json_t *request, json_t **ret, struct error *err)
{
    struct scope scope = { .warehouse_name = "" };
    struct grant_rows rows;
    bool exists;

    if (!fields_check(request, FIELDS(REQUIRED("path", STRING)), err) ||
        !read_scope(call, request, &scope, err) || !check_warehouse(&scope, err) ||
        !naming_find(call->catalog->db, scope.path, &exists, err) ||
        !db_list_grants(call->catalog->db, call->arena, scope.warehouse_name, &rows, err))
        return false;
    json_t *found = json_array();

    for (size_t i = 0; i < call->settings->principal_count; i++)
        add_from_file(call, scope.path, &call->settings->principals[i], found);
    for (size_t i = 0; i < rows.count; i++)
        add_if_bearing(call->arena, scope.path, &rows.items[i], true, found);
    *ret = json_pack("{s:o, s:b}", "grants", found, "exists", exists);
    return true;
}
