#include "ticker.h"

#include <errno.h>

#include "bergd/base/lock.h"

struct ticker {
    struct chore chore;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    atomic_bool stop;
};

static void rest(struct ticker *ticker)
{
    struct deadline next = deadline_in(ticker->chore.interval_ms);
    SCOPED_LOCK(&ticker->mutex);

    while (!ticker->stop && deadline_wait(next, &ticker->wake, &ticker->mutex))
        continue;
}

static void *run(void *context)
{
    struct ticker *ticker = context;
    const struct chore *chore = &ticker->chore;

    pthread_setname_np(pthread_self(), chore->name);
    while (!ticker->stop) {
        if (!chore->tick(chore->context, &ticker->stop))
            rest(ticker);
    }
    if (chore->finish)
        chore->finish(chore->context);
    return NULL;
}

static void signal_stop(struct ticker *ticker)
{
    SCOPED_LOCK(&ticker->mutex);

    ticker->stop = true;
    pthread_cond_signal(&ticker->wake);
}

static void stop(void *context)
{
    struct ticker *ticker = context;

    signal_stop(ticker);
    pthread_join(ticker->thread, NULL);
}

bool ticker_start(struct arena *arena, const struct chore *chore, struct error *err)
{
    struct ticker *ticker = ARENA_NEW(arena, struct ticker, 1);

    *ticker = (struct ticker){ .chore = *chore,
                               .mutex = PTHREAD_MUTEX_INITIALIZER,
                               .wake = PTHREAD_COND_INITIALIZER };
    errno = pthread_create(&ticker->thread, NULL, run, ticker);
    if (errno != 0)
        return error_errno(err, ERR_UNAVAILABLE, "cannot start a thread");
    arena_defer(arena, stop, ticker);
    return true;
}
