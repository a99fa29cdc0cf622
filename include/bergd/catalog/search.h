/* Finding names by a part of them. */
#pragma once

#include <jansson.h>

#include "bergd/catalog/catalog.h"

/*
 * Sets a new object with the first "results" that the caller may see, and whether there are "more".
 * A namespace matches if its dotted levels hold `text`, and a table or a view if those and its name
 * do. The case of ASCII letters is ignored.
 */
bool catalog_search(const struct call *call, const char *text, json_t **ret, struct error *err);
