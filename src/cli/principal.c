/* `bergd principal`: adds, lists, changes and removes those who may sign in. */
#include "ask.h"
#include "bergd/base/clock.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "output.h"

#define LIST_FLAGS                                                                                 \
    { "subject", "NAME,...", "the issuer's users who are meant; * stands for any text" },          \
        { "group", "NAME,...", "the issuer's groups that are meant" },                             \
        { "claim", "NAME=VALUE,...", "what such a user's token must have too" },                   \
    {                                                                                              \
        "acts-for", "NAME,...", "the users whom it may act for, as a shared engine does"           \
    }

/* A flag with no items makes an empty list. */
static json_t *body_of(const struct invocation *invocation)
{
    static const struct pair lists[] = { { "subject", "subjects" },
                                         { "group", "groups" },
                                         { "claim", "claims" },
                                         { "acts-for", "acts-for" } };
    json_t *body = json_pack("{s:s, s:s*}", "name", invocation->operand, "issuer",
                             pairs_get(&invocation->flags, "issuer"));

    for (const struct pair *list = lists; list < lists + ARRAY_LEN(lists); list++) {
        struct strings items = flag_items(invocation, list->name);

        if (pairs_get(&invocation->flags, list->name))
            json_object_set_new(body, list->value, json_from_strings(&items));
    }
    return body;
}

static void print_secret(const json_t *reply)
{
    print_line(stdout, "client-id: %s", member_text(reply, "client-id"));
    print_line(stdout, "client-secret: %s", member_text(reply, "client-secret"));
    fflush(stdout);
    fputs("Keep the secret: it cannot be shown again.\n", stderr);
    if (!member_bool(reply, "sigv4"))
        fputs("It works for OAuth2, but not for SigV4, because [server] has no secrets_key.\n",
              stderr);
}

static void print_added(const struct invocation *invocation, const json_t *reply)
{
    if (member_text(reply, "client-secret"))
        print_secret(reply);
    print_line(stderr, "Principal %s has no grant yet; give one with bergd grant %s read PATH",
               invocation->operand, invocation->operand);
}

static enum exit_status add(const struct invocation *invocation, struct error *err)
{
    if (!check_utf8(invocation, err))
        return EXIT_BAD_INPUT;
    return ask(invocation, (struct question){ "", "principals", body_of(invocation), print_added },
               err);
}

static void append_list(struct arena *arena, struct buf *out, const char *label, const json_t *list)
{
    struct strings items = json_to_strings(arena, list);

    for (size_t i = 0; i < items.count; i++)
        buf_printf(out, "%s%s", i == 0 ? label : ", ", items.items[i]);
}

static const char *describe_sign_in(struct arena *arena, const json_t *principal)
{
    struct buf text = { 0 };

    if (member_text(principal, "issuer"))
        buf_printf(&text, "issuer %s", member_text(principal, "issuer"));
    else
        buf_puts(&text, member_text(principal, "client-id") ? "secret" : "as the file says");
    if (member_text(principal, "client-id") && !member_bool(principal, "sigv4"))
        buf_puts(&text, ", but not by SigV4");
    append_list(arena, &text, "; subjects ", json_object_get(principal, "subjects"));
    append_list(arena, &text, "; groups ", json_object_get(principal, "groups"));
    append_list(arena, &text, "; claims ", json_object_get(principal, "claims"));
    append_list(arena, &text, "; acts for ", json_object_get(principal, "acts-for"));
    if (member_int(principal, "old-secret-until-ms") > 0)
        buf_printf(&text, "; old secret until %.19sZ",
                   clock_format(member_int(principal, "old-secret-until-ms")).text);
    return buf_finish(&text, arena);
}

static void add_row(struct table_text *table, const json_t *principal)
{
    struct buf grants = { 0 };
    size_t i;
    const json_t *grant;

    json_array_foreach (json_object_get(principal, "grants"), i, grant)
        buf_printf(&grants, "%s%s %s", i > 0 ? ", " : "", member_text(grant, "right"),
                   member_text(grant, "path"));
    if (grants.len == 0)
        buf_puts(&grants, "none");
    table_text_add(table, WORDS(member_text(principal, "name"), member_text(principal, "source"),
                                describe_sign_in(table->arena, principal),
                                buf_finish(&grants, table->arena)));
}

/* The reply has many, or is one. */
static void print_list(const struct invocation *invocation, const json_t *reply)
{
    struct table_text table = table_text_new(invocation->arena,
                                             WORDS("NAME", "SOURCE", "SIGNS IN BY", "GRANTS"));
    size_t i;
    const json_t *principal;

    if (member_text(reply, "name"))
        add_row(&table, reply);
    json_array_foreach (json_object_get(reply, "principals"), i, principal)
        add_row(&table, principal);
    table_text_print(&table, "There is no principal.");
}

static enum exit_status list(const struct invocation *invocation, struct error *err)
{
    return ask(invocation, (struct question){ "", "principals", NULL, print_list }, err);
}

static void print_rotated(const struct invocation *invocation, const json_t *reply)
{
    int64_t until_ms = member_int(reply, "old-secret-until-ms");

    (void)invocation;
    print_secret(reply);
    if (until_ms > 0)
        print_line(stderr, "The old secret and its tokens work until %.19sZ.",
                   clock_format(until_ms).text);
    else
        fputs("The old secret and its tokens no longer work.\n", stderr);
}

static enum exit_status rotate(const struct invocation *invocation, struct error *err)
{
    const char *grace = pairs_get(&invocation->flags, "grace");
    int64_t grace_ms = 0;

    if (!check_utf8(invocation, err) ||
        (grace && !config_parse_duration(grace, &grace_ms, err) && !error_prefix(err, "--grace")))
        return EXIT_BAD_INPUT;
    json_t *body = json_pack("{s:s, s:I}", "name", invocation->operand, "grace-ms",
                             (json_int_t)grace_ms);

    return ask(invocation, (struct question){ "", "principals/rotate", body, print_rotated }, err);
}

static enum exit_status update(const struct invocation *invocation, struct error *err)
{
    if (!check_utf8(invocation, err))
        return EXIT_BAD_INPUT;
    return ask(invocation,
               (struct question){ "", "principals/update", body_of(invocation), print_list }, err);
}

static void print_removed(const struct invocation *invocation, const json_t *reply)
{
    print_line(stdout, "Principal %s is removed, with %s.", invocation->operand,
               count_of(invocation->arena,
                        (int64_t)json_array_size(json_object_get(reply, "grants")), "grant"));
}

static enum exit_status remove_principal(const struct invocation *invocation, struct error *err)
{
    if (!check_utf8(invocation, err))
        return EXIT_BAD_INPUT;
    return ask(invocation,
               (struct question){ "", "principals/remove", body_of(invocation), print_removed },
               err);
}

const struct command principal_add_command = {
    .name = "principal add",
    .operand = "NAME",
    .summary = "Add a principal and print its secret, or map an issuer's users to one",
    .flags = FLAGS({ "issuer", "NAME", "the [issuer] section whose users it stands for" },
                   LIST_FLAGS, REMOTE_FLAGS),
    .run = add,
};

const struct command principal_list_command = {
    .name = "principal list",
    .summary = "List the principals, with their grants",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = list,
};

const struct command principal_rotate_command = {
    .name = "principal rotate",
    .operand = "NAME",
    .summary = "Give a principal a new secret, and print it",
    .flags =
        FLAGS({ "grace", "DURATION", "keep the old secret for that long, as in 1h (default: 0)" },
              REMOTE_FLAGS),
    .run = rotate,
};

const struct command principal_update_command = {
    .name = "principal update",
    .operand = "NAME",
    .summary = "Replace a principal's subjects, groups or claims, or whom it acts for",
    .flags = FLAGS(LIST_FLAGS, REMOTE_FLAGS),
    .run = update,
};

const struct command principal_remove_command = {
    .name = "principal remove",
    .operand = "NAME",
    .summary = "Remove a principal, with its grants",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = remove_principal,
};
