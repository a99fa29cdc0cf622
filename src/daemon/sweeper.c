#include "sweeper.h"

#include <errno.h>

#include "bergd/base/lock.h"
#include "bergd/maintain/sweep.h"

#define SWEEP_INTERVAL_MS 500

static bool rest_until_next_sweep(struct sweeper *sweeper)
{
    struct deadline next = deadline_in(SWEEP_INTERVAL_MS);
    SCOPED_LOCK(&sweeper->mutex);

    while (!sweeper->stop && deadline_wait(next, &sweeper->wake, &sweeper->mutex))
        continue;
    return !sweeper->stop;
}

static void *run(void *context)
{
    struct sweeper *sweeper = context;

    while (rest_until_next_sweep(sweeper)) {
        SCOPED_ARENA(arena);
        const struct service *service = generation_borrow(sweeper->slot, &arena);

        for (size_t i = 0; i < service->settings->warehouse_count; i++)
            maintain_sweep(&service->warehouses[i], &sweeper->stop);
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
