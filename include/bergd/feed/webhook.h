/* Sends one webhook its events, in their order and at least once. */
#pragma once

#include "bergd/catalog/catalog.h"

#define WEBHOOK_INTERVAL_MS 100

/* Gives each new webhook its place in the warehouse's events. Call it before any change is served.
 */
bool webhooks_enlist(struct db *db, const struct config *settings, const char *warehouse,
                     struct error *err);

/* It lives in `arena`, which the others must outlive, and is for one thread. */
struct webhook_sender *webhook_sender_new(struct arena *arena, struct db *db,
                                          const struct webhook_config *webhook);

/*
 * Sends some, if this node leads, and returns whether to call again at once. It logs a failure, and
 * waits for longer after each. It stops soon after *stop is set.
 */
bool webhook_sender_step(struct webhook_sender *sender, const atomic_bool *stop);

/* Stores how far it has got. */
void webhook_sender_finish(struct webhook_sender *sender);
