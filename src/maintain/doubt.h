/* In doubt, delete nothing and say why. */
#pragma once

#include "bergd/base/error.h"

/* Turns a lasting reason not to understand a file into ERR_FORBIDDEN. Returns false. */
static inline bool doubt(struct error *err)
{
    if (err->code != ERR_UNAVAILABLE && err->code != ERR_BUSY && err->code != ERR_STALE)
        err->code = ERR_FORBIDDEN;
    return false;
}
