/* Bodies, and the one place where an error becomes a status. */
#pragma once

#include "request.h"

/* Takes over `body`. Returns true, so that a handler can end with it. */
bool reply_json(struct arena *arena, struct http_reply *reply, json_t *body);

unsigned reply_status_of(const struct error *err);

/* The error in Iceberg's shape. */
const char *reply_error_text(struct arena *arena, const struct error *err);

/* Sets the status, the headers and the body. */
void reply_error(struct arena *arena, struct http_reply *reply, const struct error *err);
