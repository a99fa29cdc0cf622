/* Addresses of http and https, taken apart. Nothing is decoded. */
#pragma once

#include <stdbool.h>

#include "bergd/base/arena.h"

struct url {
    bool secure;
    const char *host;      /* in lower case; an IPv6 address keeps its brackets */
    const char *authority; /* the host, and the port unless that is the scheme's own */
    const char *path;      /* "" if there is none */
    const char *query;     /* likewise */
};

/* False unless every reader would find the same host in `text`, so also if it has a user name. */
bool url_parse(struct arena *arena, const char *text, struct url *ret);

/* Whether the host is this machine by its very name. */
bool url_is_loopback(const struct url *url);
