#include "routes.h"

#define NAMESPACES "/v1/{prefix}/namespaces"
#define NAMESPACE NAMESPACES "/{namespace}"
#define TABLE NAMESPACE "/tables/{table}"

static const struct route routes[] = {
    { "GET", TABLE, GUARD_READ, handle_load_table },
    { "POST", TABLE, GUARD_WRITE, handle_commit_table },
    { "HEAD", TABLE, GUARD_READ, handle_table_exists },
    { "DELETE", TABLE, GUARD_WRITE, handle_drop_table },
    { "POST", TABLE "/metrics", GUARD_READ, handle_report_metrics },
    { "GET", NAMESPACE "/tables", GUARD_READ_WITHIN, handle_list_tables },
    { "POST", NAMESPACE "/tables", GUARD_WRITE_WITHIN, handle_create_table },
    { "POST", "/v1/{prefix}/tables/rename", GUARD_WRITE_WITHIN, handle_rename_table },
    { "POST", "/v1/{prefix}/transactions/commit", GUARD_WRITE_WITHIN, handle_commit_transaction },

    { "GET", NAMESPACES, GUARD_READ_WITHIN, handle_list_namespaces },
    { "POST", NAMESPACES, GUARD_WRITE_WITHIN, handle_create_namespace },
    { "GET", NAMESPACE, GUARD_READ_WITHIN, handle_load_namespace },
    { "HEAD", NAMESPACE, GUARD_READ_WITHIN, handle_namespace_exists },
    { "DELETE", NAMESPACE, GUARD_WRITE, handle_drop_namespace },
    { "POST", NAMESPACE "/properties", GUARD_WRITE, handle_update_namespace },

    { "GET", "/v1/config", GUARD_SIGNED_IN, handle_config },
    { "POST", "/v1/oauth/tokens", GUARD_OPEN, handle_token },
    { "GET", "/healthz", GUARD_OPEN, handle_health },
    { "HEAD", "/healthz", GUARD_OPEN, handle_health },
    { "GET", "/readyz", GUARD_OPEN, handle_ready },
    { "HEAD", "/readyz", GUARD_OPEN, handle_ready },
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
        else if (text_after(pattern, "{table}"))
            match->table = segment;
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
