/* Prints replies to loads for people. They come from the network, so any member may be missing. */
#pragma once

#include <jansson.h>

#include "bergd/base/arena.h"

void describe_table(struct arena *arena, const json_t *loaded);
void describe_view(struct arena *arena, const json_t *loaded);
void describe_namespace(struct arena *arena, const json_t *loaded);
