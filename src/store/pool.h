/*
 * The store's connections. One writes, and so is the only one to checkpoint: older SQLite releases
 * can corrupt a database that is checkpointed on one connection and written on another.
 *
 * To begin and end a read costs more than a lookup does, so a reader keeps its snapshot from one
 * borrower to the next. It does so only until the writer is lent, and thus never misses a commit.
 */
#pragma once

#include "bergd/store/store.h"
#include "connection.h"

struct pool {
    const char *path;
    pthread_mutex_t mutex;
    pthread_cond_t writer_free;
    pthread_cond_t reader_free;
    struct connection *writer; /* NULL while it is lent */
    struct connection *idle_readers;
    size_t readers_lent;
    uint64_t writes; /* how often the writer has been lent */
};

struct store {
    struct arena arena;
    struct pool pool;
    int lock_fd;
    struct slice token_key;
};

/* Takes over `writer`. `path` must outlive the pool. */
void pool_init(struct pool *pool, const char *path, struct connection *writer);
void pool_free(struct pool *pool);

/* Fails if the deadline has passed, even when the writer is free. */
bool pool_borrow_writer(struct pool *pool, struct deadline deadline, struct connection **ret,
                        struct error *err);
void pool_return_writer(struct pool *pool, struct connection *writer);

bool pool_borrow_reader(struct pool *pool, struct connection **ret, struct error *err);

/* NULL gives back the right to a reader that could not be opened. */
void pool_return_reader(struct pool *pool, struct connection *reader);
