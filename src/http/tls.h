/*
 * Each connection holds the certificate that was in force when it was accepted, so a new one can
 * be put in force at any time, and no handshake sees half of each.
 */
#pragma once

#include <microhttpd.h>

#include "bergd/http/certificate.h"

/* For MHD_OPTION_ARRAY, beside MHD_USE_TLS. */
extern const struct MHD_OptionItem tls_options[];

/* Both accept NULL, and are thread-safe. certificate_ref() returns its argument. */
struct certificate *certificate_ref(struct certificate *certificate);
void certificate_unref(struct certificate *certificate);

/* Call before the handshake. The certificate must last until tls_detach(). */
void tls_attach(struct MHD_Connection *connection, const struct certificate *certificate);
void tls_detach(struct MHD_Connection *connection);
