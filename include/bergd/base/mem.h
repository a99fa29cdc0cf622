/* Allocation and scoped ownership. Inputs are bounded first, so running out of memory aborts. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Calls release(&variable) when the variable leaves scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* Moves a pointer out of a variable, so that its cleanup finds nothing to release. */
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __auto_type taken_ = (pointer);                                                            \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

/* None of these returns NULL. The caller frees the result. */
void *xmalloc(size_t size);
void *xzalloc(size_t size);
void *xreallocarray(void *memory, size_t count, size_t size);

/* Returns `items`, moved if need be so that it has room for one element more than `count`. */
void *array_grow(void *items, size_t count, size_t *capacity, size_t size);

/* Aborts unless `result`, which a library returned, is a real pointer. */
void *must_allocate(void *result);
