/* Spells the routes of a REST catalog, and follows the pages of its lists. */
#include "browse.h"

#include <inttypes.h>

#include "bergd/base/fields.h"

struct browser browser_of(struct arena *arena, struct remote *remote, const char *warehouse)
{
    return (struct browser){ arena, remote, percent_encode(arena, warehouse, ""), "%1F" };
}

/* A server escapes its own prefix, but none may lead to another route or host. */
static const char *read_setting(struct arena *arena, const json_t *config, const char *name,
                                const char *fallback)
{
    const char *text = member_text(json_object_get(config, "overrides"), name);

    text = text ? text : member_text(json_object_get(config, "defaults"), name);
    return percent_encode(arena, text ? text : fallback, "%/:");
}

bool browser_discover(struct arena *arena, struct remote *remote, const char *warehouse,
                      struct browser *ret, struct error *err)
{
    json_auto_t *config = NULL;

    if (!remote_call(remote,
                     arena_printf(arena, "/v1/config%s%s", warehouse ? "?warehouse=" : "",
                                  warehouse ? percent_encode(arena, warehouse, "") : ""),
                     NULL, &config, err))
        return false;
    *ret = (struct browser){ arena, remote, read_setting(arena, config, "prefix", ""),
                             read_setting(arena, config, "namespace-separator", "%1F") };
    return true;
}

char *browser_namespaces_route(const struct browser *browser, struct arena *arena)
{
    return arena_printf(arena, "/v1/%s%snamespaces", browser->prefix, *browser->prefix ? "/" : "");
}

static char *spell_namespace(const struct browser *browser, struct arena *arena, const char *ns)
{
    struct strings levels = text_split(arena, ns, NAME_SEPARATOR);
    SCOPED_BUF(spelling);

    for (size_t i = 0; i < levels.count; i++)
        buf_printf(&spelling, "%s%s", i > 0 ? browser->separator : "",
                   percent_encode(arena, levels.items[i], ""));
    return buf_finish(&spelling, arena);
}

static char *route_in(const struct browser *browser, struct arena *arena, const char *ns,
                      const char *rest)
{
    return arena_printf(arena, "%s/%s%s", browser_namespaces_route(browser, arena),
                        spell_namespace(browser, arena, ns), rest);
}

/* Gathers the list `member` of every page. `route` ends where a parameter can follow. */
static bool list_all(const struct browser *browser, const char *route, const char *member,
                     json_t *items, struct error *err)
{
    SCOPED_ARENA(scratch);
    json_auto_t *tokens = json_object();
    const char *url = arena_strndup(&scratch, route, strlen(route) - 1);

    for (;;) {
        json_auto_t *page = NULL;

        if (!remote_call(browser->remote, url, NULL, &page, err))
            return false;
        json_array_extend(items, json_object_get(page, member));
        /* S3 Tables has been seen to spell it the second way. */
        const char *token = member_text(page, member_exists(page, "next-page-token")
                                                  ? "next-page-token"
                                                  : "nextPageToken");

        if (!token || !*token)
            return true;
        if (member_exists(tokens, token))
            return error_set(err, ERR_CORRUPT, "the catalog's pages go round in a circle");
        json_object_set_new(tokens, token, json_true());
        url = arena_printf(&scratch, "%spageToken=%s", route, percent_encode(&scratch, token, ""));
    }
}

/*
 * Whether the last refusal says that the catalog has no such thing as views or nested namespaces.
 * Amazon's have neither, and do not document how they say so.
 */
static bool is_unsupported(const struct browser *browser, const struct error *err)
{
    return err->code == ERR_NO_FILE || err->code == ERR_NO_METHOD ||
           (remote_is_signed(browser->remote) && remote_last_status(browser->remote) == 400);
}

bool browser_namespaces(const struct browser *browser, const char *parent, struct strings *ret,
                        struct error *err)
{
    SCOPED_ARENA(scratch);
    json_auto_t *items = json_array();
    const char *filter = *parent ? arena_printf(&scratch, "parent=%s&",
                                                spell_namespace(browser, &scratch, parent))
                                 : "";
    size_t i;
    const json_t *levels;

    *ret = (struct strings){ 0 };
    if (!list_all(browser,
                  arena_printf(&scratch, "%s?%s", browser_namespaces_route(browser, &scratch),
                               filter),
                  "namespaces", items, err))
        return *parent && remote_is_signed(browser->remote) && json_array_size(items) == 0 &&
               is_unsupported(browser, err);
    /* A catalog with no nesting may ignore the parent. */
    json_array_foreach (items, i, levels) {
        const char *ns = names_from_json(browser->arena, levels);

        if (names_within(ns, parent) && !text_equal(ns, parent))
            strings_add(browser->arena, ret, ns);
    }
    return true;
}

bool browser_entries(const struct browser *browser, enum kind kind, const char *ns,
                     struct strings *ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    json_auto_t *items = json_array();
    size_t i;
    const json_t *item;

    *ret = (struct strings){ 0 };
    if (!list_all(browser,
                  route_in(browser, &scratch, ns, kind == KIND_VIEW ? "/views?" : "/tables?"),
                  "identifiers", items, err))
        return kind == KIND_VIEW && json_array_size(items) == 0 && is_unsupported(browser, err);
    json_array_foreach (items, i, item) {
        if (member_text(item, "name"))
            strings_add(browser->arena, ret,
                        arena_strdup(browser->arena, member_text(item, "name")));
    }
    return true;
}

bool browser_load_namespace(const struct browser *browser, const char *ns, json_t **ret,
                            struct error *err)
{
    SCOPED_ARENA(scratch);

    return remote_call(browser->remote, route_in(browser, &scratch, ns, ""), NULL, ret, err);
}

bool browser_load(const struct browser *browser, enum kind kind, const struct ident *ident,
                  const char *query, json_t **ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *rest = arena_printf(&scratch, "/%ss/%s%s", kind_noun(kind),
                                    percent_encode(&scratch, ident->name, ""), query);

    return remote_call(browser->remote, route_in(browser, &scratch, ident->ns, rest), NULL, ret,
                       err);
}

bool browser_count(const struct browser *browser, const struct ident *table, int64_t snapshot_id,
                   json_t **ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *route = arena_printf(&scratch,
                                     "%s/namespaces/%s/tables/%s/counts?snapshot=%" PRId64,
                                     browser->prefix, spell_namespace(browser, &scratch, table->ns),
                                     percent_encode(&scratch, table->name, ""), snapshot_id);

    return remote_call(browser->remote, route, NULL, ret, err);
}
