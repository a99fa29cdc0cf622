/*
 * The lease to delete in a warehouse. Whoever keeps its journal renews it for a few seconds at a
 * time, for as long as this is the one live catalog there and this node does the background work.
 * So whatever goes wrong with that, deleting stops. Thread-safe.
 */
#pragma once

#include "bergd/base/cancel.h"
#include "bergd/catalog/catalog.h"

/* The journal is ours, and has all events up to that one. */
void lease_confirm(struct delete_lease *lease, int64_t journaled_event);
void lease_withdraw(struct delete_lease *lease);

/* Withdraws it for good, since the settings that it came with are no longer in force. */
void lease_end(struct delete_lease *lease);
bool lease_has_ended(const struct delete_lease *lease);

/* Whether gc has wanted to delete, or anyone has asked for it, since the last call. */
bool lease_was_used(struct delete_lease *lease);
void lease_ask(struct delete_lease *lease);

/* The last event that a restore from the bucket would know of, or -1 if nothing may be deleted. */
int64_t lease_journaled_event(struct delete_lease *lease);

/* The last that was ever confirmed, or -1. It is for reports, and allows nothing. */
int64_t lease_last_journaled_event(struct delete_lease *lease);

/* It lives in `arena`, and starts withdrawn. */
struct delete_lease *lease_new(struct arena *arena);

/*
 * Waits until the journal has `event_id`, and has just taken a write that only this very catalog
 * could make. ERR_BUSY if that takes longer than `wait_ms`, which may be 0.
 */
bool lease_prove(const struct warehouse *warehouse, int64_t event_id, int64_t wait_ms,
                 struct cancel_token cancel, struct error *err);
