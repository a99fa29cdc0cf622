/*
 * Namespaces. A name given as an argument has been checked against the rules and the caller's
 * grants; one inside a `request`, which is the route's JSON body, is checked here.
 */
#pragma once

#include <jansson.h>

#include "bergd/catalog/catalog.h"

struct namespace_info {
    const char *ns;
    json_t *properties; /* always with a "location" */
    int64_t created_ms; /* only after a load, and 0 if it is not known */
};

/* Creates missing parents too. The text of the call's replay record is the properties. */
bool catalog_create_namespace(const struct call *call, json_t *request, struct namespace_info *ret,
                              struct error *err);

/* A caller who only passes through on the way to its grant sees no property but the location. */
bool catalog_load_namespace(const struct call *call, const char *ns, struct namespace_info *ret,
                            struct error *err);

/* Sets *ret to the lists "updated", "removed" and "missing", which are the replay record's text
 * too. */
bool catalog_update_namespace(const struct call *call, const char *ns, json_t *request,
                              json_t **ret, struct error *err);

bool catalog_drop_namespace(const struct call *call, const char *ns, struct error *err);
