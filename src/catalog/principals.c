/* The operations on added principals. */
#include "bergd/catalog/principals.h"

#include "bergd/auth/stored_principal.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "call.h"

#define MAX_GRACE_MS (365 * DAY_MS)
#define MAX_LIST_ITEMS 1000
#define MAX_ITEM_BYTES 1024

#define LISTS                                                                                      \
    OPTIONAL("subjects", STRING_LIST), OPTIONAL("groups", STRING_LIST),                            \
        OPTIONAL("claims", STRING_LIST), OPTIONAL("acts-for", STRING_LIST)

static json_t *describe(struct arena *arena, const struct principal *principal, bool is_added)
{
    const struct stored_secret *earlier = &principal->secrets[1];
    json_t *grants = json_array();

    for (enum right right = 0; right < RIGHT_COUNT; right++) {
        for (size_t i = 0; i < principal->grants[right].count; i++)
            json_array_append_new(grants,
                                  json_pack("{s:s, s:s}", "right", right_names[right], "path",
                                            grant_path_spell(arena,
                                                             principal->grants[right].items[i])));
    }
    return json_pack("{s:s, s:s, s:s?, s:b, s:o?, s:s?, s:o, s:o, s:o, s:o, s:o}", "name",
                     principal->name, "source", is_added ? "api" : "file", "client-id",
                     is_added ? principal->client_id : NULL, "sigv4",
                     principal->client_secret || principal->secrets->text, "old-secret-until-ms",
                     stored_secret_is_valid(earlier) ? json_integer(earlier->expires_ms) : NULL,
                     "issuer", principal->issuer, "subjects",
                     json_from_strings(&principal->subjects), "groups",
                     json_from_strings(&principal->groups), "claims",
                     json_from_strings(&principal->claim_items), "acts-for",
                     json_from_strings(&principal->acts_for), "grants", grants);
}

/* Leaves *list alone if the request has no such member. */
static bool read_list(struct arena *arena, const json_t *request, const char *member,
                      struct strings *list, struct error *err)
{
    if (!member_exists(request, member))
        return true;
    if (json_array_size(json_object_get(request, member)) > MAX_LIST_ITEMS)
        return error_set(err, ERR_INVALID, "\"%s\" has over %d items", member, MAX_LIST_ITEMS);
    *list = json_to_strings(arena, json_object_get(request, member));
    for (size_t i = 0; i < list->count; i++) {
        if (!*list->items[i] || strlen(list->items[i]) > MAX_ITEM_BYTES ||
            text_has_control(list->items[i]))
            return error_set(err, ERR_INVALID,
                             "Each of \"%s\" needs 1 to %d bytes, and no control character", member,
                             MAX_ITEM_BYTES);
    }
    return true;
}

static bool read_lists(const struct catalog_call *call, const json_t *request,
                       struct principal *principal, struct error *err)
{
    struct arena *arena = call->arena;

    return read_list(arena, request, "subjects", &principal->subjects, err) &&
           read_list(arena, request, "groups", &principal->groups, err) &&
           read_list(arena, request, "claims", &principal->claim_items, err) &&
           read_list(arena, request, "acts-for", &principal->acts_for, err) &&
           config_finish_principal(arena, call->settings, principal, err) &&
           (!principal->issuer || principal->acts_for.count == 0 ||
            error_set(err, ERR_INVALID, "Only a principal with a secret can act for others"));
}

static bool check_unused(const struct config *settings, const char *name, struct error *err)
{
    for (size_t i = 0; i < settings->principal_count; i++) {
        const struct principal *other = &settings->principals[i];

        if (text_equal_nocase(other->name, name) || text_equal_nocase(other->client_id, name))
            return error_set(err, ERR_EXISTS,
                             "The INI file has a principal with the name or client id %s", name);
    }
    return true;
}

bool principals_check_file(struct db *db, const struct config *file, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct strings names = { 0 };
    const char *taken;

    for (size_t i = 0; i < file->principal_count; i++) {
        strings_add(&scratch, &names, file->principals[i].name);
        if (file->principals[i].client_id)
            strings_add(&scratch, &names, file->principals[i].client_id);
    }
    return db_find_principal_among(db, &scratch, &names, &taken, err) &&
           (!taken || error_set(err, ERR_EXISTS,
                                "principal %s was added by the API, and the file uses that as a "
                                "name or a client_id; "
                                "change the file's, or first run bergd principal remove %s",
                                taken, taken));
}

static bool give_secret(const struct catalog_call *call, struct principal *principal,
                        struct error *err)
{
    const char *key;

    if (!stored_secrets_key(call->arena, &call->settings->server, true, &key, err))
        return false;
    principal->client_id = principal->name;
    principal->secrets[0] = stored_secret_new(call->arena, principal->name, key);
    return true;
}

static json_t *describe_with_secret(struct arena *arena, const struct principal *principal)
{
    json_t *reply = describe(arena, principal, true);

    json_object_set_new(reply, "sigv4", json_boolean(principal->secrets->encrypted));
    if (principal->secrets->text)
        member_set_text(reply, "client-secret", principal->secrets->text);
    return reply;
}

bool principals_add(const struct catalog_call *call, json_t *request, json_t **ret,
                    struct error *err)
{
    struct db_author author = catalog_call_author(call, NULL);

    if (!fields_check(request, FIELDS(REQUIRED("name", STRING), OPTIONAL("issuer", STRING), LISTS),
                      err))
        return false;
    struct principal principal = { .name = member_text(request, "name"),
                                   .issuer = member_text(request, "issuer") };

    if (!stored_principal_check_name(principal.name, err) ||
        !check_unused(call->settings, principal.name, err) ||
        !read_lists(call, request, &principal, err) ||
        (!principal.issuer && !give_secret(call, &principal, err)))
        return false;
    struct principal_row row = { principal.name, principal.issuer,
                                 .definition = stored_principal_define(call->arena, &principal) };

    if (!db_add_principal(call->catalog->db, &author, &row, err))
        return false;
    *ret = describe_with_secret(call->arena, &principal);
    return true;
}

static bool find_added(const struct catalog_call *call, const json_t *request,
                       struct principal_row *ret_row, struct principal *ret, struct error *err)
{
    const char *name = member_text(request, "name");
    struct principal_rows rows;
    const char *key;

    if (!file_check_not_defined(call->settings, name, err) ||
        !db_read_principals(call->catalog->db, call->arena, name, NULL, &rows, err) ||
        !stored_secrets_key(call->arena, &call->settings->server, false, &key, err))
        return false;
    if (rows.count == 0)
        return error_set(err, ERR_NO_PRINCIPAL, "Principal does not exist: %s", name);
    *ret_row = *rows.items;
    *ret = stored_principal_read(call->arena, ret_row, key);
    return true;
}

static bool store(const struct catalog_call *call, const char *verb,
                  const struct principal_row *old, const struct principal *principal,
                  struct error *err)
{
    struct db_author author = catalog_call_author(call, NULL);

    return db_change_principal(call->catalog->db, &author, verb, old,
                               stored_principal_define(call->arena, principal), err);
}

bool principals_rotate(const struct catalog_call *call, json_t *request, json_t **ret,
                       struct error *err)
{
    struct principal_row row = { 0 };
    struct principal principal = { 0 };

    if (!fields_check(request, FIELDS(REQUIRED("name", STRING), OPTIONAL("grace-ms", INT64)),
                      err) ||
        !find_added(call, request, &row, &principal, err))
        return false;
    int64_t grace_ms = member_int(request, "grace-ms");

    if (grace_ms < 0 || grace_ms > MAX_GRACE_MS)
        return error_set(err, ERR_INVALID, "The grace must be from 0 to 365 days");
    if (principal.issuer)
        return error_set(err, ERR_INVALID,
                         "Principal %s has no secret: its users sign in at issuer %s",
                         principal.name, principal.issuer);
    principal.secrets[1] = grace_ms > 0 ? principal.secrets[0] : (struct stored_secret){ 0 };
    principal.secrets[1].expires_ms = clock_now_ms() + grace_ms;
    if (!give_secret(call, &principal, err) || !store(call, "rotate", &row, &principal, err))
        return false;
    *ret = describe_with_secret(call->arena, &principal);
    return true;
}

bool principals_update(const struct catalog_call *call, json_t *request, json_t **ret,
                       struct error *err)
{
    struct principal_row row = { 0 };
    struct principal principal = { 0 };

    if (!fields_check(request, FIELDS(REQUIRED("name", STRING), LISTS), err) ||
        !find_added(call, request, &row, &principal, err) ||
        !read_lists(call, request, &principal, err) ||
        !store(call, "update", &row, &principal, err))
        return false;
    *ret = describe(call->arena, &principal, true);
    return true;
}

bool principals_remove(const struct catalog_call *call, json_t *request, json_t **ret,
                       struct error *err)
{
    struct db_author author = catalog_call_author(call, NULL);
    struct principal_row row = { 0 };
    struct principal principal = { 0 };

    if (!fields_check(request, FIELDS(REQUIRED("name", STRING)), err) ||
        !find_added(call, request, &row, &principal, err) ||
        !db_remove_principal(call->catalog->db, &author, row.name, !file_has_admin(call->settings),
                             err))
        return false;
    *ret = describe(call->arena, &principal, true);
    return true;
}

bool principals_list(const struct catalog_call *call, json_t *request, json_t **ret,
                     struct error *err)
{
    const struct config *settings = call->settings;
    struct principal_rows rows;
    const char *key;

    (void)request;
    if (!db_read_principals(call->catalog->db, call->arena, NULL, NULL, &rows, err) ||
        !stored_secrets_key(call->arena, &settings->server, false, &key, err))
        return false;
    json_t *items = json_array();

    for (size_t i = 0; i < settings->principal_count; i++)
        json_array_append_new(items, describe(call->arena, &settings->principals[i], false));
    for (size_t i = 0; i < rows.count; i++) {
        SCOPED_ARENA(scratch);
        struct principal principal = stored_principal_read(&scratch, &rows.items[i], key);

        json_array_append_new(items, describe(&scratch, &principal, true));
    }
    *ret = json_pack("{s:o}", "principals", items);
    return true;
}
