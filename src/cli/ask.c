/* Sends a command's one request, and prints the reply. */
#include "ask.h"

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/names.h"
#include "bergd/config/lines.h"
#include "output.h"

enum exit_status ask(const struct invocation *invocation, struct question question,
                     struct error *err)
{
    json_auto_t *body = question.body;
    json_auto_t *reply = NULL;
    struct remote *remote;

    if (!remote_open(invocation, question.path, &remote, err))
        return EXIT_BAD_INPUT;
    if (!remote_call(remote, question.route, body, &reply, err))
        return EXIT_FAILED;
    if (!print_json(invocation, reply))
        question.print(invocation, reply);
    return EXIT_DONE;
}

bool check_utf8(const struct invocation *invocation, struct error *err)
{
    bool is_valid = true;

    for (size_t i = 0; i < invocation->operands.count; i++)
        is_valid &= utf8_valid(invocation->operands.items[i]);
    for (size_t i = 0; i < invocation->flags.count; i++)
        is_valid &= utf8_valid(invocation->flags.items[i].value);
    return is_valid || error_set(err, ERR_INVALID, "an argument is not valid UTF-8");
}

bool target_parse_below(struct arena *arena, const char *text, struct target *ret,
                        struct error *err)
{
    return target_parse(arena, text, ret, err) &&
           (*ret->names ||
            error_set(err, ERR_INVALID, "give a PATH such as warehouse/namespace/table"));
}

bool target_read_new_name(struct arena *arena, const struct target *source, const char *text,
                          const char **ret, struct error *err)
{
    struct target to;

    if (!target_parse(arena, text, &to, err))
        return false;
    *ret = *to.names ? to.names : names_join(arena, names_parent(arena, source->names), to.path);
    return !*to.names || text_equal(to.warehouse, source->warehouse) ||
           error_set(err, ERR_INVALID, "give a new name, or a PATH in warehouse %s",
                     source->warehouse);
}

struct strings flag_items(const struct invocation *invocation, const char *name)
{
    struct strings items = { 0 };

    for (size_t i = 0; i < invocation->flags.count; i++) {
        const struct pair *flag = &invocation->flags.items[i];

        for (char *rest =
                 text_equal(flag->name, name) ? arena_strdup(invocation->arena, flag->value) : NULL;
             rest;) {
            const char *item = ini_trim(strsep(&rest, ","));

            if (*item)
                strings_add(invocation->arena, &items, item);
        }
    }
    return items;
}

bool ask_for_item(const struct invocation *invocation, const char *list, const char *name,
                  const json_t **ret, struct error *err)
{
    struct remote *remote;
    json_t *reply;
    size_t i;
    const json_t *item;

    *ret = NULL;
    if (!remote_open(invocation, "", &remote, err) || !remote_call(remote, list, NULL, &reply, err))
        return false;
    json_keep(invocation->arena, reply);
    json_array_foreach (json_object_get(reply, list), i, item) {
        if (!*ret && (!name || text_equal(member_text(item, "name"), name)))
            *ret = item;
    }
    return true;
}

bool ask_for_warehouse(const struct invocation *invocation, const struct config *config,
                       const char *name, const struct warehouse_config **ret, struct error *err)
{
    struct warehouse_config *added = ARENA_NEW(invocation->arena, struct warehouse_config, 1);
    const json_t *item = NULL;

    *ret = name ? config_resolve_warehouse(config, name) : config->warehouses;
    if (*ret)
        return true;
    if (config->storage_count > 0 && !ask_for_item(invocation, "warehouses", name, &item, err))
        return false;
    const struct warehouse_config *storage = config_storage(config, member_text(item, "storage"));

    if (!storage && !name)
        return error_set(err, ERR_INVALID,
                         "there is no warehouse yet; add one with bergd warehouse add");
    if (!storage)
        return error_set(err, ERR_INVALID, "%s has no warehouse \"%s\"%s", invocation->config_path,
                         name,
                         config->storage_count > 0 ? ", and none of that name was added" : "");
    *ret = added;
    return config_place_warehouse(invocation->arena, config, storage, member_text(item, "name"),
                                  member_text(item, "location"), added, err);
}
