/* Arithmetic on numbers that others chose. */
#pragma once

#include <stdint.h>

/* The sum, or the nearest that fits. */
static inline int64_t number_add(int64_t a, int64_t b)
{
    int64_t sum;

    if (__builtin_add_overflow(a, b, &sum))
        return b < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}
