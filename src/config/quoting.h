/* Tells a value from the quotes around it and the comment after it. */
#pragma once

#include "bergd/base/arena.h"
#include "bergd/base/error.h"

/*
 * Sets *ret to the value that `raw` spells. Where a '#' or ';' could be either part of the value
 * or the start of a comment, that is an error. A secret never has an unquoted comment.
 */
bool quoting_strip(struct arena *arena, const char *raw, bool is_secret, char **ret,
                   struct error *err);

/* One item of a list, without the space and any quotes around it. Works in place. */
char *quoting_strip_item(char *item);
