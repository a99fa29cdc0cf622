#include "schema.h"

#include <inttypes.h>

bool schema_version(struct connection *connection, int64_t *ret, struct error *err)
{
    const struct schema *schema = connection->driver->schema;

    return schema->read_version(connection, ret, err) &&
           (*ret <= schema->version ||
            error_set(err, ERR_CORRUPT,
                      "the database is from a newer release of bergd (schema version %" PRId64
                      ", and this one knows up to %" PRId64 "); upgrade bergd",
                      *ret, schema->version));
}

static bool run_steps(struct connection *connection, struct error *err)
{
    const struct driver *driver = connection->driver;
    SCOPED_BUF(script);
    int64_t version = 0;

    /* Read again: another node may have done it while this one waited for the lock. */
    if (!driver->begin(connection, BEGIN_MIGRATION, err) ||
        !schema_version(connection, &version, err))
        return false;
    while (version < driver->schema->version)
        buf_puts(&script, driver->schema->steps[version++]);
    driver->schema->write_stamp(&script, version);
    return driver->run_script(connection, script.data, err) &&
           driver->commit(connection, err) == COMMIT_DONE;
}

bool schema_migrate(struct connection *connection, struct error *err)
{
    struct deadline deadline = deadline_in(HOUR_MS);
    int64_t version = 0;

    if (!schema_version(connection, &version, err))
        return false;
    if (version == connection->driver->schema->version)
        return true;
    connection->deadline = &deadline;
    bool migrated = run_steps(connection, err);

    connection->driver->roll_back(connection);
    connection->deadline = NULL;
    return migrated ||
           error_prefix(err, "cannot bring it up from schema version %" PRId64, version);
}
