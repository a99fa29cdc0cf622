/* Sort orders. */
#pragma once

#include "columns.h"

/* Checks all that needs no schema, and respells in place. The rest take only such orders. */
bool order_normalize(json_t *order, struct error *err);

bool order_equal(const json_t *a, const json_t *b);

/* Such an order, and no other, has the id 0. */
bool order_is_unsorted(const json_t *order);

/* The order can sort rows of these columns. */
bool order_check_sources(const json_t *order, const struct columns *columns, struct error *err);
