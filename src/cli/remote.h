/* The running daemon, as a command reaches it: by --config, or by --uri and $BERGD_CREDENTIAL. */
#pragma once

#include <jansson.h>

#include "command.h"

#define REMOTE_FLAGS                                                                               \
    { "uri", "URL", "the daemon to ask, with $BERGD_CREDENTIAL as ID:SECRET or a token" },         \
        { "ca-file", "FILE", "the authority that signed its certificate" }, JSON_FLAG

struct remote;

/* Checks and tidies the value of a --uri. */
bool remote_read_uri(struct arena *arena, const char *text, const char **ret, struct error *err);

/*
 * Sends nothing yet, so a failure is one of usage or of the file. From the file it takes the first
 * principal that is an admin of `path`, where "" is `*`.
 */
bool remote_open(const struct invocation *invocation, const char *path, struct remote **ret,
                 struct error *err);

/* Another Iceberg REST catalog. All but the first two may be NULL. */
struct foreign_catalog {
    const char *uri;
    const char *variable; /* of the environment, with its credential */
    const char *token_uri;
    const char *scope;
    const char *ca_file;
    const char *signing_name; /* for SigV4; the hosts of Glue and S3 Tables imply these two */
    const char *region;
};

bool remote_open_foreign(struct arena *arena, const struct foreign_catalog *catalog,
                         struct remote **ret, struct error *err);

/* Whether the last request got no answer at all. */
bool remote_is_down(const struct remote *remote);

/* The status of the last answer, or 0 if there was none. */
long remote_last_status(const struct remote *remote);

/* Whether its requests are signed with SigV4. It then takes only GETs. */
bool remote_is_signed(const struct remote *remote);

/*
 * A GET of `route`, or with a body a POST. It is below /bergd/v1 unless it begins with a slash. A
 * refusal has the server's message; a 404 is ERR_NO_FILE, and a 409 ERR_EXISTS.
 */
bool remote_fetch(struct remote *remote, const char *route, const json_t *body, struct buf *reply,
                  struct error *err);

/* The same for a reply that is a JSON object, which the caller releases. */
bool remote_call(struct remote *remote, const char *route, const json_t *body, json_t **ret,
                 struct error *err);

/* A PATH, taken apart. */
struct target {
    const char *warehouse; /* NULL for all of them */
    const char *names;     /* below it, joined */
    const char *path;      /* both, as in base/names.h */
};

/* `text` may be NULL. */
bool target_parse(struct arena *arena, const char *text, struct target *ret, struct error *err);

/* The target's warehouse, or else all that the daemon shows. */
bool remote_warehouses(struct remote *remote, const struct target *target, struct strings *ret,
                       struct error *err);

/* The items of each such warehouse's route `list`, with their "warehouse". In its arena. */
bool remote_gather(struct remote *remote, const struct target *target, const char *list,
                   json_t **ret, struct error *err);

/* The route `rest` of one warehouse. */
char *warehouse_route(struct arena *arena, const char *warehouse, const char *rest);
