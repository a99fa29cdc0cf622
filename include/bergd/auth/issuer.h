/* Asking an OpenID Connect provider for its keys. */
#pragma once

#include "bergd/config/config.h"

/*
 * Does the discovery and fetches the keys, as the daemon would, and counts those that bergd can
 * use. Fails, saying what to fix, unless there is one. Needs net_setup(). Takes up to 5 s.
 */
bool issuer_prove(const struct issuer_config *issuer, size_t *ret_key_count, struct error *err);
