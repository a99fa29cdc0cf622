/* Requests signed by AWS Signature Version 4, whose keys are a client's id and secret. */
#pragma once

#include "state.h"

/* As auth_identify() and auth_screen(), for a request whose Authorization has that scheme. */
bool signature_identify(struct attempt *attempt, struct error *err);
bool signature_screen(struct attempt *attempt, struct error *err);
