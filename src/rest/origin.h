/* Keeps web pages of other origins from using a browser's way to the catalog. */
#pragma once

#include "bergd/http/server.h"

/* ERR_FORBIDDEN if a browser sent the request for such a page. Other clients always pass. */
bool origin_check(const struct http_request *http, struct error *err);
