/* `bergd grant`, `revoke` and `who`. */
#include "ask.h"
#include "bergd/base/clock.h"
#include "bergd/base/fields.h"
#include "bergd/base/names.h"
#include "output.h"

#define RIGHTS WORDS("read", "write", "admin")

static const char *last_operand(const struct invocation *invocation)
{
    return invocation->operands.items[invocation->operands.count - 1];
}

static enum exit_status change(const struct invocation *invocation, struct question question,
                               struct error *err)
{
    const char *right = invocation->operands.count > 2 ? invocation->operands.items[1] : NULL;

    if (!check_utf8(invocation, err) ||
        !grant_path_parse(invocation->arena, last_operand(invocation), &question.path, err))
        return EXIT_BAD_INPUT;
    if (right && words_find(RIGHTS, right) < 0) {
        error_set(err, ERR_INVALID,
                  "\"%s\" is not read, write or admin; the order is NAME RIGHT PATH", right);
        return EXIT_BAD_INPUT;
    }
    question.body = json_pack("{s:s, s:s*, s:s}", "principal", invocation->operand, "right", right,
                              "path", last_operand(invocation));
    return ask(invocation, question, err);
}

static void print_holdings(const struct invocation *invocation, const json_t *reply,
                           const char *verb)
{
    size_t i;
    const json_t *grant;

    json_array_foreach (json_object_get(reply, "grants"), i, grant)
        print_line(stdout, "%s %s %s on %s.", invocation->operand, verb,
                   member_text(grant, "right"), member_text(grant, "path"));
}

static void print_granted(const struct invocation *invocation, const json_t *reply)
{
    print_holdings(invocation, reply, "has");
}

static enum exit_status grant(const struct invocation *invocation, struct error *err)
{
    return change(invocation, (struct question){ .route = "grants", .print = print_granted }, err);
}

static void print_revoked(const struct invocation *invocation, const json_t *reply)
{
    if (json_array_size(json_object_get(reply, "grants")) == 0)
        print_line(stdout, "%s can no longer reach %s.", invocation->operand,
                   last_operand(invocation));
    print_holdings(invocation, reply, "still has");
}

static enum exit_status revoke_grant(const struct invocation *invocation, struct error *err)
{
    return change(invocation, (struct question){ .route = "grants/revoke", .print = print_revoked },
                  err);
}

static void print_grants(const struct invocation *invocation, const json_t *reply)
{
    struct arena *arena = invocation->arena;
    struct table_text table = table_text_new(arena,
                                             WORDS("PRINCIPAL", "MAY", "BY A GRANT ON", "FROM"));
    size_t i;
    const json_t *item;

    json_array_foreach (json_object_get(reply, "grants"), i, item) {
        const char *author = member_text(item, "granted-by");

        table_text_add(&table,
                       WORDS(member_text(item, "principal"),
                             arena_printf(arena, "%s%s", member_text(item, "right"),
                                          member_bool(item, "covers") ? "" : " a part"),
                             member_text(item, "path"),
                             author
                                 ? arena_printf(arena, "%s, %.19sZ", author,
                                                clock_format(member_int(item, "granted-ms")).text)
                                 : "the INI file"));
    }
    if (!member_bool(reply, "exists"))
        print_line(stderr, "Nothing is at %s now.", invocation->operand);
    table_text_print(&table, "Nobody has a grant there.");
}

static enum exit_status who(const struct invocation *invocation, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct question question = { .route =
                                     arena_printf(arena, "grants?path=%s",
                                                  percent_encode(arena, invocation->operand, "")),
                                 .print = print_grants };

    return grant_path_parse(arena, invocation->operand, &question.path, err)
               ? ask(invocation, question, err)
               : EXIT_BAD_INPUT;
}

const struct command grant_command = {
    .name = "grant",
    .operand = "NAME read|write|admin PATH",
    .summary = "Give a principal a right on WAREHOUSE[/NAMESPACE[/NAME]], or on '*'",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = grant,
};

const struct command revoke_command = {
    .name = "revoke",
    .operand = "NAME [read|write|admin] PATH",
    .summary = "Take back one of a principal's grants on exactly that PATH, or all of them",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = revoke_grant,
};

const struct command who_command = {
    .name = "who",
    .operand = "PATH",
    .summary = "Show who may read or write a PATH, and by which grant",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = who,
};
