/* What a commit may assert about the table that it builds on. */
#pragma once

#include <jansson.h>

#include "bergd/base/error.h"

#define ASSERT_CREATE "assert-create"

/* Checks the requirement's type and members, and puts its "type" in lower case. */
bool requirement_normalize(json_t *requirement, struct error *err);

/* ERR_CONFLICT unless the existing table with this `head` meets a normalized requirement. */
bool requirement_check(const json_t *requirement, const json_t *head, struct error *err);
