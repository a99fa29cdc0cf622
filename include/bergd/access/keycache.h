/* Short-lived keys, kept so that few requests wait for STS. Thread-safe. */
#pragma once

#include "bergd/base/arena.h"

struct keycache;

/* It lives in `arena`. */
struct keycache *keycache_new(struct arena *arena);
