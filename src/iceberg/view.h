/* A view's head, and its versions. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "bergd/base/error.h"

#define VIEW_FORMAT_VERSION 1

bool view_check_format_version(int64_t version, struct error *err);

json_t *view_new(void);

/* Checks a head that was read from a file, and tidies it in place. */
bool view_normalize(json_t *head, struct error *err);

/* NULL if there is none. */
const json_t *view_find_version(const json_t *head, int64_t id);
const json_t *view_current_version(const json_t *head);

/* The current version and its schema exist. Goes on as view_version_dialects() for that version. */
bool view_check_current(const json_t *head, json_t *dialects, struct error *err);

/* How many versions the view asks to keep. ERR_INVALID unless that is a positive integer. */
bool view_history_length(const json_t *head, size_t *ret, struct error *err);

/* Checks a version's shape, and tidies it. The rest take only versions that have passed. */
bool view_version_normalize(json_t *version, struct error *err);

/* Ids and times are not compared. */
bool view_version_equal(const json_t *a, const json_t *b);

/*
 * Adds the version's SQL dialects, in lower case, to the members of the empty `dialects`.
 * ERR_AMBIGUOUS if it has one twice.
 */
bool view_version_dialects(const json_t *version, json_t *dialects, struct error *err);
