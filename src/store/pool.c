#include "pool.h"

#include "bergd/base/lock.h"

#define MAX_READERS 8

void pool_init(struct pool *pool, const char *path, struct connection *writer)
{
    *pool = (struct pool){
        .path = path,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .writer_free = PTHREAD_COND_INITIALIZER,
        .reader_free = PTHREAD_COND_INITIALIZER,
        .writer = writer,
    };
}

void pool_free(struct pool *pool)
{
    while (pool->idle_readers) {
        struct connection *reader = pool->idle_readers;

        pool->idle_readers = reader->next_idle;
        connection_close(&reader);
    }
    connection_close(&pool->writer); /* last, so that it folds the log into the database */
}

static void drop_snapshot(struct connection *reader)
{
    /* With nothing to undo, this can fail only for want of memory. */
    if (!sqlite3_get_autocommit(reader->db) &&
        sqlite3_exec(reader->db, "ROLLBACK", NULL, NULL, NULL) != SQLITE_OK)
        must_allocate(NULL);
}

/* The next query takes the snapshot. */
static void keep_snapshot(struct connection *reader)
{
    if (sqlite3_get_autocommit(reader->db))
        sqlite3_exec(reader->db, "BEGIN", NULL, NULL, NULL);
}

bool pool_borrow_writer(struct pool *pool, struct deadline deadline, struct connection **ret,
                        struct error *err)
{
    SCOPED_LOCK(&pool->mutex);

    while (!pool->writer && deadline_wait(deadline, &pool->writer_free, &pool->mutex))
        continue;
    if (!pool->writer || deadline_left_ms(deadline) <= 0) {
        pthread_cond_signal(&pool->writer_free); /* pass on a turn that we may have been given */
        return error_set(err, ERR_UNAVAILABLE, "time ran out before the change could be stored");
    }
    pool->writes++;
    for (struct connection *reader = pool->idle_readers; reader; reader = reader->next_idle)
        drop_snapshot(reader);
    *ret = TAKE(pool->writer);
    return true;
}

void pool_return_writer(struct pool *pool, struct connection *writer)
{
    SCOPED_LOCK(&pool->mutex);

    pool->writer = writer;
    pthread_cond_signal(&pool->writer_free);
}

/* The one that this thread had last is still in its processor's cache. */
static struct connection **choose_idle(struct pool *pool)
{
    for (struct connection **link = &pool->idle_readers; *link; link = &(*link)->next_idle) {
        if (pthread_equal((*link)->last_user, pthread_self()))
            return link;
    }
    return &pool->idle_readers;
}

/* An idle reader, or NULL with the right to open one. */
static struct connection *take_reader(struct pool *pool)
{
    SCOPED_LOCK(&pool->mutex);

    while (pool->readers_lent == MAX_READERS)
        pthread_cond_wait(&pool->reader_free, &pool->mutex);
    struct connection **link = choose_idle(pool);
    struct connection *reader = *link;

    if (reader)
        *link = reader->next_idle;
    pool->readers_lent++;
    return reader;
}

bool pool_borrow_reader(struct pool *pool, struct connection **ret, struct error *err)
{
    struct connection *reader = take_reader(pool);

    if (!reader && !connection_open(pool->path, false, &reader, err)) {
        pool_return_reader(pool, NULL);
        return false;
    }
    *ret = reader;
    return true;
}

void pool_return_reader(struct pool *pool, struct connection *reader)
{
    SCOPED_LOCK(&pool->mutex);

    if (reader) {
        if (reader->writes_seen != pool->writes)
            drop_snapshot(reader);
        else if (pool->writer)
            keep_snapshot(reader);
        reader->writes_seen = pool->writes;
        reader->last_user = pthread_self();
        reader->next_idle = pool->idle_readers;
        pool->idle_readers = reader;
    }
    pool->readers_lent--;
    pthread_cond_signal(&pool->reader_free);
}
