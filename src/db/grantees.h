/*
 * Brings principals back from the journals, each of which has those with a grant in its warehouse.
 *
 * Whoever can write one bucket can make up a principal there. So a journal's grants go only to the
 * very secrets, subjects and groups that this journal has for the principal.
 */
#pragma once

#include <jansson.h>

#include "txn.h"

/* `grantees` is an object that starts empty. Lines of other kinds are passed over. */
void grantees_note_line(json_t *grantees, const char *kind, json_t *row);

/* Where the journals differ on a principal the latest counts, and it warns of the others. */
void grantees_store(struct txn *txn, json_t *grantees, struct arena *arena,
                    struct strings *warnings);
