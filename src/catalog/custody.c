#include "bergd/catalog/custody.h"

#include <stdatomic.h>

#include "bergd/base/clock.h"
#include "bergd/base/lock.h"

/* Less than it takes another node to take the lead from one that has gone quiet. */
#define LEAVE_MS (5 * SECOND_MS)

struct custody {
    pthread_mutex_t mutex;
    struct deadline until;
    int64_t recorded_event;
    _Atomic int64_t last_recorded_event;
    atomic_bool used;
    atomic_bool ended;
};

struct custody *custody_new(struct arena *arena)
{
    struct custody *custody = ARENA_NEW(arena, struct custody, 1);

    pthread_mutex_init(&custody->mutex, NULL);
    custody->last_recorded_event = -1;
    return custody;
}

void custody_confirm(struct custody *custody, int64_t recorded_event)
{
    SCOPED_LOCK(&custody->mutex);

    custody->until = deadline_in(LEAVE_MS);
    custody->recorded_event = recorded_event;
    if (recorded_event >= 0)
        custody->last_recorded_event = recorded_event;
}

void custody_withdraw(struct custody *custody)
{
    custody_confirm(custody, -1);
}

void custody_end(struct custody *custody)
{
    custody->ended = true;
    custody_withdraw(custody);
}

bool custody_has_ended(const struct custody *custody)
{
    return custody->ended;
}

bool custody_was_used(struct custody *custody)
{
    return atomic_exchange(&custody->used, false);
}

int64_t custody_recorded_event(struct custody *custody)
{
    SCOPED_LOCK(&custody->mutex);

    return deadline_left_ms(custody->until) > 0 ? custody->recorded_event : -1;
}

bool custody_allows_deleting(struct custody *custody, int64_t event_id)
{
    custody->used = true;
    return custody_recorded_event(custody) >= event_id;
}

int64_t custody_last_recorded_event(struct custody *custody)
{
    return custody->last_recorded_event;
}
