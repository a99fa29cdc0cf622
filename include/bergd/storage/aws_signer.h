/* Signs requests to a service of Amazon's other than S3, with the keys that Amazon's tools find. */
#pragma once

#include "bergd/base/clock.h"
#include "bergd/base/encoding.h"
#include "bergd/base/error.h"

/* What a signature is good for. */
struct aws_scope {
    const char *service; /* its signing name */
    const char *region;
};

/* The scope that a host of Glue or S3 Tables spells out. Both are NULL for any other host. */
struct aws_scope aws_scope_of_catalog(struct arena *arena, const char *host);

struct aws_signer;

/*
 * Chooses a source of keys from the environment and the profiles, and asks no server. The signer
 * lives in `arena`, which the strings of `scope` must outlive.
 */
bool aws_signer_open(struct arena *arena, struct aws_scope scope, struct aws_signer **ret,
                     struct error *err);

/* The header that carries the token of temporary keys, which is a secret. */
#define AWS_TOKEN_HEADER "x-amz-security-token"

/* Sets the headers that sign a GET of `url`. Temporary keys are fetched or renewed as needed. */
bool aws_signer_sign_get(struct aws_signer *signer, struct arena *arena, const char *url,
                         struct deadline deadline, struct pairs *ret, struct error *err);
