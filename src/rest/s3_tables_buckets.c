/* The S3 Tables API's table buckets and namespaces. */
#include <stdlib.h>

#include "bergd/auth/grants.h"
#include "bergd/base/fields.h"
#include "bergd/catalog/listing.h"
#include "bergd/catalog/namespaces.h"
#include "bergd/catalog/warehouses.h"
#include "reply.h"
#include "s3_tables.h"

static json_t *describe_bucket(struct arena *arena, const struct warehouse_config *config)
{
    return json_pack("{s:s, s:s, s:s, s:s, s:s}", "arn", s3_tables_bucket_arn(arena, config->name),
                     "name", config->name, "ownerAccountId", S3_TABLES_ACCOUNT, "createdAt",
                     clock_format(config->added_ms).text, "type", "customer");
}

bool s3_create_bucket(struct request *request, struct http_reply *reply, struct error *err)
{
    struct arena *arena = request->call.arena;
    const struct warehouse_config *added;

    return fields_check(request->body, FIELDS(REQUIRED("name", STRING)), err) &&
           s3_tables_refuse_extras(request->body, err) &&
           request_add_warehouse(request, member_text(request->body, "name"), NULL, &added, err) &&
           reply_json(arena, reply,
                      json_pack("{s:s}", "arn", s3_tables_bucket_arn(arena, added->name)));
}

bool s3_get_bucket(struct request *request, struct http_reply *reply, struct error *err)
{
    (void)err;
    return reply_json(request->call.arena, reply,
                      describe_bucket(request->call.arena, request->call.warehouse->config));
}

bool s3_list_buckets(struct request *request, struct http_reply *reply, struct error *err)
{
    const struct config *settings = request->service->settings;
    struct arena *arena = request->call.arena;
    bool wants_amazons = text_equal(pairs_get(&request->query, "type"), "aws");
    struct strings names = { 0 };
    struct pager pager;

    if (!pager_begin(request, "maxBuckets", &pager, err))
        return false;
    for (size_t i = 0; i < settings->warehouse_count && !wants_amazons; i++) {
        const struct warehouse_config *config = &settings->warehouses[i];

        if (!config->is_removed && grants_reach(request->call.caller, RIGHT_READ, config->name))
            strings_add(arena, &names, config->name);
    }
    strings_sort(&names);
    for (size_t i = 0; i < names.count && !pager.has_more; i++) {
        if (pager_takes(&pager, names.items[i], names.items[i]))
            json_array_append_new(pager.items,
                                  describe_bucket(arena,
                                                  config_warehouse(settings, names.items[i])));
    }
    return pager_reply(request, reply, &pager, "tableBuckets");
}

bool s3_delete_bucket(struct request *request, struct http_reply *reply, struct error *err)
{
    (void)reply;
    return warehouse_remove(&request->call, err);
}

bool s3_create_namespace(struct request *request, struct http_reply *reply, struct error *err)
{
    const struct call *call = &request->call;
    struct namespace_info info;

    if (json_array_size(json_object_get(request->body, "namespace")) != 1)
        return error_set(err, ERR_INVALID, "namespace must be a list of one name");
    return catalog_create_namespace(call, request->body, &info, err) &&
           reply_json(call->arena, reply,
                      json_pack("{s:s, s:o}", "tableBucketARN",
                                s3_tables_bucket_arn(call->arena, call->warehouse->config->name),
                                "namespace", names_to_json(info.ns)));
}

static json_t *describe_namespace(const struct namespace_info *info)
{
    return json_pack("{s:o, s:s, s:s, s:s}", "namespace", names_to_json(info->ns), "createdAt",
                     clock_format(info->created_ms).text, "createdBy", S3_TABLES_ACCOUNT,
                     "ownerAccountId", S3_TABLES_ACCOUNT);
}

bool s3_get_namespace(struct request *request, struct http_reply *reply, struct error *err)
{
    struct namespace_info info;

    return catalog_load_namespace(&request->call, request->ident.ns, &info, err) &&
           reply_json(request->call.arena, reply, describe_namespace(&info));
}

bool s3_list_namespaces(struct request *request, struct http_reply *reply, struct error *err)
{
    struct pager pager;
    struct page all;

    if (!pager_begin(request, "maxNamespaces", &pager, err) ||
        !catalog_list_namespaces(&request->call,
                                 &(struct page_request){ "", pager.after, .size = SIZE_MAX }, &all,
                                 err))
        return false;
    for (size_t i = 0; i < all.names.count && !pager.has_more; i++) {
        struct namespace_info info;

        if (!pager_takes(&pager, all.names.items[i], all.names.items[i]))
            continue;
        if (catalog_load_namespace(&request->call, all.names.items[i], &info, err))
            json_array_append_new(pager.items, describe_namespace(&info));
        else if (err->code != ERR_NO_NAMESPACE)
            return false;
    }
    return pager_reply(request, reply, &pager, "namespaces");
}
