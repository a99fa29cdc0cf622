/* The tables that this node's threads are maintaining, so that no two work on one. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bergd/base/arena.h"

/* It lives in `arena`. */
struct crew *crew_new(struct arena *arena);

/* False if another thread has the table. With `urgent`, that one is told to hurry. */
bool crew_take(struct crew *crew, int64_t entry_id, bool urgent);
void crew_give_back(struct crew *crew, int64_t entry_id);

/* For the thread that has the table: whether someone is waiting for it. */
bool crew_should_hurry(struct crew *crew, int64_t entry_id);
