/*
 * Counts for Prometheus, for as long as the process lives. Each is defined in the file that counts
 * it. A label's values must come from a fixed set, and never from users. Thread-safe.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "bergd/base/bytes.h"
#include "bergd/base/text.h"

struct meter {
    const char *name;
    const char *help;
    const char *const *labels;
    bool is_histogram;
    struct series *_Atomic series;
    struct meter *next;
};

#define DEFINE_METER(variable, name, help, is_histogram, ...)                                      \
    static const char *const variable##_labels[] = { __VA_ARGS__, NULL };                          \
    static struct meter variable;                                                                  \
    __attribute__((constructor)) static void enlist_##variable(void)                               \
    {                                                                                              \
        meter_enlist(&(variable));                                                                 \
    }                                                                                              \
    static struct meter variable = { name, help, variable##_labels, is_histogram, NULL, NULL }

/* The last arguments are the names of its labels. */
#define DEFINE_COUNTER(variable, name, help, ...)                                                  \
    DEFINE_METER(variable, name, help, false, __VA_ARGS__)
#define DEFINE_HISTOGRAM(variable, name, help, ...)                                                \
    DEFINE_METER(variable, name, help, true, __VA_ARGS__)

/* For those two alone. */
void meter_enlist(struct meter *meter);

/* `values` has one for each label. None holds a quote, a backslash or a newline. */
void counter_add(struct meter *counter, const char *const *values, uint64_t amount);
void histogram_add(struct meter *histogram, const char *const *values, int64_t microseconds);

/* These append in the text format. */
void metrics_write_all(struct buf *out);
void metrics_write_gauge(struct buf *out, const char *name, const char *help, double value);
