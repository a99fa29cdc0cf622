/* What S3, STS and the other sources of keys have in common. */
#pragma once

#include "bergd/base/error.h"
#include "bergd/config/s3.h"
#include "bergd/net/sigv4.h"

/* Amazon's own address of a service, as in https://s3.us-east-1.amazonaws.com. */
const char *aws_endpoint(struct arena *arena, const char *service, const char *region);

/* Sets the request's time to now, and adds the date, any token and the signature to its headers. */
void aws_sign(struct arena *arena, const struct s3_keys *keys, const char *region,
              const char *service, struct sigv4_request *request);

#define AWS_KEY_FIELDS 4

/*
 * Temporary keys from an answer's access key, secret, token and time of expiry, in that order. If
 * a value is NULL or unfit, the error advises checking `setting`. The strings are not copied.
 */
bool aws_read_keys(const struct pair fields[AWS_KEY_FIELDS], const char *setting,
                   struct s3_keys *ret, struct error *err);
