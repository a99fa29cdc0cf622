/* OpenSSL's digests, for the files of this module. Only a broken library fails, and that aborts. */
#pragma once

#include <openssl/evp.h>

#include "bergd/base/bytes.h"

enum digest_kind {
    DIGEST_SHA256,
    DIGEST_MD5,
    DIGEST_KIND_COUNT
};

void openssl_require(bool worked, const char *what);

/* At the start, or where `earlier` stands if it is not NULL. */
EVP_MD_CTX *digest_open(enum digest_kind kind, const EVP_MD_CTX *earlier);

void digest_add(EVP_MD_CTX *digest, const struct slice *parts, size_t count);

/* Writes the sum, and frees the digest. */
void digest_close(EVP_MD_CTX *digest, unsigned char *out);
