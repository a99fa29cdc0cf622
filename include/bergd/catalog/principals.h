/*
 * Adds and changes principals, for an admin of `*`. Each takes its route's JSON body, and sets a
 * new reply. docs/reference/openapi.yaml describes both. Those of the file are only listed.
 */
#pragma once

#include <jansson.h>

#include "bergd/catalog/catalog.h"

typedef bool catalog_operation(const struct catalog_call *call, json_t *request, json_t **ret,
                               struct error *err);

/* The replies of the first two are the only places where a secret shows. */
catalog_operation principals_add;
catalog_operation principals_rotate;
catalog_operation principals_update;
catalog_operation principals_remove;
catalog_operation principals_list;

/* These take an admin of the request's "path". */
catalog_operation grants_add;
catalog_operation grants_revoke;
catalog_operation grants_list;

/* ERR_EXISTS if a name or a client id of the file is the name of an added principal. */
bool principals_check_file(struct db *db, const struct config *file, struct error *err);
