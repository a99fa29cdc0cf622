/* The thread that does the warehouses' background work. */
#pragma once

#include "generation.h"

struct sweeper {
    struct generation_slot *slot;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    atomic_bool stop;
};

bool sweeper_start(struct sweeper *sweeper, struct generation_slot *slot, struct error *err);

/* Interrupts the work under way, and waits for the thread. */
void sweeper_stop(struct sweeper *sweeper);
