/* The tables, and the steps from each schema version to the next. */
#pragma once

#include "connection.h"

/* 0 for an empty database. Refuses another program's, and one from a newer release. */
bool schema_version(struct connection *connection, int64_t *ret, struct error *err);

bool schema_is_current(int64_t version);

/* Brings the database to the current version in one transaction. */
bool schema_migrate(struct connection *connection, struct error *err);
