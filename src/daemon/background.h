/* The threads that work beside the requests. They run until their arena ends, even on failure. */
#pragma once

#include "loaded_config.h"

/* Sweeps, jobs and the heap's trim, each step under the loaded config then in force. */
bool background_start(struct arena *arena, struct config_slot *slot, struct error *err);

/* One for each webhook of the loaded config in force, so that a slow one delays no other. */
bool background_start_webhooks(struct arena *arena, struct config_slot *slot, struct error *err);
