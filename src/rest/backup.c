/* The routes about the whole catalog: its backup, and resuming it. */
#include "bergd/backup/resume.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/db/dump.h"
#include "reply.h"

bool handle_backup(struct request *request, struct http_reply *reply, struct error *err)
{
    struct arena *arena = request->call.arena;
    SCOPED_BUF(dump);

    if (!db_dump(request->service->catalog->db, arena, &(struct dump_header){ 0 },
                 request->http->lease, &dump, err))
        return false;
    size_t len = dump.len;

    rope_add(&reply->body, (struct slice){ buf_finish(&dump, arena), len });
    pairs_add(arena, &reply->headers, "Content-Type", "application/gzip");
    pairs_add(arena, &reply->headers, "Cache-Control", "no-store");
    return true;
}

static json_t *describe_resumption(const struct resumption *item)
{
    return json_pack("{s:s, s:s, s:b, s:o?, s:o}", "warehouse", item->warehouse->config->name,
                     "hold", item->reason, "disowned", item->disowned, "superseded-ms",
                     item->superseded_ms != 0 ? json_integer(item->superseded_ms) : NULL, "lacking",
                     json_from_strings(&item->lacking));
}

bool handle_resume(struct request *request, struct http_reply *reply, struct error *err)
{
    size_t count = request->service->settings->warehouse_count;
    struct resumption *items = ARENA_NEW(request->call.arena, struct resumption, count);

    for (size_t i = 0; i < count; i++)
        items[i].warehouse = &request->service->warehouses[i];
    if (!fields_check(request->body, FIELDS(OPTIONAL("force", BOOL)), err) ||
        !backup_resume(&request->call, request->service->catalog->db, items, count,
                       member_bool(request->body, "force"), err))
        return false;
    json_t *resumed = json_array();

    for (const struct resumption *item = items; item < items + count; item++) {
        if (item->reason)
            json_array_append_new(resumed, describe_resumption(item));
    }
    return reply_json(request->call.arena, reply, json_pack("{s:o}", "resumed", resumed));
}
