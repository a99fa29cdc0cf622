/* What S3 and STS have in common. */
#pragma once

#include "bergd/config/s3.h"
#include "bergd/net/sigv4.h"

/* Amazon's own address of a service, as in https://s3.us-east-1.amazonaws.com. */
const char *aws_endpoint(struct arena *arena, const char *service, const char *region);

/* Sets the request's time to now, and adds the date, any token and the signature to its headers. */
void aws_sign(struct arena *arena, const struct s3_keys *keys, const char *region,
              const char *service, struct sigv4_request *request);
