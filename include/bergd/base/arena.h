/* Memory and references that share one lifetime, such as a request's. Not thread-safe. */
#pragma once

#include "bergd/base/mem.h"

struct arena {
    struct arena_cleanup *cleanups; /* the newest first */
    struct arena_block *blocks;
    char *spare; /* what is left of the block that small things are cut from */
    size_t spare_len;
};

#define SCOPED_ARENA(name) SCOPED(arena_release) struct arena name = { 0 }

/* Makes the deferred calls, newest first, and frees the memory. It can then be used again. */
void arena_release(struct arena *arena);

/* Has the arena call release(object) when it ends. Returns `object`. */
void *arena_defer(struct arena *arena, void (*release)(void *), void *object);

/* Zeroed room for `count` elements. */
void *arena_array(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_array((arena), (count), sizeof(type)))

/* Returns `items`, or a larger copy, with room for one more. Start from NULL and a count of 0. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size);

/* Appends `value` to an array that only this macro has ever grown. */
#define ARENA_PUSH(arena, items, count, value)                                                     \
    do {                                                                                           \
        (items) = arena_grow((arena), (items), (count), sizeof(__typeof__(*(items))));             \
        (items)[(count)++] = (value);                                                              \
    } while (0)

/* NUL-terminated copies. arena_strdup() maps NULL to NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t len);
PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
PRINTF_LIKE(2, 0) char *arena_vprintf(struct arena *arena, const char *format, va_list args);
