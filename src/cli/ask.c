/* Sends a command's one request, and prints the reply. */
#include "ask.h"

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
