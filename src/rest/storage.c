#include "storage.h"

#include "bergd/access/settings.h"
#include "bergd/access/signing.h"
#include "bergd/base/json.h"
#include "reply.h"

static struct delegation read_delegation(const struct pairs *headers)
{
    const char *authorization = pairs_get(headers, "authorization");
    struct delegation wanted = { 0 };
    bool asked = false;

    for (const struct pair *header = headers->items; header < headers->items + headers->count;
         header++) {
        if (!text_equal(header->name, "x-iceberg-access-delegation"))
            continue;
        asked = true;
        wanted.keys |= strcasestr(header->value, "vended-credentials") != NULL;
        wanted.signing |= strcasestr(header->value, "remote-signing") != NULL;
    }
    /* Amazon's catalogs vend unasked, and the pair that signed this is of no use at the store. */
    wanted.keys |= !asked && authorization && text_after(authorization, "AWS4-");
    return wanted;
}

static void forbid_storing(struct request *request, struct http_reply *reply)
{
    pairs_add(request->call.arena, &reply->headers, "Cache-Control", "no-store");
}

bool storage_members(struct request *request, struct http_reply *reply,
                     const struct entry_info *info, const char **ret, struct error *err)
{
    json_t *settings;

    if (!access_table_settings(&request->call, request->service->vended, info,
                               read_delegation(&request->http->headers), &settings, err))
        return false;
    *ret = NO_STORAGE;
    if (settings) {
        char *members = json_to_text(request->call.arena, settings);

        members[0] = ',';
        members[strlen(members) - 1] = '\0';
        *ret = members;
        forbid_storing(request, reply);
    }
    return true;
}

bool handle_load_credentials(struct request *request, struct http_reply *reply, struct error *err)
{
    json_t *credentials;

    forbid_storing(request, reply);
    return access_table_credentials(&request->call, request->service->vended, &request->ident,
                                    &credentials, err) &&
           reply_json(request->call.arena, reply,
                      json_pack("{s:O}", "storage-credentials", credentials));
}

bool handle_sign(struct request *request, struct http_reply *reply, struct error *err)
{
    struct signature signature;

    if (!access_sign(&request->call, &request->ident, request->body, &signature, err))
        return false;
    /* On exactly this word, Java keeps the signature for 30 s. */
    pairs_add(request->call.arena, &reply->headers, "Cache-Control",
              signature.reusable ? "private" : "no-cache");
    return reply_json(request->call.arena, reply, json_incref(signature.reply));
}
