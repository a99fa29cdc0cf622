/* Finds the command, reads its flags, and turns its outcome into an exit status. */
#include <signal.h>
#include <stdio.h>

#include "bergd/base/json.h"
#include "bergd/net/client.h"
#include "command.h"
#include "output.h"

#define DEFAULT_CONFIG "/etc/bergd/bergd.ini"

static const struct command *const commands[] = {
    &serve_command, &init_command,   &check_command,  &connect_command, &ls_command,
    &show_command,  &log_command,    &import_command, &undrop_command,  &maintain_command,
    &adopt_command, &verify_command, &backup_command, &restore_command, &resume_command
};

static const struct flag *const common_flags =
    FLAGS({ "config", "FILE", "the INI file (default: $BERGD_CONFIG, then " DEFAULT_CONFIG ")" },
          { "help", NULL, "show this" });

static void print_overview(FILE *out)
{
    fputs("bergd is an Apache Iceberg REST catalog.\n\nUsage: bergd COMMAND [FLAGS]\n\n", out);
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nbergd COMMAND --help says more, and bergd --version gives the version.\n", out);
}

static const struct flag *find_flag(const struct flag *flags, const char *name)
{
    for (; flags && flags->name; flags++) {
        if (text_equal(flags->name, name))
            return flags;
    }
    return NULL;
}

static void print_flag(struct arena *arena, const struct flag *flag)
{
    printf("  --%-20s %s\n",
           arena_printf(arena, "%s %s", flag->name, flag->value ? flag->value : ""), flag->help);
}

static void print_help(struct arena *arena, const struct command *command)
{
    printf("Usage: bergd %s%s%s [FLAGS]\n\n%s.\n\n", command->name, command->operand ? " " : "",
           command->operand ? command->operand : "", command->summary);
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        print_flag(arena, flag);
    for (const struct flag *flag = common_flags; flag->name; flag++) {
        if (!find_flag(command->flags, flag->name))
            print_flag(arena, flag);
    }
}

/* Reads --name, --name=value or --name value, and moves *args to the last word that it used. */
static bool read_flag(const struct command *command, char ***args, struct invocation *invocation,
                      struct error *err)
{
    char *rest = arena_strdup(invocation->arena, text_equal(**args, "-h") ? "--help" : **args);
    const char *word = strsep(&rest, "=");
    const char *value = rest;
    const struct flag *flag = find_flag(command->flags, text_after(word, "--"));

    if (!flag)
        flag = find_flag(common_flags, text_after(word, "--"));
    if (!flag)
        return error_set(err, ERR_INVALID, "unknown flag %s", word);
    if (flag->value && !value)
        value = *++*args;
    if (!flag->value != !value)
        return error_set(err, ERR_INVALID, "%s %s", word,
                         flag->value ? "needs a value" : "takes no value");
    if (pairs_get(&invocation->flags, flag->name))
        return error_set(err, ERR_INVALID, "%s is given twice", word);
    pairs_add(invocation->arena, &invocation->flags, flag->name, value ? value : "");
    return true;
}

static bool read_arguments(const struct command *command, char **args,
                           struct invocation *invocation, struct error *err)
{
    const char *from_environment = getenv("BERGD_CONFIG");

    for (; *args; args++) {
        if (**args == '-') {
            if (!read_flag(command, &args, invocation, err))
                return false;
        } else if (command->operand && !invocation->operand) {
            invocation->operand = *args;
        } else {
            return error_set(err, ERR_INVALID, "unexpected argument \"%s\"", *args);
        }
    }
    if (command->operand && *command->operand != '[' && !invocation->operand &&
        !pairs_get(&invocation->flags, "help"))
        return error_set(err, ERR_INVALID, "%s is missing", command->operand);
    invocation->config_path = pairs_get(&invocation->flags, "config");
    if (!invocation->config_path)
        invocation->config_path = from_environment && *from_environment ? from_environment
                                                                        : DEFAULT_CONFIG;
    return true;
}

static enum exit_status run(const struct command *command, char **args)
{
    SCOPED_ARENA(arena);
    struct invocation invocation = { .arena = &arena };
    struct error err = { 0 };

    if (!read_arguments(command, args, &invocation, &err)) {
        fprintf(stderr, "bergd %s: %s; see bergd %s --help\n", command->name, err.message,
                command->name);
        return EXIT_BAD_INPUT;
    }
    if (pairs_get(&invocation.flags, "help")) {
        print_help(&arena, command);
        return EXIT_DONE;
    }
    enum exit_status status = command->run(&invocation, &err);

    if (status == EXIT_DONE && fflush(stdout) != 0) {
        error_errno(&err, ERR_UNAVAILABLE, "cannot write the output");
        status = EXIT_FAILED;
    }
    if (status != EXIT_DONE && *err.message)
        print_line(stderr, "bergd: %s", err.message);
    return status;
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : NULL;

    signal(SIGPIPE, SIG_IGN);
    json_setup();
    net_setup();
    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        if (text_equal(word, commands[i]->name))
            return (int)run(commands[i], argv + 2);
    }
    if (text_equal(word, "--version")) {
        puts("bergd " BERGD_VERSION);
        return EXIT_DONE;
    }
    if (words_find(WORDS("--help", "-h", "help"), word) >= 0) {
        print_overview(stdout);
        return EXIT_DONE;
    }
    if (word)
        fprintf(stderr, "bergd: \"%s\" is not a command; the command comes first.\n\n", word);
    print_overview(stderr);
    return EXIT_BAD_INPUT;
}
