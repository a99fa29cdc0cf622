/* Single requests to the daemon, and the reading of what a command sends in them. */
#pragma once

#include "remote.h"

struct question {
    const char *path;  /* that the caller must be an admin of, if it is taken from the file */
    const char *route; /* as for remote_call() */
    json_t *body;      /* it is taken over; NULL for a GET */
    void (*print)(const struct invocation *invocation,
                  const json_t *reply); /* unless --json is given */
};

enum exit_status ask(const struct invocation *invocation, struct question question,
                     struct error *err);

/* An item of one of the daemon's lists, by its name or else the first. NULL if there is none. */
bool ask_for_item(const struct invocation *invocation, const char *list, const char *name,
                  const json_t **ret, struct error *err);

/* The settings of a warehouse of the file, or else of an added one. With no name, of the first. */
bool ask_for_warehouse(const struct invocation *invocation, const struct config *config,
                       const char *name, const struct warehouse_config **ret, struct error *err);

/* ERR_INVALID unless each operand and each flag's value is UTF-8, as JSON needs. */
bool check_utf8(const struct invocation *invocation, struct error *err);

/* As target_parse(), for a PATH that must lie below a warehouse. */
bool target_parse_below(struct arena *arena, const char *text, struct target *ret,
                        struct error *err);

/* The names below the warehouse for `text`: a name beside the source, or a PATH in its warehouse.
 */
bool target_read_new_name(struct arena *arena, const struct target *source, const char *text,
                          const char **ret, struct error *err);

/* All that a flag lists, however often it is given. */
struct strings flag_items(const struct invocation *invocation, const char *name);
