/* `bergd show`: loads what is at a PATH, and prints it. */
#include "ask.h"
#include "bergd/base/fields.h"
#include "bergd/iceberg/snapshots.h"
#include "browse.h"
#include "describe.h"
#include "output.h"

/* The rest of a table is worth showing even if this fails. */
static void add_counts(const struct browser *browser, const struct ident *ident, json_t *loaded)
{
    const json_t *metadata = json_object_get(loaded, "metadata");
    const json_t *head = json_object_get(metadata, "current-snapshot-id");
    int64_t id = json_is_integer(head) ? json_integer_value(head) : NO_SNAPSHOT_ID;
    json_t *counts = NULL;
    struct error failure;

    if (!browser_count(browser, ident, id, &counts, &failure))
        counts = json_pack("{s:i, s:s}", "min-rows", 0, "note", failure.message);
    json_object_set_new(loaded, "counts", counts);
}

/* A table and a namespace can have the same PATH, and then the table is meant. */
static bool load_any(const struct browser *browser, const char *names, json_t **ret,
                     struct error *err)
{
    struct ident ident = names_split(browser->arena, names);

    for (enum kind kind = KIND_TABLE; *ident.ns && kind <= KIND_VIEW; kind++) {
        if (browser_load(browser, kind, &ident, "", ret, err)) {
            member_set_text(*ret, "kind", kind_noun(kind));
            if (kind == KIND_TABLE)
                add_counts(browser, &ident, *ret);
            return true;
        }
        if (err->code != ERR_NO_FILE)
            return false;
    }
    if (!browser_load_namespace(browser, names, ret, err))
        return false;
    member_set_text(*ret, "kind", "namespace");
    return true;
}

static enum exit_status show(const struct invocation *invocation, struct error *err)
{
    struct arena *arena = invocation->arena;
    json_auto_t *loaded = NULL;
    struct remote *remote;
    struct target target;

    if (!target_parse_below(arena, invocation->operand, &target, err) ||
        !remote_open(invocation, target.path, &remote, err))
        return EXIT_BAD_INPUT;
    struct browser browser = browser_of(arena, remote, target.warehouse);

    if (!load_any(&browser, target.names, &loaded, err)) {
        if (err->code == ERR_NO_FILE)
            error_set(err, ERR_NO_FILE,
                      "no table, view or namespace is at %s; bergd ls shows what there is",
                      path_spell(arena, target.path));
        return EXIT_FAILED;
    }
    /* They can hold keys to the store. */
    json_object_del(loaded, "config");
    json_object_del(loaded, "storage-credentials");
    if (print_json(invocation, loaded))
        return EXIT_DONE;
    const char *kind = member_text(loaded, "kind");

    print_line(stdout, "%s %s", kind, path_spell(arena, target.path));
    (text_equal(kind, "table")  ? describe_table
     : text_equal(kind, "view") ? describe_view
                                : describe_namespace)(arena, loaded);
    return EXIT_DONE;
}

const struct command show_command = {
    .name = "show",
    .operand = "PATH",
    .summary = "Describe the table, view or namespace at WAREHOUSE/NAMESPACE[/NAME]",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = show,
};
