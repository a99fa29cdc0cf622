#include "bergd/catalog/tables.h"

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "reply.h"

/* The storage settings of a table. Any at all would outrank a DuckDB user's own keys. */
#define NO_CONFIG ",\"config\":{}}"

/* The metadata is sent from the cached table itself, which the request's arena holds. */
static bool reply_table(struct request *request, struct http_reply *reply,
                        const struct entry_info *info, const char *ending)
{
    SCOPED_BUF(opening);

    buf_putc(&opening, '{');
    if (info->metadata_location) {
        json_auto_t *location = json_string(info->metadata_location);

        buf_puts(&opening, "\"metadata-location\":");
        json_write(&opening, location);
        buf_putc(&opening, ',');
    }
    buf_puts(&opening, "\"metadata\":");
    rope_add(&reply->body, slice_of(buf_finish(&opening, request->call.arena)));
    rope_extend(&reply->body, metadata_text(info->metadata));
    rope_add(&reply->body, slice_of(ending));
    return true;
}

bool handle_create_table(struct request *request, struct http_reply *reply, struct error *err)
{
    struct entry_info info;

    return catalog_create_table(&request->call, request->ident.ns, request->body, &info, err) &&
           reply_table(request, reply, &info, NO_CONFIG);
}

bool handle_load_table(struct request *request, struct http_reply *reply, struct error *err)
{
    struct entry_info info;

    return catalog_load_table(&request->call, &request->ident, &info, err) &&
           reply_table(request, reply, &info, NO_CONFIG);
}

bool handle_commit_table(struct request *request, struct http_reply *reply, struct error *err)
{
    struct entry_info info;

    return catalog_commit_table(&request->call, &request->ident, request->body, &info, err) &&
           reply_table(request, reply, &info, "}");
}

bool handle_table_exists(struct request *request, struct http_reply *reply, struct error *err)
{
    (void)reply;
    return catalog_find_table(&request->call, &request->ident, err);
}

bool handle_drop_table(struct request *request, struct http_reply *reply, struct error *err)
{
    const char *flag = pairs_get(&request->query, "purgeRequested");
    bool purge = text_equal_nocase(flag, "true");

    (void)reply;
    if (flag && !purge && !text_equal_nocase(flag, "false"))
        return error_set(err, ERR_INVALID, "purgeRequested must be true or false");
    return catalog_drop_table(&request->call, &request->ident, purge, err);
}

bool handle_rename_table(struct request *request, struct http_reply *reply, struct error *err)
{
    (void)reply;
    return catalog_rename_table(&request->call, request->body, err);
}

/* Engines send one after each scan and commit. It is acknowledged and not kept. */
bool handle_report_metrics(struct request *request, struct http_reply *reply, struct error *err)
{
    (void)reply;
    return fields_check(request->body, FIELDS(REQUIRED("report-type", STRING)), err) &&
           catalog_find_table(&request->call, &request->ident, err);
}

bool handle_commit_transaction(struct request *request, struct http_reply *reply, struct error *err)
{
    (void)reply;
    return catalog_commit_transaction(&request->call, request->body, err);
}
