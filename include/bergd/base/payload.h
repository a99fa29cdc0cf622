/* Bytes to upload, and the sums by which a store checks them. */
#pragma once

#include "bergd/base/crypto.h"

/* Both sums as they stood after the first parts of one rope. Immutable. */
struct bookmark;

struct payload {
    const struct rope *bytes;
    const struct bookmark *bookmark; /* of those very bytes, or NULL */
};

/* A payload of one part for the enclosing block. */
#define PAYLOAD_OF(slice_) ((struct payload){ .bytes = ROPE_OF(slice_) })

struct payload_sums {
    struct sha256 sha256;
    unsigned char md5[16];
};

/* Reads only what follows the bookmark. */
struct payload_sums payload_sums(struct payload payload);

/*
 * A bookmark after `count` parts of `bytes`. It carries on from that of `earlier`, which may be
 * zero, if both ropes begin with the same parts as far as that one reaches.
 */
struct bookmark *bookmark_new(const struct rope *bytes, size_t count, struct payload earlier);

/* Accepts NULL. */
void bookmark_free(struct bookmark *bookmark);
