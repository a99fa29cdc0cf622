/* Fills one section's struct from its lines and its table of settings. */
#pragma once

#include "lines.h"
#include "value.h"

struct section {
    const struct value_context *context;
    const char *path; /* of the file, for messages */
    const struct ini_section *lines;
    const struct setting *settings;
};

/* Stores the defaults and then every line. Unknown and repeated keys are errors. */
bool section_bind(const struct section *section, void *target, struct error *err);

/* The line that gives `key`, in any of its forms, or 0. */
int section_line_of(const struct section *section, const char *key);

/* Fails at the line of `key`, or at the header if there is no such line or `key` is NULL. */
PRINTF_LIKE(4, 5)
bool section_error(const struct section *section, const char *key, struct error *err,
                   const char *format, ...);
