/* Recognizes a commit that has landed and is sent again. */
#pragma once

#include "commit.h"

/* Of all the updates, to be stored with the commit's events. NULL unless some add snapshots. */
const char *replay_digest(struct arena *arena, const struct commit_part *parts, size_t count);

/* Whether a part whose snapshots are in the table needs no event to be known, as after a restore.
 */
bool replay_is_in_effect(const struct commit_part *part, const struct metadata *table);
