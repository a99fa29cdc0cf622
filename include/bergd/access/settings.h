#pragma once

#include <jansson.h>

#include "bergd/config/config.h"

/* A new object of the settings that every client of the warehouse starts from. */
json_t *access_defaults(const struct warehouse_config *warehouse);
