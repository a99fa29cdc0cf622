#include "call.h"

#define MAX_ATTEMPTS 10

struct store_author call_author(const struct call *call)
{
    return (struct store_author){ call->warehouse->config->name, call->caller->name,
                                  call->deadline };
}

bool call_check_write(const struct call *call, const char *ns, const char *name, struct error *err)
{
    const char *path = naming_path(call, ns, name);

    return grants_cover(call->caller, RIGHT_WRITE, path) ||
           grants_refuse(call->caller, RIGHT_WRITE, path, err);
}

bool call_find_namespace(const struct call *call, const char *ns, struct namespace_row *ret,
                         struct error *err)
{
    return store_find_namespace(call_store(call), call->arena, call->warehouse->config->name, ns,
                                ret, err);
}

bool call_find_table(const struct call *call, const struct ident *ident, struct entry *ret,
                     struct error *err)
{
    return store_find_table(call_store(call), call->arena, call->warehouse->config->name, ident,
                            ret, err);
}

bool call_should_retry(int *attempts, struct error *err)
{
    if (err->code != ERR_STALE)
        return false;
    return ++*attempts < MAX_ATTEMPTS ||
           error_wrap(err, ERR_CONFLICT, "Gave up after %d attempts", MAX_ATTEMPTS);
}
