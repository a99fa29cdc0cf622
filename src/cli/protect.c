/* `bergd protect` and `unprotect`. */
#include "ask.h"
#include "bergd/base/clock.h"
#include "bergd/base/fields.h"
#include "bergd/base/names.h"
#include "output.h"

static void print_change(const struct invocation *invocation, const json_t *reply)
{
    print_line(stdout,
               member_bool(reply, "protected") ? "%s is protected: nothing at or below it can be "
                                                 "dropped, renamed or overwritten by a register."
                                               : "The protection of %s is lifted.",
               invocation->operand);
}

static enum exit_status change(const struct invocation *invocation, const char *verb,
                               struct error *err)
{
    struct target target;

    if (!target_parse(invocation->arena, invocation->operand, &target, err))
        return EXIT_BAD_INPUT;
    return ask(invocation,
               (struct question){
                   target.path, warehouse_route(invocation->arena, target.warehouse, verb),
                   json_pack("{s:o}", "path", names_to_json(target.names)), print_change },
               err);
}

static bool collect(struct arena *arena, struct remote *remote, const struct target *target,
                    json_t *found, struct error *err)
{
    json_t *all;
    size_t i;
    json_t *item;

    if (!remote_gather(remote, target, "protections", &all, err))
        return false;
    json_array_foreach (all, i, item) {
        const char *path = names_join(arena, member_text(item, "warehouse"),
                                      names_from_json(arena, json_object_get(item, "path")));

        json_object_del(item, "warehouse"); /* the path has it now */
        member_set_text(item, "path", path_spell(arena, path));
        if (names_within(path, target->path) || names_within(target->path, path))
            json_array_append(found, item);
    }
    return true;
}

static enum exit_status list(const struct invocation *invocation, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct table_text table = table_text_new(arena, WORDS("PATH", "BY", "SINCE"));
    json_t *found = json_array();
    json_auto_t *report = json_pack("{s:o}", "protections", found);
    struct target target;
    struct remote *remote;
    size_t i;
    const json_t *item;

    if (!target_parse(arena, invocation->operand, &target, err) ||
        !remote_open(invocation, target.path, &remote, err))
        return EXIT_BAD_INPUT;
    if (!collect(arena, remote, &target, found, err))
        return EXIT_FAILED;
    json_array_foreach (found, i, item)
        table_text_add(&table,
                       WORDS(member_text(item, "path"), member_text(item, "protected-by"),
                             arena_printf(arena, "%.19sZ",
                                          clock_format(member_int(item, "protected-ms")).text)));
    if (!print_json(invocation, report))
        table_text_print(&table, "Nothing is protected.");
    return EXIT_DONE;
}

static enum exit_status protect(const struct invocation *invocation, struct error *err)
{
    if (pairs_get(&invocation->flags, "list"))
        return list(invocation, err);
    if (invocation->operand)
        return change(invocation, "protect", err);
    error_set(err, ERR_INVALID, "PATH is missing; --list shows what is protected");
    return EXIT_BAD_INPUT;
}

static enum exit_status unprotect(const struct invocation *invocation, struct error *err)
{
    return change(invocation, "unprotect", err);
}

const struct command protect_command = {
    .name = "protect",
    .operand = "[PATH]",
    .summary = "Forbid every drop, rename and overwriting register at or below PATH",
    .flags = FLAGS({ "list", NULL, "show the protections that bear on PATH" }, REMOTE_FLAGS),
    .run = protect,
};

const struct command unprotect_command = {
    .name = "unprotect",
    .operand = "PATH",
    .summary = "Lift the protection of exactly that PATH",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = unprotect,
};
