/* The session policy that narrows keys from STS to one table. */
#pragma once

#include "bergd/catalog/grounds.h"

#define POLICY_MAX_BYTES 2048

struct policy {
    const char *text;
    size_t ground_count; /* how many of the grounds it covers, from the first */
};

/*
 * A policy that would be too long is narrowed and never widened: the last grounds lose the right to
 * list, and then all rights. ERR_INVALID if not even the first fits.
 */
bool policy_write(struct arena *arena, const struct s3_config *s3, const struct grounds *grounds,
                  struct policy *ret, struct error *err);
