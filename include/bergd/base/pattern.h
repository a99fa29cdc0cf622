/* Patterns in which '*' stands for any run of bytes, even none, and all else for itself. */
#pragma once

#include "bergd/base/text.h"

/* Whether all of `text` fits. At worst it takes the product of the two lengths. */
bool pattern_matches(const char *pattern, const char *text);

/* Whether it fits any of them. */
bool patterns_match(const struct strings *patterns, const char *text);
