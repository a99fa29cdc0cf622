/* Checks who may set and see protections. The database enforces them. */
#include "bergd/catalog/protection.h"

#include "bergd/db/protections.h"
#include "call.h"

bool catalog_protect(const struct call *call, const char *names, bool protects, struct error *err)
{
    struct db_author author = call_author(call);
    const char *path = naming_path(call, names, NULL);

    if (!grants_cover(call->caller, RIGHT_ADMIN, path))
        return grants_refuse(call->caller, RIGHT_ADMIN, path, err);
    return (protects ? db_protect : db_unprotect)(call_db(call), &author, names, err);
}

bool catalog_list_protections(const struct call *call, json_t **ret, struct error *err)
{
    struct protections all;

    if (!db_list_protections(call_db(call), call->arena, call->warehouse->config->name, &all, err))
        return false;
    *ret = json_array();
    for (size_t i = 0; i < all.count; i++) {
        const struct protection *each = &all.items[i];

        if (grants_reach(call->caller, RIGHT_READ, naming_path(call, each->names, NULL)))
            json_array_append_new(*ret,
                                  json_pack("{s:o, s:s?, s:I}", "path", names_to_json(each->names),
                                            "protected-by", each->author, "protected-ms",
                                            (json_int_t)each->time_ms));
    }
    return true;
}
