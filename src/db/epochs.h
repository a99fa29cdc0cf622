/* Tells a node that its copies of principals and warehouses are out of date. */
#pragma once

#include <stdatomic.h>

#include "bergd/db/db.h"

struct txn;

enum epoch_kind {
    EPOCH_PRINCIPALS,
    EPOCH_WAREHOUSES,
    EPOCH_KIND_COUNT,
};

struct epochs {
    _Atomic int64_t counts[EPOCH_KIND_COUNT];
    _Atomic int64_t trusted_until_ms;   /* on the clock of deadlines */
    pthread_mutex_t mutex;              /* guards changes of that, and what follows */
    int64_t versions[EPOCH_KIND_COUNT]; /* as the database had them then */
};

/* Every transaction that changes such rows calls this. */
void epochs_advance(struct txn *txn, enum epoch_kind kind);

/* After that transaction. Returns when every node knows. */
void epochs_publish(const struct txn *txn);
