/* Default values, in the specification's single-value JSON. */
#pragma once

#include <jansson.h>

#include "primitive.h"

/* Refuses a value that the Java library would not read as a default of that type. */
bool literal_check(const struct primitive *type, const json_t *value, struct error *err);

/* Whether two checked values mean the same, however they are spelled. Either may be NULL. */
bool literal_equal(const struct primitive *type, const json_t *a, const json_t *b);
