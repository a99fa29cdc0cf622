/*
 * gc deletes tables' files, and nothing else does. This file has its rules and its entry points.
 *
 * A file is deleted only if all of these hold at that time:
 *
 * 1. No table has a reference to it. A table has one to each file that it names, wherever that
 *    lies, while it is live or can be undropped (index.c).
 * 2. It has waited. A reference outlasts the last snapshot that named the file by purge_delay,
 *    whoever expired that (index_release.c). A file that none ever named is older than
 *    orphan_age, or its table was purged (orphans.c, purge.c).
 * 3. The table that gives it up is managed, the file lies in its claims, and no other catalog has
 *    committed to it (other_catalogs.c).
 * 4. This node holds the lease, and has just written to the journal (lease.c). A reference also
 *    lasts until its own warehouse's journal has the commit that ended it, so that no restore
 *    can point at a file that is gone.
 * 5. The index has caught up with every commit, and no table that cannot be read whole is known to
 *    use that table's locations (index_catch_up.c).
 *
 * rules.c checks them before each batch. The life of a file, as one table sees it:
 *
 *                          a commit names it
 *        UNNAMED  ------------------------------------>  NAMED  <-------------.
 *           |                                              |                  |
 *           |                         its last snapshot    |    a commit      |
 *           |                         expires              v    names it      |
 *           | it is older                               WAITING  -------------+
 *           | than orphan_age,                             |                  |
 *           | or the table            purge_delay passes,  |                  |
 *           | is purged               and the journal has  |                  |
 *           |                         the commit           v                  |
 *           '----------------------------------------->  PENDING  ------------'
 *                                                          |
 *                                     the five rules hold  v
 *                                                       DELETED
 *
 * NAMED and WAITING are rows of file_references, and PENDING is a row of pending_deletes. A purge
 * takes all of a table's files to PENDING at once. One that lies outside the table's claims, or
 * whose table is unmanaged, is simply forgotten after WAITING. So a file that several tables use
 * stays PENDING for its owner until the last of the others has let go.
 *
 * Every step is stored before the next begins, and can be done twice. So a crash only delays.
 *
 * Two kinds of file that no snapshot can name go sooner. An old metadata file under
 * delete-after-commit is PENDING from its commit on, and waits neither for the index nor for a
 * listing: only a register could use it, which that commit bars, and a catalog that has committed
 * has a file of its own. And gc_take_back() deletes what a failed commit wrote at once, so that no
 * roll-forward takes a change that was refused.
 */
#include "bergd/gc/gc.h"

#include "bergd/base/log.h"
#include "bergd/db/references.h"
#include "bergd/gc/lease.h"
#include "deleter.h"
#include "index.h"

/* Where nobody cleans up, the rows of clients' expiries would pile up for ever. */
#define UNCLAIMED_EXPIRY_MS (30 * DAY_MS)

void gc_open(struct arena *arena, struct catalog *catalog)
{
    catalog->index_lock = index_lock_new(arena);
    catalog->take_back = gc_take_back;
}

static bool postpone_old_metadata(const struct pass *pass, struct error *err)
{
    struct pending_counts counts;

    log_error("cannot delete old metadata files of %s, and will try again: %s", pass_subject(pass),
              err->message);
    return db_count_pending(pass->db, (struct pending){ pass->entry.id, DELETE_OLD_METADATA },
                            &counts, err) &&
           db_postpone_old_metadata(pass->db, deadline_in(DATABASE_TIMEOUT_MS), pass->entry.id,
                                    gc_retry_ms(counts.last_added_ms, HOUR_MS), err);
}

static bool list_old_metadata(const struct task *task, struct entries *ret, struct error *err)
{
    const struct warehouse *warehouse = task->warehouse;
    int64_t journaled = lease_journaled_event(warehouse->lease);

    return journaled < 0 || db_next_old_metadata(warehouse->catalog->db, task->arena,
                                                 warehouse->config->name, journaled, ret, err);
}

static bool delete_old_metadata(const struct task *task, const struct entry *entry, bool *ret_more,
                                struct error *err)
{
    struct gc_order order = { .warehouse = task->warehouse, .cancel = task->cancel };
    struct pass pass = pass_of(&order, task->arena);

    pass.entry = *entry;
    *ret_more = lease_prove(task->warehouse, 0, 0, task->cancel, err) &&
                deleter_run(&pass, DELETE_OLD_METADATA, &(struct gc_tally){ 0 }, err);
    return *ret_more || err->code == ERR_BUSY || err->code == ERR_STALE ||
           postpone_old_metadata(&pass, err);
}

const struct task_type gc_old_metadata_task = { "look for files to delete", list_old_metadata,
                                                .run = delete_old_metadata };

static bool prune_expiries(const struct task *task, const struct entry *entry, bool *ret_more,
                           struct error *err)
{
    const struct warehouse *warehouse = task->warehouse;
    int64_t stale_ms = clock_now_ms() - warehouse->config->purge_delay_ms - UNCLAIMED_EXPIRY_MS;

    (void)entry;
    *ret_more = false;
    return lease_journaled_event(warehouse->lease) < 0 ||
           db_prune_expired(warehouse->catalog->db, deadline_in(DATABASE_TIMEOUT_MS),
                            warehouse->config->name, stale_ms, err);
}

const struct task_type gc_prune_task = { "forget old expiries", .run = prune_expiries };
