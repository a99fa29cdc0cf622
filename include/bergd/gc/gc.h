/*
 * The one module that deletes tables' files. src/gc/gc.c has the rules. Where one of them is not
 * met, a function here deletes nothing and fails with ERR_SKIPPED and the skip reason.
 */
#pragma once

#include "bergd/catalog/diagnose.h"
#include "bergd/catalog/files.h"
#include "bergd/tasks/queue.h"

/* Readies a catalog for deleting. What that takes lives in `arena`. */
void gc_open(struct arena *arena, struct catalog *catalog);

/* Without the lease, these do nothing. */
extern const struct task_type gc_old_metadata_task; /* deletes what delete-after-commit gave up */
extern const struct task_type gc_tombstone_task;    /* purges and forgets staged and dropped rows */
extern const struct task_type gc_prune_task; /* forgets expiries that nobody cleans up after */

/*
 * Deletes a file that this process has just written under a new name, and that it knows no pointer
 * has named or ever will. A failure is only logged: what stays behind is an orphan.
 */
void gc_take_back(const struct warehouse *warehouse, const char *location,
                  struct deadline deadline);

/* Work on one live table. */
struct gc_order {
    const struct warehouse *warehouse;
    int64_t entry_id;
    struct cancel_token cancel;
    bool dry_run;
    /* Asked before each batch, of the table's latest version. It may be NULL. */
    bool (*permits)(void *context, const struct metadata *table, struct error *err);
    void *context;
    /*
     * Until when no new look for another catalog's commits is needed. Orders that follow each other
     * on one table may share it, starting from zero. It may be NULL.
     */
    struct deadline *checked_until;
};

/* It lives in the arena given, and counts what was done even after a failure. */
struct gc_tally {
    int64_t files;
    int64_t bytes;         /* only where nothing is deleted */
    struct strings sample; /* the first few, in valid UTF-8 */
    int64_t in_use;        /* files that stay for now, since another table names them */
    int64_t retry_ms;      /* when those are worth another look */
    int64_t next_ms;       /* when the next wait is over; INT64_MAX if there is none */
    const char *note;      /* why it did less than it might have, or NULL */
};

/*
 * ERR_SKIPPED if another catalog has committed to the table, which is then unmanaged. Ask before
 * a commit of bergd's own, which would fork its history.
 */
bool gc_check_sole_writer(const struct gc_order *order, struct error *err);

/* Deletes the files that only snapshots named which expired at least purge_delay ago. */
bool gc_clean_up(const struct gc_order *order, int64_t slack_ms, struct arena *arena,
                 struct gc_tally *ret, struct error *err);

/*
 * Deletes the files in the table's own prefixes that nothing names. `age_ms` is an admin's, who
 * also shortens the wait after an adoption, or -1 for orphan_age.
 */
bool gc_remove_orphans(const struct gc_order *order, int64_t age_ms, struct arena *arena,
                       struct gc_tally *ret, struct error *err);

struct adoption {
    const char *principal;
    bool by_name; /* only then does a table that was made among other files take those over */
    bool force;   /* it gives up later versions, and by name also other tables' metadata */

    /* The outcome. */
    bool is_adopted;
    struct strings prefixes; /* those that it comes to own */
    struct gc_tally orphans; /* of any age */
};

/* Makes the table bergd's to manage, if there is anything to gain. The result lives in `arena`. */
bool gc_adopt(const struct gc_order *order, struct arena *arena, struct adoption *adoption,
              struct error *err);

/* Sets a sentence, in `arena`, on why the table is unmanaged and what to do about it. */
bool gc_explain_unmanaged(struct db *db, struct arena *arena, const struct entry *entry,
                          const char **ret, struct error *err);

/* Sets why a dropped table's purge is not going ahead, in `arena`, or NULL. */
bool gc_find_skip_reason(const struct warehouse *warehouse, struct arena *arena,
                         const struct entry *dropped, const char **ret, struct error *err);

/* Tables that cannot be read whole, and purges that are not going ahead. */
diagnosis diagnose_gc;

/* Appends how many there are of each, as gauges. Nothing if the database fails. */
void gc_write_gauges(struct buf *out, struct db *db);
