/* `bergd warehouse`: adds, lists and removes warehouses. */
#include "ask.h"
#include "bergd/base/fields.h"
#include "output.h"

static void print_added(const struct invocation *invocation, const json_t *reply)
{
    print_line(stdout, "Warehouse %s is at %s.", invocation->operand,
               member_text(reply, "location"));
}

static enum exit_status add(const struct invocation *invocation, struct error *err)
{
    if (!check_utf8(invocation, err))
        return EXIT_BAD_INPUT;
    json_t *body = json_pack("{s:s, s:s*}", "name", invocation->operand, "storage",
                             pairs_get(&invocation->flags, "storage"));

    return ask(invocation, (struct question){ "", "warehouses", body, print_added }, err);
}

static void print_list(const struct invocation *invocation, const json_t *reply)
{
    struct table_text table = table_text_new(invocation->arena,
                                             WORDS("NAME", "STORAGE", "LOCATION", "STATE"));
    size_t i;
    const json_t *item;

    json_array_foreach (json_object_get(reply, "warehouses"), i, item) {
        const char *location = member_text(item, "location");
        const char *storage = member_text(item, "storage");

        table_text_add(&table, WORDS(member_text(item, "name"),
                                     storage    ? storage
                                     : location ? "(INI file)"
                                                : "-",
                                     location ? location : "-",
                                     member_text(item, "hold") ? "on hold" : "ok"));
    }
    table_text_print(&table, "There is no warehouse yet, or none that you may see.");
}

static enum exit_status list(const struct invocation *invocation, struct error *err)
{
    return ask(invocation, (struct question){ "", "warehouses", NULL, print_list }, err);
}

static void print_removed(const struct invocation *invocation, const json_t *reply)
{
    print_line(stdout,
               "Warehouse %s is removed, with its grants. Its journal stays at %s, and purges "
               "there go on.",
               invocation->operand, member_text(reply, "location"));
}

static enum exit_status remove_warehouse(const struct invocation *invocation, struct error *err)
{
    if (!check_utf8(invocation, err))
        return EXIT_BAD_INPUT;
    return ask(invocation,
               (struct question){ "", "warehouses/remove",
                                  json_pack("{s:s}", "name", invocation->operand), print_removed },
               err);
}

const struct command warehouse_add_command = {
    .name = "warehouse add",
    .operand = "NAME",
    .summary = "Add a warehouse at ROOT/NAME of a [storage] section",
    .flags =
        FLAGS({ "storage", "NAME", "which section (default: the only one, or [storage default])" },
              REMOTE_FLAGS),
    .run = add,
};

const struct command warehouse_list_command = {
    .name = "warehouse list",
    .summary = "List the warehouses, and where each is",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = list,
};

const struct command warehouse_remove_command = {
    .name = "warehouse remove",
    .operand = "NAME",
    .summary = "Remove an added warehouse that has no namespace",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = remove_warehouse,
};
