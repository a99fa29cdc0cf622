/* A table's metadata apart from its snapshots and snapshot log. */
#pragma once

#include "contents.h"

/* The head that a create starts from: a random UUID, and nothing else. `location` may be NULL. */
json_t *head_new(int64_t format_version, const char *location);

/* A copy whose top-level lists and maps may be changed. What they hold is still shared. */
json_t *head_copy(const json_t *head);

/* Checks a head that was read from a file, and tidies it in place. */
bool head_normalize(json_t *head, struct error *err);
