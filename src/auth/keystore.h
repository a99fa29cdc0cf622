/* One issuer's keys, fetched when a token needs them and then kept. Thread-safe. */
#pragma once

#include "bergd/base/clock.h"
#include "jwt.h"

struct keystore {
    const struct issuer_config *issuer;
    int64_t timeout_ms; /* of a fetch */
    size_t max_waiting;
    pthread_mutex_t mutex; /* guards what follows, and is never held across a fetch */
    pthread_cond_t fetch_ended;
    json_t *keys;           /* a list of JWKs; NULL at first */
    struct deadline due;    /* when they should be fetched again */
    struct deadline rested; /* when the provider may be asked again */
    uint64_t fetches_begun;
    uint64_t fetches_ended;
    bool failing; /* whether the last of those failed */
    size_t waiting;
};

/* It lasts as long as `arena`. Past `max_waiting` at once, callers do not wait for a fetch. */
void keystore_init(struct keystore *store, struct arena *arena, const struct issuer_config *issuer,
                   int64_t request_timeout_ms, size_t max_waiting);

/* ERR_UNAUTHENTICATED if the issuer did not sign `jwt`; ERR_UNAVAILABLE if that cannot be told. */
bool keystore_verify(struct keystore *store, const struct jwt *jwt, struct deadline deadline,
                     struct error *err);
