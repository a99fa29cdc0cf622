/* A command is one file and one row in main.c. */
#pragma once

#include "bergd/base/encoding.h"
#include "bergd/config/config.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_BAD_INPUT = 2, /* bad usage or bad configuration */
};

struct flag {
    const char *name;
    const char *value; /* what to call its value in the help; NULL if it takes none */
    const char *help;
};

struct invocation {
    struct arena *arena;
    const char *operand;
    struct pairs flags; /* one that takes no value has "" */
    const char *config_path;
};

struct command {
    const char *name;
    const char *operand; /* what to call it, in brackets if it may be left out; or NULL */
    const char *summary;
    const struct flag *flags; /* besides --config and --help; ends with a row with no name */
    /* A message that it leaves in `err` is printed if it fails. */
    enum exit_status (*run)(const struct invocation *invocation, struct error *err);
};

#define JSON_FLAG                                                                                  \
    {                                                                                              \
        "json", NULL, "report as JSON"                                                             \
    }
#define FLAGS(...) ((const struct flag[]){ __VA_ARGS__, { 0 } })

extern const struct command serve_command;
extern const struct command init_command;
extern const struct command check_command;
extern const struct command connect_command;
extern const struct command ls_command;
extern const struct command show_command;
extern const struct command log_command;
extern const struct command import_command;
extern const struct command undrop_command;
extern const struct command maintain_command;
extern const struct command adopt_command;
extern const struct command verify_command;
extern const struct command backup_command;
extern const struct command restore_command;
extern const struct command resume_command;
