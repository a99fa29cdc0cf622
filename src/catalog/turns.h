/*
 * Lets changes to the same table take turns, in order of arrival. A change takes all its tables at
 * once, so none can deadlock. This only saves wasted work: the swap alone keeps commits correct.
 */
#pragma once

#include <sys/queue.h>

#include "bergd/base/clock.h"
#include "bergd/base/error.h"
#include "bergd/base/idmap.h"
#include "bergd/base/text.h"

struct turn {
    TAILQ_ENTRY(turn) link;
    struct turns *turns; /* NULL unless it is in the queue */
    int64_t *keys;
    size_t key_count;
    struct idmap key_set;
    size_t blockers; /* earlier turns that share a table */
    bool waited;
    pthread_cond_t unblocked;
};

#define SCOPED_TURN(name) SCOPED(turn_end) struct turn name = { 0 }

/* They live in `arena`. */
struct turns *turns_new(struct arena *arena);

/* Waits for all earlier turns on any of `paths`. turn_end() must follow, even after a failure. */
bool turn_take(struct turn *turn, struct turns *turns, const struct strings *paths,
               struct deadline deadline, struct error *err);
void turn_end(struct turn *turn);
