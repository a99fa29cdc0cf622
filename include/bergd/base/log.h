/* The log: one line an event, on standard error. */
#pragma once

#include "bergd/base/mem.h"

enum log_level {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
};

/* Indexed by level, and NULL-terminated. */
extern const char *const log_level_names[];

/* Drops whatever is less important than `level`. The default is LOG_LEVEL_INFO. */
void log_set_level(enum log_level level);

/* Control characters are escaped, so users' text cannot forge a line. Thread-safe. */
PRINTF_LIKE(2, 3) void log_at(enum log_level level, const char *format, ...);

#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
