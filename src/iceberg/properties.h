/* The table properties that the catalog itself obeys or guards. */
#pragma once

#include "columns.h"

#define CODEC_PROPERTY "write.metadata.compression-codec"

/* Refuses values that would make a later commit fail. */
bool properties_check(const json_t *properties, struct error *err);

/* The further checks of a create. */
bool properties_check_new_table(const json_t *properties, const struct columns *columns,
                                int64_t format_version, struct error *err);

/* How many entries the metadata log keeps. */
size_t properties_log_length(const json_t *properties);
