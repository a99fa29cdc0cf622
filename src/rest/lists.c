/* The list routes, and their paging. A page token is the page's last name, in hex. */
#include "bergd/auth/grants.h"
#include "bergd/base/fields.h"
#include "bergd/catalog/listing.h"
#include "bergd/catalog/naming.h"
#include "reply.h"

#define DEFAULT_PAGE_SIZE 1000

/* Some clients ignore page tokens, so one that asks for no page gets the whole list. */
static bool read_paging(const struct request *request, struct page_request *page, struct error *err)
{
    const char *token = pairs_get(&request->query, "pageToken");
    const char *size_text = pairs_get(&request->query, "pageSize");
    int64_t size = DEFAULT_PAGE_SIZE;

    if (size_text && (!text_to_int64(size_text, &size) || size < 1))
        return error_set(err, ERR_INVALID, "pageSize must be a positive integer");
    page->size = token || size_text ? (size_t)size : SIZE_MAX;
    page->after = token ? hex_decode(request->call.arena, token) : "";
    return page->after || error_set(err, ERR_INVALID, "pageToken is not one that bergd gave out");
}

/* Takes over `items`. */
static bool reply_page(struct request *request, struct http_reply *reply, const struct page *page,
                       const char *member, json_t *items)
{
    json_t *body = json_pack("{s:o}", member, items);

    if (page->more) {
        const char *last = page->names.items[page->names.count - 1];

        member_set_text(body, "next-page-token",
                        hex_encode(request->call.arena, last, strlen(last)));
    }
    return reply_json(request->call.arena, reply, body);
}

static bool list_children(const struct call *call, const struct page_request *wanted,
                          struct page *ret, struct error *err)
{
    const char *path = naming_path(call, wanted->ns, NULL);

    if (*wanted->ns &&
        !naming_check_namespace(&call->warehouse->settings->server.limits, wanted->ns, err))
        return false;
    if (!grants_reach(call->caller, RIGHT_READ, path))
        return grants_refuse(call->caller, RIGHT_READ, path, err);
    return catalog_list_namespaces(call, wanted, ret, err);
}

bool handle_list_namespaces(struct request *request, struct http_reply *reply, struct error *err)
{
    const char *parent = pairs_get(&request->query, "parent");
    struct page_request wanted = { .ns = parent ? parent : "" };
    struct page page = { 0 };

    if (!read_paging(request, &wanted, err))
        return false;
    if (!list_children(&request->call, &wanted, &page, err)) {
        /* PyIceberg 0.12 escapes the parent twice. */
        const char *unescaped = percent_decode(request->call.arena, wanted.ns);
        struct error second_error;

        if (!unescaped || text_equal(unescaped, wanted.ns) || reply_status_of(err) >= 500)
            return false;
        wanted.ns = unescaped;
        if (!list_children(&request->call, &wanted, &page, &second_error))
            return false;
    }
    json_t *items = json_array();

    for (size_t i = 0; i < page.names.count; i++)
        json_array_append_new(items, names_to_json(page.names.items[i]));
    return reply_page(request, reply, &page, "namespaces", items);
}

static bool list_entries(struct request *request, enum kind kind, struct http_reply *reply,
                         struct error *err)
{
    struct page_request wanted = { .ns = request->ident.ns, .kind = kind };
    struct page page = { 0 };

    if (!read_paging(request, &wanted, err) ||
        !catalog_list_entries(&request->call, &wanted, &page, err))
        return false;
    json_auto_t *levels = names_to_json(wanted.ns);
    json_t *items = json_array();

    for (size_t i = 0; i < page.names.count; i++)
        json_array_append_new(items, json_pack("{s:O, s:s}", "namespace", levels, "name",
                                               page.names.items[i]));
    return reply_page(request, reply, &page, "identifiers", items);
}

bool handle_list_tables(struct request *request, struct http_reply *reply, struct error *err)
{
    return list_entries(request, KIND_TABLE, reply, err);
}

bool handle_list_views(struct request *request, struct http_reply *reply, struct error *err)
{
    return list_entries(request, KIND_VIEW, reply, err);
}
