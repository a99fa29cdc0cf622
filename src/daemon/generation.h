/* One reading of the INI file, and all built on it. Work ends under the one it began in. */
#pragma once

#include <stdatomic.h>

#include "bergd/rest/rest.h"

struct generation {
    atomic_size_t refs;
    struct arena arena;
    struct service service;
};

/* Reads the file. Only the service's settings are there until generation_open(). */
bool generation_load(const char *config_path, struct generation **ret, struct error *err);

/* Opens the warehouses. One whose store is down is logged, and served when the store is back. */
void generation_open(struct generation *generation, struct catalog *catalog);

/* Ends the long polls under it, whose callers may have lost their grants. */
void generation_retire(struct generation *generation);

/* Drops a reference. Accepts NULL, and leaves NULL behind. */
void generation_unref(struct generation **generation);

/* The generation in force. Thread-safe. */
struct generation_slot {
    pthread_mutex_t mutex;
    struct generation *current;
};

/* Takes over the reference to `next`, which may be NULL at the end. */
void generation_replace(struct generation_slot *slot, struct generation *next);

/* The service in force, kept alive for as long as `arena`. */
const struct service *generation_borrow(struct generation_slot *slot, struct arena *arena);
