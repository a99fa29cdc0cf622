/*
 * Slows down guessing by holding back the answer to a wrong guess. It counts failures alone, not
 * by whom or against whom, and a right credential never meets it: so nobody can be locked out.
 */
#pragma once

#include <stddef.h>

#include "bergd/base/clock.h"

struct brake {
    size_t max_held;
    pthread_mutex_t mutex;    /* guards what follows */
    struct deadline forgiven; /* when the recent failures will all have been forgotten */
    size_t held;
};

/* Each held answer takes up a connection, so past `max_held` at once, they are not held. */
void brake_init(struct brake *brake, size_t max_held);

/* Counts a failure, and sleeps the longer the more there were lately, but not to the deadline. */
void brake_apply(struct brake *brake, struct deadline deadline);
