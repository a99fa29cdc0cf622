/* One SQLite connection and the statements that it has prepared. Used by one thread at a time. */
#pragma once

#include <pthread.h>
#include <sqlite3.h>

#include "bergd/base/error.h"
#include "bergd/base/idmap.h"

struct connection {
    sqlite3 *db;
    struct idmap by_address; /* from a statement's text to its place below */
    sqlite3_stmt **statements;
    size_t count;
    size_t capacity;
    pthread_t last_user;
    uint64_t writes_seen; /* the pool's count when it was last given back */
    struct connection *next_idle;
};

bool connection_open(const char *path, bool writable, struct connection **ret, struct error *err);

/* Accepts NULL, and leaves NULL behind. */
void connection_close(struct connection **connection);

/* The statement for `sql`, which must be a constant; NULL on failure. */
sqlite3_stmt *connection_prepare(struct connection *connection, const char *sql);

/* Runs any number of statements that take no arguments. */
bool connection_exec(struct connection *connection, const char *sql, struct error *err);

/* Describes the connection's last failure. Returns false. */
bool connection_error(const struct connection *connection, struct error *err);
