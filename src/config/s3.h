/* The defaults and checks of a warehouse on S3 that span several lines. */
#pragma once

#include "section.h"

/* Completes `s3`, which has been bound. `config` has the warehouses before this one. */
bool s3_finish(const struct section *section, const struct config *config, struct s3_config *s3,
               struct error *err);
