/* The metadata that a pointer names. */
#pragma once

#include "bergd/catalog/entries.h"
#include "call.h"

/*
 * From the cache, or else from the object store. It lasts as long as the call's arena. ERR_STALE if
 * the file is gone and the pointer has moved on.
 */
bool current_metadata(const struct call *call, const struct entry *entry, struct entry_info *ret,
                      struct error *err);
