/* AWS Signature Version 4, as pure functions. */
#pragma once

#include <stdint.h>

#include "bergd/base/encoding.h"

#define SIGV4_ALGORITHM "AWS4-HMAC-SHA256"
#define SIGV4_TERMINATOR "aws4_request"

struct sigv4_key {
    const char *access_key;
    const char *secret_key;
    const char *region;
    const char *service;
};

struct sigv4_request {
    const char *method;
    const char *path;     /* encoded, as it is to be signed */
    const char *query;    /* from sigv4_query() */
    struct pairs headers; /* all to be signed: lower-case names, trimmed values, none twice */
    const char *payload_hash;
    const char *time; /* from sigv4_time(), as in the header x-amz-date */
};

/* As in 20260131T235959Z. */
char *sigv4_time(struct arena *arena, int64_t time_ms);

/* Reads exactly what sigv4_time() writes. */
bool sigv4_parse_time(const char *text, int64_t *ret_ms);

/* The parameters encoded and sorted. Send exactly this, so that what is signed is what arrives. */
char *sigv4_query(struct arena *arena, const struct pairs *parameters);

/* A header's value as it is signed: trimmed, with one space for each run of blanks. */
char *sigv4_header_value(struct arena *arena, const char *value);

/* The value of the Authorization header. */
char *sigv4_authorization(struct arena *arena, const struct sigv4_key *key,
                          const struct sigv4_request *request);
