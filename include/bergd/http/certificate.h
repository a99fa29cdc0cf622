/* What a TLS server presents: a certificate, the chain above it, and its private key. */
#pragma once

#include <stdint.h>

#include "bergd/base/arena.h"
#include "bergd/base/error.h"

struct certificate;

/*
 * Reads two PEM files, which may be one, and proves that the key is that of the first certificate.
 * The result lasts at least as long as `arena`. ERR_INVALID names the setting and the file to fix.
 */
bool certificate_load(struct arena *arena, const char *cert_path, const char *key_path,
                      struct certificate **ret, struct error *err);

/* When the first certificate expires. That may be past: loading does not judge it. */
int64_t certificate_expires_ms(const struct certificate *certificate);

/* The SHA-256 of its public key, in base64, by which a client can know the server. */
char *certificate_pin(const struct certificate *certificate, struct arena *arena);
