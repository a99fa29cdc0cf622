#include "origin.h"

#include "bergd/base/text.h"

/* Whether `origin` is that of a page that came from `host`, which may be NULL. */
static bool is_origin_of(struct arena *arena, const char *origin, const char *host)
{
    static const struct pair default_ports[] = { { "http://", ":80" }, { "https://", ":443" } };

    for (size_t i = 0; host && i < ARRAY_LEN(default_ports); i++) {
        const char *authority = text_after(origin, default_ports[i].name);

        if (authority)
            return text_equal_nocase(host, authority) ||
                   text_equal_nocase(host, arena_printf(arena, "%s%s", authority,
                                                        default_ports[i].value));
    }
    return false;
}

/* The page that holds a link gets to see nothing of where it leads. */
static bool follows_a_link(const struct http_request *http)
{
    return text_equal(http->method, "GET") &&
           text_equal(pairs_get(&http->headers, "sec-fetch-dest"), "document");
}

static bool is_foreign(const struct http_request *http)
{
    const char *site = pairs_get(&http->headers, "sec-fetch-site");
    const char *origin = pairs_get(&http->headers, "origin");

    /* The browser's own verdict holds behind any proxy, but comes only by HTTPS or on loopback. */
    if (site)
        return words_find(WORDS("same-origin", "none"), site) < 0 && !follows_a_link(http);
    /* A foreign page could set the proxy's header only after a preflight, which is refused. */
    return origin && !is_origin_of(http->arena, origin, pairs_get(&http->headers, "host")) &&
           !is_origin_of(http->arena, origin, pairs_get(&http->headers, "x-forwarded-host"));
}

bool origin_check(const struct http_request *http, struct error *err)
{
    return !is_foreign(http) ||
           error_set(err, ERR_FORBIDDEN,
                     "A web page of another origin may not call this catalog. If the page is "
                     "bergd's own, have the proxy pass on Host or set X-Forwarded-Host");
}
