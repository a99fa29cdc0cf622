/* A daemon's `auth` with one principal and no issuer, and a request that may not wait. */
#pragma once

#include "bergd/auth/auth.h"
#include "bergd/base/crypto.h"
#include "fuzz.h"

static inline struct auth *auth_for_fuzzing(struct arena *arena)
{
    static struct principal someone = { .name = "someone", .client_id = "id" };
    static const struct config config = {
        .server = { .max_clock_skew_ms = 100000 * DAY_MS, .token_lifetime_ms = HOUR_MS, .limits.connections = 64 },
        .principals = &someone,
        .principal_count = 1,
    };

    /* New each time, so that whoever gets in has got around the check. */
    someone.client_secret = random_hex(arena, 16);
    return auth_new(arena, &config, NULL, slice_of(random_hex(arena, 16)));
}

static inline struct auth_request request_for_fuzzing(struct arena *arena, const struct pairs *headers)
{
    return (struct auth_request){ .arena = arena,
                                  .method = "POST",
                                  .path = "/v1/config",
                                  .query = "",
                                  .headers = headers,
                                  .body = slice_of(""),
                                  .is_first_try = true };
}
