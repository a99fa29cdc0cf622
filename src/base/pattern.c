/*
 * Matches text against a pattern with stars.
 * Not fnmatch(), to which the '?', '[' and '\' of a name would mean something.
 */
#include "bergd/base/pattern.h"

#include <stddef.h>

bool pattern_matches(const char *pattern, const char *text)
{
    /* Only the latest star ever has to take more. */
    const char *after_star = NULL;
    const char *taken_to = NULL;

    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            taken_to = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++taken_to;
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return *pattern == '\0';
}

bool patterns_match(const struct strings *patterns, const char *text)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (pattern_matches(patterns->items[i], text))
            return true;
    }
    return false;
}
