/* Partition specs. */
#pragma once

#include "columns.h"

#define FIRST_PARTITION_FIELD_ID 1000

/* Checks all that needs no schema, and fills in absent field ids. The rest take only such specs. */
bool spec_normalize(json_t *spec, struct error *err);

/* Field ids are not compared. */
bool spec_equal(const json_t *a, const json_t *b);

/* One less than the first id if there are no fields. */
int64_t spec_highest_field_id(const json_t *spec);

/* The spec can partition rows of these columns. */
bool spec_check_sources(const json_t *spec, const struct columns *columns, struct error *err);

/* All that an old spec needs of its sources: those that remain suit their transforms. */
bool spec_check_old_sources(const json_t *spec, const struct columns *columns, struct error *err);

/* No field is named after a column other than its source. This binds old specs too. */
bool spec_check_names(const json_t *spec, const struct columns *columns, struct error *err);

/* Its field ids count up from the first, as format version 1 demands. */
bool spec_check_sequential(const json_t *spec, struct error *err);
