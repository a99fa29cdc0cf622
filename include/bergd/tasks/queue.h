/*
 * The queue of background work that nobody asked for: purges, maintenance and pruning. A new sort
 * of it is a task_type, and a row in daemon/background.c. job.h has the work that a caller asks
 * for.
 */
#pragma once

#include <jansson.h>

#include "bergd/base/cancel.h"
#include "bergd/db/entries.h"

struct warehouse;

/* What a type's functions are given. */
struct task {
    struct task_queue *queue;
    const struct warehouse *warehouse;
    struct arena *arena;
    struct cancel_token cancel;
    json_t *memory; /* an object that this thread keeps for this type, until the process ends */
};

struct task_type {
    const char *verb; /* for the log, as in "cannot prune old events" */
    /* The rows that are due, those first that have been longest. NULL for work on no row. */
    bool (*list_due)(const struct task *task, struct entries *ret, struct error *err);
    /*
     * Does some of the work, and stores when the row is next due, even if the work failed. Sets
     * *ret_more if there may be more at once. It fails only if it cannot store that.
     */
    bool (*run)(const struct task *task, const struct entry *entry, bool *ret_more,
                struct error *err);
    bool is_exclusive; /* it claims its table, so that several threads can run the type */
    int64_t pause_ms;  /* after either function has failed */
};

/* One for the process. It lives in `arena`, and is thread-safe. */
struct task_queue *task_queue_new(struct arena *arena);

/* False if another thread has the table. With `urgent`, that one is told to hurry. */
bool task_queue_claim(struct task_queue *queue, int64_t entry_id, bool urgent);
void task_queue_release(struct task_queue *queue, int64_t entry_id);

/* For the thread that has the table: whether someone is waiting for it. */
bool task_queue_should_hurry(struct task_queue *queue, int64_t entry_id);

/*
 * For the same, before it waits long for a client: false if `limit` others do. It counts as waiting
 * until it releases the table.
 */
bool task_queue_reserve_wait(struct task_queue *queue, int64_t entry_id, size_t limit);

/* One thread's part in the queue. It lives in `arena`. `types` ends with NULL. */
struct task_runner *task_runner_new(struct arena *arena, struct task_queue *queue,
                                    const struct task_type *const *types);

/* Runs one due task of each type, and logs failures. Returns whether to call again at once. */
bool task_runner_step(struct task_runner *runner, const struct warehouse *warehouse,
                      const char *warehouse_name, struct cancel_token cancel);
