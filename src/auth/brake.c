#include "brake.h"

#include <sys/param.h>

#include "bergd/base/lock.h"

#define FORGET_ONE_MS (2 * SECOND_MS)
#define FREE_FAILURES 20 /* people mistype */
#define MAX_FAILURES 60
#define HOLD_STEP_MS 25 /* for each failure that is not free, which makes a second at most */

void brake_init(struct brake *brake, size_t max_held)
{
    *brake = (struct brake){ .max_held = max_held, .mutex = PTHREAD_MUTEX_INITIALIZER };
}

/* How long to hold this failure. Unless that is 0, end_hold() must follow. */
static int64_t begin_hold(struct brake *brake)
{
    SCOPED_LOCK(&brake->mutex);
    int64_t left_ms = deadline_left_ms(brake->forgiven);
    int64_t debt_ms = MIN(MAX(left_ms, 0) + FORGET_ONE_MS, MAX_FAILURES * FORGET_ONE_MS);
    int64_t excess = debt_ms / FORGET_ONE_MS - FREE_FAILURES;

    brake->forgiven = deadline_in(debt_ms);
    if (excess <= 0 || brake->held == brake->max_held)
        return 0;
    brake->held++;
    return excess * HOLD_STEP_MS;
}

static void end_hold(struct brake *brake)
{
    SCOPED_LOCK(&brake->mutex);

    brake->held--;
}

void brake_apply(struct brake *brake, struct deadline deadline)
{
    int64_t hold_ms = begin_hold(brake);
    int64_t spare_ms = deadline_left_ms(deadline) / 2;

    if (hold_ms > 0) {
        deadline_pause(deadline, MIN(hold_ms, spare_ms));
        end_hold(brake);
    }
}
