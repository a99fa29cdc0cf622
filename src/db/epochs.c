/*
 * Makes a change of principals or warehouses count on every node at once, with no query for each
 * request. A node trusts the versions that it has read for a moment, and a writer waits that long
 * before it answers.
 */
#include "bergd/base/lock.h"
#include "txn.h"

#define TRUST_MS 100

/* For clocks that count whole milliseconds, and run at slightly different speeds. */
#define MARGIN_MS 5

void epochs_advance(struct txn *txn, enum epoch_kind kind)
{
    if (!txn->advances[kind])
        txn_change(txn,
                   kind == EPOCH_PRINCIPALS
                       ? "UPDATE catalog SET principals_version = principals_version + 1"
                       : "UPDATE catalog SET warehouses_version = warehouses_version + 1",
                   NULL);
    txn->advances[kind] = true;
}

void epochs_publish(const struct txn *txn)
{
    bool has_any = false;

    if (txn->failed && txn->err->code != ERR_OUTCOME_UNKNOWN)
        return;
    for (enum epoch_kind kind = 0; kind < EPOCH_KIND_COUNT; kind++) {
        if (txn->advances[kind])
            txn->pool->epochs.counts[kind]++;
        has_any |= txn->advances[kind];
    }
    if (has_any && txn->pool->driver->is_remote)
        deadline_pause(deadline_in(MINUTE_MS), TRUST_MS + MARGIN_MS);
}

static bool read_versions(struct db *db, struct error *err)
{
    struct epochs *epochs = &db->pool.epochs;
    struct deadline trusted_until = deadline_in(TRUST_MS);
    struct txn txn = txn_begin_read(db, err);
    int64_t versions[EPOCH_KIND_COUNT] = { 0 };

    txn_query(&txn, "SELECT principals_version, warehouses_version FROM catalog", NULL);
    for (int column = txn_next(&txn) ? 0 : EPOCH_KIND_COUNT; column < EPOCH_KIND_COUNT; column++)
        versions[column] = txn_int(&txn, column);
    if (!txn_end(&txn))
        return false;
    SCOPED_LOCK(&epochs->mutex);

    /* A read that began earlier may end later. It then only costs a reload. */
    for (enum epoch_kind kind = 0; kind < EPOCH_KIND_COUNT; kind++) {
        epochs->counts[kind] += versions[kind] != epochs->versions[kind];
        epochs->versions[kind] = versions[kind];
    }
    epochs->trusted_until_ms = trusted_until.monotonic_ms;
    return true;
}

bool db_epochs(struct db *db, struct db_epochs *ret, struct error *err)
{
    const struct epochs *epochs = &db->pool.epochs;

    if (db_is_remote(db) && deadline_left_ms((struct deadline){ epochs->trusted_until_ms }) <= 0 &&
        !read_versions(db, err))
        return false;
    *ret = (struct db_epochs){ epochs->counts[EPOCH_PRINCIPALS], epochs->counts[EPOCH_WAREHOUSES] };
    return true;
}
