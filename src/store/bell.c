/* Wakes those who wait for an event. */
#include "bergd/base/lock.h"
#include "bergd/store/history.h"
#include "txn.h"

void bell_ring(struct bell *bell)
{
    SCOPED_LOCK(&bell->mutex);

    bell->count++;
    pthread_cond_broadcast(&bell->rang);
}

void store_bell_ring(struct store *store)
{
    bell_ring(&store->pool.bell);
}

uint64_t store_bell_count(struct store *store)
{
    SCOPED_LOCK(&store->pool.bell.mutex);

    return store->pool.bell.count;
}

bool store_bell_await(struct store *store, uint64_t count, struct deadline deadline)
{
    struct bell *bell = &store->pool.bell;
    SCOPED_LOCK(&bell->mutex);

    bell->waiters++;
    while (bell->count == count && deadline_wait(deadline, &bell->rang, &bell->mutex))
        continue;
    bell->waiters--;
    return bell->count != count;
}

/* One query serves all who wait. NOTIFY would miss events while its connection is down. */
void store_bell_watch(struct store *store)
{
    struct bell *bell = &store->pool.bell;
    struct error ignored;

    if (bell->waiters == 0)
        return;
    struct txn txn = txn_begin_read(store, &ignored);
    int64_t last_id = txn_number(&txn, "SELECT max(id) FROM events", NULL);

    if (txn_end(&txn) && last_id != bell->watched_id) {
        bell->watched_id = last_id;
        bell_ring(bell);
    }
}
