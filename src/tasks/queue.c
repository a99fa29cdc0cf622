/*
 * Takes due tasks to the threads that run them. Its invariants:
 *
 * 1. The queue is the database. A task's due time is in the row that it concerns, and is set in the
 *    transaction that makes it necessary. So a crash loses none, and a restore brings them back.
 * 2. A task stays due until it stores another time. It can be cut off anywhere, and run twice.
 * 3. On one node, at most one thread has claimed a table. Only the leading node runs any tasks.
 * 4. A step runs one task of each type, so no type and no warehouse starves another.
 * 5. A task's failure delays only its own row. A type pauses only if the database fails it.
 */
#include "bergd/tasks/queue.h"

#include <assert.h>

#include "bergd/base/idmap.h"
#include "bergd/base/json.h"
#include "bergd/base/lock.h"
#include "bergd/base/log.h"

struct task_queue {
    pthread_mutex_t mutex;
    struct idmap claimed; /* for each table, whether to hurry */
    struct idmap waiting; /* those of them whose threads may wait long */
};

struct type_state {
    const struct task_type *type;
    json_t *memory;
    struct deadline pause;
};

struct task_runner {
    struct task_queue *queue;
    struct type_state *types;
    size_t count;
};

static void queue_free(void *queue)
{
    idmap_free(&((struct task_queue *)queue)->claimed);
    idmap_free(&((struct task_queue *)queue)->waiting);
}

struct task_queue *task_queue_new(struct arena *arena)
{
    struct task_queue *queue = ARENA_NEW(arena, struct task_queue, 1);

    pthread_mutex_init(&queue->mutex, NULL);
    return arena_defer(arena, queue_free, queue);
}

bool task_queue_claim(struct task_queue *queue, int64_t entry_id, bool urgent)
{
    SCOPED_LOCK(&queue->mutex);
    size_t hurries = false;
    bool is_taken = idmap_get(&queue->claimed, entry_id, &hurries);

    idmap_put(&queue->claimed, entry_id, is_taken && (hurries || urgent));
    return !is_taken;
}

void task_queue_release(struct task_queue *queue, int64_t entry_id)
{
    SCOPED_LOCK(&queue->mutex);

    assert(idmap_get(&queue->claimed, entry_id, NULL));
    idmap_remove(&queue->claimed, entry_id);
    idmap_remove(&queue->waiting, entry_id);
}

bool task_queue_should_hurry(struct task_queue *queue, int64_t entry_id)
{
    SCOPED_LOCK(&queue->mutex);
    size_t hurries = false;

    idmap_get(&queue->claimed, entry_id, &hurries);
    return hurries;
}

bool task_queue_reserve_wait(struct task_queue *queue, int64_t entry_id, size_t limit)
{
    SCOPED_LOCK(&queue->mutex);

    if (queue->waiting.count < limit)
        idmap_put(&queue->waiting, entry_id, true);
    return idmap_get(&queue->waiting, entry_id, NULL);
}

struct task_runner *task_runner_new(struct arena *arena, struct task_queue *queue,
                                    const struct task_type *const *types)
{
    struct task_runner *runner = ARENA_NEW(arena, struct task_runner, 1);

    runner->queue = queue;
    for (; *types; types++)
        ARENA_PUSH(arena, runner->types, runner->count,
                   ((struct type_state){ *types, .memory = json_keep(arena, json_object()) }));
    return runner;
}

static bool run_first_due(const struct task_type *type, const struct task *task, bool *ret_more,
                          struct error *err)
{
    struct entries due = { 0 };

    if (!type->list_due)
        return type->run(task, NULL, ret_more, err);
    if (!type->list_due(task, &due, err))
        return false;
    for (size_t i = 0; i < due.count; i++) {
        const struct entry *entry = &due.items[i];

        if (type->is_exclusive && !task_queue_claim(task->queue, entry->id, false))
            continue;
        bool ran = type->run(task, entry, ret_more, err);

        if (type->is_exclusive)
            task_queue_release(task->queue, entry->id);
        return ran;
    }
    return true;
}

bool task_runner_step(struct task_runner *runner, const struct warehouse *warehouse,
                      const char *warehouse_name, struct cancel_token cancel)
{
    bool any_more = false;

    for (struct type_state *state = runner->types; state < runner->types + runner->count; state++) {
        SCOPED_ARENA(arena);
        struct task task = { runner->queue, warehouse, &arena, cancel, state->memory };
        struct error err;
        bool more = false;

        if (deadline_left_ms(state->pause) <= 0 &&
            !run_first_due(state->type, &task, &more, &err)) {
            log_error("warehouse %s: cannot %s: %s", warehouse_name, state->type->verb,
                      err.message);
            state->pause = deadline_in(state->type->pause_ms);
        }
        any_more |= more;
    }
    return any_more;
}
