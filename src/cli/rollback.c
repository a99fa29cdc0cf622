/* `bergd rollback`: moves a table's branch back. */
#include <inttypes.h>

#include "ask.h"
#include "bergd/base/clock.h"
#include "bergd/base/fields.h"
#include "bergd/base/names.h"
#include "output.h"

#define MAX_SHOWN 10

static void print_passed(const struct invocation *invocation, const json_t *reply)
{
    int64_t count = member_int(reply, "passed-count");
    size_t i;
    const json_t *snapshot;

    print_line(stdout, "It %s %s:", member_bool(reply, "forward") ? "gains" : "loses",
               count_of(invocation->arena, count, "snapshot"));
    json_array_foreach (json_object_get(reply, "passed"), i, snapshot) {
        if (i < MAX_SHOWN)
            print_line(stdout, "  %19" PRId64 "  %s  %s", member_int(snapshot, "snapshot-id"),
                       clock_format(member_int(snapshot, "timestamp-ms")).text,
                       member_text(snapshot, "operation"));
    }
    if (count > MAX_SHOWN)
        print_line(stdout, "  and %" PRId64 " more", count - MAX_SHOWN);
}

static void print_move(const struct invocation *invocation, const json_t *reply)
{
    const json_t *to = json_object_get(reply, "to");
    bool is_dry = member_bool(reply, "dry-run");
    bool moves = member_int(reply, "passed-count") > 0;

    print_line(stdout, "Branch %s %s snapshot %" PRId64 ", of %s.", member_text(reply, "branch"),
               !moves   ? "is already at"
               : is_dry ? "would move to"
                        : "is now at",
               member_int(to, "snapshot-id"), clock_format(member_int(to, "timestamp-ms")).text);
    if (moves)
        print_passed(invocation, reply);
    if (moves && !is_dry && !member_bool(reply, "forward"))
        print_line(stdout, "Until they expire, --to %" PRId64 " undoes this.",
                   member_int(json_object_get(reply, "from"), "snapshot-id"));
}

static enum exit_status roll_back(const struct invocation *invocation, struct error *err)
{
    struct arena *arena = invocation->arena;
    const char *to = pairs_get(&invocation->flags, "to");
    struct target target;

    if (!check_utf8(invocation, err) ||
        !target_parse_below(arena, invocation->operand, &target, err))
        return EXIT_BAD_INPUT;
    struct ident table = names_split(arena, target.names);

    if (!to || !*table.ns) {
        error_set(err, ERR_INVALID,
                  "give a table's PATH, and --to with a snapshot, a time or a tag; bergd show "
                  "lists them");
        return EXIT_BAD_INPUT;
    }
    const char *route = arena_printf(arena, "namespaces/%s/tables/%s/rollback",
                                     percent_encode(arena, table.ns, ""),
                                     percent_encode(arena, table.name, ""));
    json_t *body = json_pack("{s:s, s:s*, s:b}", "to", to, "branch",
                             pairs_get(&invocation->flags, "branch"), "dry-run",
                             pairs_get(&invocation->flags, "dry-run") != NULL);

    return ask(invocation,
               (struct question){ target.path, warehouse_route(arena, target.warehouse, route),
                                  body, print_move },
               err);
}

const struct command rollback_command = {
    .name = "rollback",
    .operand = "PATH",
    .summary = "Move a table's branch back to an earlier snapshot",
    .flags =
        FLAGS({ "to", "TARGET", "a snapshot's id, a time such as 2026-01-31T23:59:59Z, or a tag" },
              { "branch", "NAME", "the branch to move (default: main)" },
              { "dry-run", NULL, "only show what it would lose" }, REMOTE_FLAGS),
    .run = roll_back,
};
