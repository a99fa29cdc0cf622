/* The routes for principals and grants. */
#include "bergd/catalog/principals.h"

#include "reply.h"

static bool serve(catalog_operation *operation, struct request *request, struct http_reply *reply,
                  struct error *err)
{
    struct catalog_call call = request_catalog_call(request);
    json_t *body;

    pairs_add(call.arena, &reply->headers, "Cache-Control", "no-store");
    return operation(&call, request->body, &body, err) && reply_json(call.arena, reply, body);
}

bool handle_list_principals(struct request *request, struct http_reply *reply, struct error *err)
{
    return serve(principals_list, request, reply, err);
}

bool handle_add_principal(struct request *request, struct http_reply *reply, struct error *err)
{
    return serve(principals_add, request, reply, err);
}

bool handle_rotate_principal(struct request *request, struct http_reply *reply, struct error *err)
{
    return serve(principals_rotate, request, reply, err);
}

bool handle_update_principal(struct request *request, struct http_reply *reply, struct error *err)
{
    return serve(principals_update, request, reply, err);
}

bool handle_remove_principal(struct request *request, struct http_reply *reply, struct error *err)
{
    return serve(principals_remove, request, reply, err);
}

bool handle_grant(struct request *request, struct http_reply *reply, struct error *err)
{
    return serve(grants_add, request, reply, err);
}

bool handle_revoke(struct request *request, struct http_reply *reply, struct error *err)
{
    return serve(grants_revoke, request, reply, err);
}

bool handle_list_grants(struct request *request, struct http_reply *reply, struct error *err)
{
    const char *path = pairs_get(&request->query, "path");

    if (!path || !utf8_valid(path))
        return error_set(err, ERR_INVALID,
                         "Give a path, as in ?path=warehouse/namespace/table, or ?path=*");
    json_auto_t *query = json_pack("{s:s}", "path", path);
    struct request with_body = *request;

    with_body.body = query;
    return serve(grants_list, &with_body, reply, err);
}
