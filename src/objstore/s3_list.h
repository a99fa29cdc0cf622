/* Listings of a bucket that miss nothing. */
#pragma once

#include "backend.h"
#include "s3_call.h"

/* As objstore_list(). */
bool s3_list_all(const struct s3_bucket *bucket, const struct listing *listing, struct error *err);

/* Sends `call`, a GET, as a listing of one key, and succeeds if S3 answers it. */
bool s3_list_one(const struct s3_bucket *bucket, struct s3_call *call, const char *prefix,
                 struct error *err);
