#include "routes.h"

#define PREFIX "/v1/{prefix}"
#define NAMESPACES PREFIX "/namespaces"
#define NAMESPACE NAMESPACES "/{namespace}"
#define TABLE NAMESPACE "/tables/{table}"
#define VIEW NAMESPACE "/views/{view}"

#define ROUTE(method_, path_, guard_, handler)                                                     \
    .method = #method_, .path = (path_), .guard = GUARD_##guard_, .handle = handle_##handler
#define JSON .takes_json = true
#define REPLAY(handler) .replay = replay_##handler

static const struct route routes[] = {
    { ROUTE(GET, TABLE, READ, load_table) },
    { ROUTE(POST, TABLE, WRITE, commit_table), JSON, REPLAY(commit) },
    { ROUTE(HEAD, TABLE, READ, table_exists) },
    { ROUTE(DELETE, TABLE, WRITE, drop_table), REPLAY(empty) },
    { ROUTE(POST, TABLE "/metrics", READ, report_metrics), JSON },
    { ROUTE(POST, TABLE "/unregister", WRITE, unregister_table), REPLAY(commit) },
    { ROUTE(GET, NAMESPACE "/tables", READ_WITHIN, list_tables) },
    { ROUTE(POST, NAMESPACE "/tables", WRITE_WITHIN, create_table), JSON, REPLAY(load) },
    { ROUTE(POST, NAMESPACE "/register", WRITE_WITHIN, register_table), JSON, REPLAY(load) },
    { ROUTE(POST, PREFIX "/tables/rename", WRITE_WITHIN, rename_table), JSON, REPLAY(empty) },
    { ROUTE(POST, PREFIX "/transactions/commit", WRITE_WITHIN, commit_transaction), JSON,
      REPLAY(empty) },

    { ROUTE(GET, VIEW, READ, load_view) },
    { ROUTE(POST, VIEW, WRITE, commit_view), JSON, REPLAY(load) },
    { ROUTE(HEAD, VIEW, READ, view_exists) },
    { ROUTE(DELETE, VIEW, WRITE, drop_view), REPLAY(empty) },
    { ROUTE(GET, NAMESPACE "/views", READ_WITHIN, list_views) },
    { ROUTE(POST, NAMESPACE "/views", WRITE_WITHIN, create_view), JSON, REPLAY(load) },
    { ROUTE(POST, NAMESPACE "/register-view", WRITE_WITHIN, register_view), JSON, REPLAY(load) },
    { ROUTE(POST, PREFIX "/views/rename", WRITE_WITHIN, rename_view), JSON, REPLAY(empty) },

    { ROUTE(GET, NAMESPACES, READ_WITHIN, list_namespaces) },
    { ROUTE(POST, NAMESPACES, WRITE_WITHIN, create_namespace), JSON, REPLAY(namespace) },
    { ROUTE(GET, NAMESPACE, READ_WITHIN, load_namespace) },
    { ROUTE(HEAD, NAMESPACE, READ_WITHIN, namespace_exists) },
    { ROUTE(DELETE, NAMESPACE, WRITE, drop_namespace), REPLAY(empty) },
    { ROUTE(POST, NAMESPACE "/properties", WRITE, update_namespace), JSON, REPLAY(report) },

    { ROUTE(GET, "/v1/config", SIGNED_IN, config) },
    { ROUTE(POST, "/v1/oauth/tokens", OPEN, token) },
    { ROUTE(GET, "/healthz", OPEN, health) },
    { ROUTE(HEAD, "/healthz", OPEN, health) },
    { ROUTE(GET, "/readyz", OPEN, ready) },
    { ROUTE(HEAD, "/readyz", OPEN, ready) },
};

/*
 * Clients leave doubled slashes around the version and the prefix, and people type a final one.
 * An empty segment anywhere else is an empty name, and is kept so that it can be refused.
 */
static struct strings split_path(struct arena *arena, const char *path)
{
    struct strings raw = text_split(arena, path, '/');
    struct strings kept = { raw.items, 0 };

    for (size_t i = 0; i < raw.count; i++) {
        const char *segment = raw.items[i];

        if (kept.count == 1 && text_equal(kept.items[0], "iceberg") && text_equal(segment, "v1"))
            kept.count = 0;
        if (*segment || (kept.count > 2 && i + 1 < raw.count))
            kept.items[kept.count++] = segment;
    }
    return kept;
}

static bool fits(const char *pattern, const struct strings *segments, struct match *match)
{
    size_t i = 0;

    for (; *pattern == '/' && i < segments->count; i++) {
        const char *segment = segments->items[i];
        size_t len = strcspn(++pattern, "/");

        if (text_after(pattern, "{prefix}"))
            match->prefix = segment;
        else if (text_after(pattern, "{namespace}"))
            match->ns = segment;
        else if (text_after(pattern, "{table}") || text_after(pattern, "{view}"))
            match->name = segment;
        else if (strncmp(pattern, segment, len) != 0 || segment[len] != '\0')
            return false;
        pattern += len;
    }
    return *pattern == '\0' && i == segments->count;
}

bool routes_match(struct arena *arena, const char *method, const char *path, struct match *ret,
                  const char **ret_allowed, struct error *err)
{
    struct strings segments = split_path(arena, path);
    SCOPED_BUF(allowed);

    for (const struct route *route = routes; route < routes + ARRAY_LEN(routes); route++) {
        struct match match = { .route = route };

        if (!fits(route->path, &segments, &match))
            continue;
        if (text_equal(route->method, method)) {
            *ret = match;
            return true;
        }
        buf_puts(&allowed, allowed.len > 0 ? ", " : "");
        buf_puts(&allowed, route->method);
    }
    if (allowed.len == 0)
        return error_set(err, ERR_NO_ROUTE,
                         "bergd has no route %s %s; /v1/config lists those that it has", method,
                         path);
    *ret_allowed = buf_finish(&allowed, arena);
    return error_set(err, ERR_NO_METHOD, "%s takes %s, not %s", path, *ret_allowed, method);
}

json_t *routes_endpoints(void)
{
    json_t *endpoints = json_array();

    for (const struct route *route = routes; route < routes + ARRAY_LEN(routes); route++) {
        if (strstr(route->path, "{prefix}"))
            json_array_append_new(endpoints, json_sprintf("%s %s", route->method, route->path));
    }
    return endpoints;
}
