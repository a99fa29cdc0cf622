#include "connection.h"

/* Only an outsider, such as the sqlite3 shell, can make us wait. */
#define BUSY_TIMEOUT_MS 500

bool connection_error(const struct connection *connection, struct error *err)
{
    int code = sqlite3_errcode(connection->db);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;

    return error_set(err, damaged ? ERR_CORRUPT : ERR_UNAVAILABLE,
                     "the catalog's database failed: %s", sqlite3_errmsg(connection->db));
}

bool connection_exec(struct connection *connection, const char *sql, struct error *err)
{
    return sqlite3_exec(connection->db, sql, NULL, NULL, NULL) == SQLITE_OK ||
           connection_error(connection, err);
}

/* The statistics put one lock around every allocation of every connection. */
static void configure_library(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

bool connection_open(const char *path, bool writable, struct connection **ret, struct error *err)
{
    static pthread_once_t configured = PTHREAD_ONCE_INIT;
    SCOPED(connection_close) struct connection *connection = xzalloc(sizeof(*connection));
    int flags = SQLITE_OPEN_NOMUTEX | (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);

    pthread_once(&configured, configure_library);
    if (sqlite3_open_v2(path, &connection->db, flags, NULL) != SQLITE_OK)
        return connection_error(connection, err);
    sqlite3_busy_timeout(connection->db, BUSY_TIMEOUT_MS);
    if (!connection_exec(connection, "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON", err))
        return false;
    *ret = TAKE(connection);
    return true;
}

void connection_close(struct connection **connection)
{
    struct connection *closing = TAKE(*connection);

    if (!closing)
        return;
    for (size_t i = 0; i < closing->count; i++)
        sqlite3_finalize(closing->statements[i]);
    sqlite3_close(closing->db);
    idmap_free(&closing->by_address);
    free(closing->statements);
    free(closing);
}

sqlite3_stmt *connection_prepare(struct connection *connection, const char *sql)
{
    sqlite3_stmt *statement;
    size_t position;

    if (idmap_get(&connection->by_address, (intptr_t)sql, &position))
        return connection->statements[position];
    if (sqlite3_prepare_v3(connection->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) !=
        SQLITE_OK)
        return NULL;
    connection->statements = array_grow(connection->statements, connection->count,
                                        &connection->capacity, sizeof(sqlite3_stmt *));
    idmap_put(&connection->by_address, (intptr_t)sql, connection->count);
    connection->statements[connection->count++] = statement;
    return statement;
}
