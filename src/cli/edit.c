/* `bergd rename`, `drop` and `set`: small changes to a table, a view or a namespace. */
#include "ask.h"
#include "bergd/base/fields.h"
#include "bergd/base/names.h"
#include "bergd/config/lines.h"
#include "output.h"

/* Adds the target's "path" to the question's body. */
static enum exit_status ask_about(const struct invocation *invocation, const struct target *target,
                                  struct question question, struct error *err)
{
    json_object_set_new(question.body, "path", names_to_json(target->names));
    question.route = warehouse_route(invocation->arena, target->warehouse, question.route);
    return ask(invocation, question, err);
}

static void print_renamed(const struct invocation *invocation, const json_t *reply)
{
    struct arena *arena = invocation->arena;

    print_line(stdout, "The %s is now %.*s/%s.", member_text(reply, "kind"),
               (int)strcspn(invocation->operand, "/"), invocation->operand,
               path_spell(arena, names_from_json(arena, json_object_get(reply, "path"))));
}

static enum exit_status rename_path(const struct invocation *invocation, struct error *err)
{
    struct target from;
    const char *to;

    if (!target_parse_below(invocation->arena, invocation->operand, &from, err) ||
        !target_read_new_name(invocation->arena, &from, invocation->operands.items[1], &to, err))
        return EXIT_BAD_INPUT;
    return ask_about(invocation, &from,
                     (struct question){ from.warehouse, "rename",
                                        json_pack("{s:o}", "to", names_to_json(to)),
                                        print_renamed },
                     err);
}

static void print_dropped(const struct invocation *invocation, const json_t *reply)
{
    const char *kind = member_text(reply, "kind");

    print_line(stdout, "The %s %s is dropped.%s", kind, invocation->operand,
               text_equal(kind, "namespace") ? ""
               : pairs_get(&invocation->flags, "purge")
                   ? " Its files go after purge_delay; until then, bergd undrop brings it back."
                   : " Its files stay, and bergd undrop brings it back.");
}

static enum exit_status drop(const struct invocation *invocation, struct error *err)
{
    bool purge = pairs_get(&invocation->flags, "purge");
    struct target target;

    if (!target_parse_below(invocation->arena, invocation->operand, &target, err))
        return EXIT_BAD_INPUT;
    return ask_about(invocation, &target,
                     (struct question){ target.path, "drop", json_pack("{s:b}", "purge", purge),
                                        print_dropped },
                     err);
}

static bool read_changes(const struct invocation *invocation, json_t *updates, json_t *removals,
                         struct error *err)
{
    for (size_t i = 1; i < invocation->operands.count; i++) {
        char *value = arena_strdup(invocation->arena, invocation->operands.items[i]);
        const char *key = ini_trim(strsep(&value, "="));

        if (!value || !*key)
            return error_set(err, ERR_INVALID,
                             "write each property as KEY=VALUE, with no space around the =; "
                             "--unset removes one");
        if (member_exists(updates, key))
            return error_set(err, ERR_INVALID, "%s is given twice", key);
        member_set_text(updates, key, value);
    }
    struct strings keys = flag_items(invocation, "unset");

    for (size_t i = 0; i < keys.count; i++) {
        if (member_exists(updates, keys.items[i]))
            return error_set(err, ERR_INVALID, "%s is both set and unset", keys.items[i]);
        json_array_append_new(removals, json_string(keys.items[i]));
    }
    return json_object_size(updates) + keys.count > 0 ||
           error_set(err, ERR_INVALID,
                     "give KEY=VALUE or --unset KEY; bergd show prints the properties");
}

static void print_set(const struct invocation *invocation, const json_t *reply)
{
    print_line(stdout, "The properties of the %s %s are changed.", member_text(reply, "kind"),
               invocation->operand);
}

static enum exit_status set(const struct invocation *invocation, struct error *err)
{
    json_auto_t *updates = json_object();
    json_auto_t *removals = json_array();
    struct target target;

    if (!check_utf8(invocation, err) ||
        !target_parse_below(invocation->arena, invocation->operand, &target, err) ||
        !read_changes(invocation, updates, removals, err))
        return EXIT_BAD_INPUT;
    return ask_about(invocation, &target,
                     (struct question){
                         target.path, "set",
                         json_pack("{s:O, s:O}", "updates", updates, "removals", removals),
                         print_set },
                     err);
}

const struct command rename_command = {
    .name = "rename",
    .operand = "PATH NEW",
    .summary = "Give a table or view another name, or another PATH in its warehouse",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = rename_path,
};

const struct command drop_command = {
    .name = "drop",
    .operand = "PATH",
    .summary = "Drop a table, a view or an empty namespace",
    .flags = FLAGS({ "purge", NULL, "also delete the table's files, after purge_delay" },
                   REMOTE_FLAGS),
    .run = drop,
};

const struct command set_command = {
    .name = "set",
    .operand = "PATH [KEY=VALUE...]",
    .summary = "Set properties of a table, a view or a namespace",
    .flags = FLAGS({ "unset", "KEY,...", "remove these properties" }, REMOTE_FLAGS),
    .run = set,
};
