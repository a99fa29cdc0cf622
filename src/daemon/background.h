/* The threads that work beside the requests. They run until their arena ends, even on failure. */
#pragma once

#include "generation.h"

/* Sweeps, jobs and the heap's trim, each step under the generation then in force. */
bool background_start(struct arena *arena, struct generation_slot *slot, struct error *err);

/* One for each warehouse of the generation in force, so that a slow store delays no other. */
bool background_start_recorders(struct arena *arena, struct generation_slot *slot,
                                struct error *err);

/* Likewise, one for each webhook. */
bool background_start_couriers(struct arena *arena, struct generation_slot *slot,
                               struct error *err);
