#include "sweeper.h"

#include <errno.h>

#include "bergd/base/lock.h"
#include "bergd/maintain/sweep.h"
#include "heap.h"

#define SWEEP_INTERVAL_MS 500

static bool rest_until_next_sweep(struct sweeper *sweeper)
{
    struct deadline next = deadline_in(SWEEP_INTERVAL_MS);
    SCOPED_LOCK(&sweeper->mutex);

    while (!sweeper->stop && deadline_wait(next, &sweeper->wake, &sweeper->mutex))
        continue;
    return !sweeper->stop;
}

/* One job a warehouse, so that none starves another and each sees the latest settings. */
static bool sweep_once(struct sweeper *sweeper)
{
    SCOPED_ARENA(arena);
    const struct service *service = generation_borrow(sweeper->slot, &arena);
    bool more = false;

    for (size_t i = 0; i < service->settings->warehouse_count && !sweeper->stop; i++)
        more |= maintain_step(&service->warehouses[i], &sweeper->stop);
    return more;
}

static void *run(void *context)
{
    while (rest_until_next_sweep(context)) {
        while (sweep_once(context))
            continue;
        heap_trim();
    }
    return NULL;
}

bool sweeper_start(struct sweeper *sweeper, struct generation_slot *slot, struct error *err)
{
    *sweeper = (struct sweeper){ .slot = slot,
                                 .mutex = PTHREAD_MUTEX_INITIALIZER,
                                 .wake = PTHREAD_COND_INITIALIZER };
    errno = pthread_create(&sweeper->thread, NULL, run, sweeper);
    return errno == 0 || error_errno(err, ERR_UNAVAILABLE, "cannot start a thread");
}

static void signal_stop(struct sweeper *sweeper)
{
    SCOPED_LOCK(&sweeper->mutex);

    sweeper->stop = true;
    pthread_cond_signal(&sweeper->wake);
}

void sweeper_stop(struct sweeper *sweeper)
{
    signal_stop(sweeper);
    pthread_join(sweeper->thread, NULL);
}
