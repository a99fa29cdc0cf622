/* `bergd stats`: ranks tables by their size, and by what maintenance would reduce. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "bergd/base/fields.h"
#include "bergd/base/names.h"
#include "bergd/base/number.h"
#include "output.h"
#include "remote.h"

#define DEFAULT_TOP 10

static const struct ranking {
    const char *member;
    const char *heading;
    int64_t least; /* that is worth showing */
} rankings[] = {
    { "bytes", "SIZE", 1 },
    { "small-files", "SMALL FILES", 2 },
    { "delete-files", "DELETE FILES", 1 },
    { "snapshots", "SNAPSHOTS", 1 },
};

struct ranked {
    int64_t value;
    const char *path;
};

static bool collect(struct remote *remote, const char *warehouse, const char *names, json_t *tables,
                    struct error *err)
{
    int64_t after = 0;

    do {
        SCOPED_ARENA(scratch);
        json_auto_t *page = NULL;
        const char *route = arena_printf(&scratch, "stats?path=%s&after=%" PRId64,
                                         percent_encode(&scratch, path_spell(&scratch, names), ""),
                                         after);
        size_t i;
        json_t *table;

        if (!remote_call(remote, warehouse_route(&scratch, warehouse, route), NULL, &page, err))
            return false;
        json_array_foreach (json_object_get(page, "tables"), i, table) {
            member_set_text(table, "warehouse", warehouse);
            json_array_append(tables, table);
        }
        print_progress(count_of(&scratch, (int64_t)json_array_size(tables), "table"));
        after = member_int(page, "next");
    } while (after != 0);
    return true;
}

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked *left = a;
    const struct ranked *right = b;

    return left->value != right->value ? (left->value < right->value ? 1 : -1)
                                       : strcmp(left->path, right->path);
}

static void print_ranking(const struct ranking *ranking, const json_t *tables, size_t top)
{
    SCOPED_ARENA(scratch);
    struct ranked *rows = NULL;
    size_t count = 0;
    size_t i;
    const json_t *table;

    json_array_foreach (tables, i, table) {
        if (member_int(table, ranking->member) >= ranking->least)
            ARENA_PUSH(&scratch, rows, count,
                       ((struct ranked){ member_int(table, ranking->member),
                                         path_spell(&scratch, path_of(&scratch, table)) }));
    }
    if (count == 0)
        return;
    qsort(rows, count, sizeof(*rows), compare_ranked);
    printf("\n%12s  TABLE\n", ranking->heading);
    for (i = 0; i < MIN(count, top); i++)
        print_line(stdout, "%12s  %s",
                   ranking == rankings ? size_of(&scratch, rows[i].value)
                                       : arena_printf(&scratch, "%" PRId64, rows[i].value),
                   rows[i].path);
}

static void print_stats(struct arena *arena, const json_t *tables, size_t top)
{
    int64_t bytes = 0;
    size_t i;
    const json_t *table;

    json_array_foreach (tables, i, table)
        bytes = number_add(bytes, member_int(table, "bytes"));
    print_line(stdout, "%s, with %s in current snapshots.",
               count_of(arena, (int64_t)json_array_size(tables), "table"), size_of(arena, bytes));
    for (i = 0; i < ARRAY_LEN(rankings); i++)
        print_ranking(&rankings[i], tables, top);
    fflush(stdout);
    json_array_foreach (tables, i, table) {
        if (member_text(table, "error"))
            print_line(stderr, "%s is left out: %s", path_spell(arena, path_of(arena, table)),
                       member_text(table, "error"));
    }
}

static enum exit_status stats(const struct invocation *invocation, struct error *err)
{
    const char *top_text = pairs_get(&invocation->flags, "top");
    json_t *tables = json_array();
    json_auto_t *report = json_pack("{s:o}", "tables", tables);
    int64_t top = DEFAULT_TOP;
    struct strings warehouses;
    struct target target;
    struct remote *remote;

    if (top_text && (!text_to_int64(top_text, &top) || top < 1)) {
        error_set(err, ERR_INVALID, "--top takes a whole number from 1 up");
        return EXIT_BAD_INPUT;
    }
    if (!target_parse(invocation->arena, invocation->operand, &target, err) ||
        !remote_open(invocation, target.path, &remote, err))
        return EXIT_BAD_INPUT;
    bool is_whole = remote_warehouses(remote, &target, &warehouses, err);

    for (size_t i = 0; is_whole && i < warehouses.count; i++)
        is_whole = collect(remote, warehouses.items[i], target.names, tables, err);
    print_progress("");
    if (is_whole && !print_json(invocation, report))
        print_stats(invocation->arena, tables, (size_t)top);
    return is_whole ? EXIT_DONE : EXIT_FAILED;
}

const struct command stats_command = {
    .name = "stats",
    .operand = "[PATH]",
    .summary =
        "Show the largest tables, and those with the most small files, deletes and snapshots",
    .flags = FLAGS({ "top", "N", "how many to show of each (default: 10); --json has all" },
                   REMOTE_FLAGS),
    .run = stats,
};
