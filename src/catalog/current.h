/* The metadata that a pointer names. */
#pragma once

#include "bergd/iceberg/metadata.h"
#include "call.h"

/* From the cache, or else from the object store. The table lasts as long as the call's arena. */
bool current_metadata(const struct call *call, const struct entry *entry,
                      const struct metadata **ret, struct error *err);
