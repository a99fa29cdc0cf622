/* What a commit may assert about the table or view that it builds on. */
#pragma once

#include <jansson.h>

#include "bergd/base/error.h"
#include "bergd/base/kind.h"

#define ASSERT_CREATE "assert-create"

/* Checks the requirement's type and members, and puts its "type" in lower case. */
bool requirement_normalize(enum kind kind, json_t *requirement, struct error *err);

/* ERR_CONFLICT unless the metadata with this `head` meets a normalized requirement. */
bool requirement_check(const json_t *requirement, const json_t *head, struct error *err);
