/* Listings of a bucket, as whole as the store allows. */
#pragma once

#include "bergd/storage/driver.h"
#include "call.h"

/* As storage_list(). */
bool s3_list_all(const struct s3_bucket *bucket, const struct listing *listing, struct error *err);

/* As storage_list_folders(). A bucket with no name stands for the whole store. */
bool s3_list_folders(const struct s3_bucket *bucket, struct arena *arena, const char *prefix,
                     struct deadline deadline, struct strings *found, struct error *err);

/* Sends `call`, a GET, as a listing of one key, and succeeds if S3 answers it. */
bool s3_list_one(const struct s3_bucket *bucket, struct s3_call *call, const char *prefix,
                 struct error *err);

/*
 * Whether a whole listing shows that `uri` does not exist. False on any failure, and on a store
 * whose listings are not known to show every key.
 */
bool s3_list_proves_absent(const struct s3_bucket *bucket, const char *uri,
                           struct deadline deadline);

/* Whether an object is named as the folder `prefix` is. MinIO then lists that folder as empty. */
bool s3_list_is_hidden(const struct s3_bucket *bucket, const char *prefix, struct deadline deadline,
                       bool *ret, struct error *err);
