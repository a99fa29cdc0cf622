/*
 * The leave to delete in a warehouse. Whoever keeps its record gives it for a few seconds at a
 * time, for as long as this is the one live catalog there and this node does the background work.
 * So whatever goes wrong with that, deleting stops. Thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bergd/base/arena.h"

/* It lives in `arena`, and starts with no leave. */
struct custody *custody_new(struct arena *arena);

/* The record is ours, and has all events up to that one. */
void custody_confirm(struct custody *custody, int64_t recorded_event);
void custody_withdraw(struct custody *custody);

/* Withdraws it for good, since the settings that it came with are no longer in force. */
void custody_end(struct custody *custody);
bool custody_has_ended(const struct custody *custody);

/* Whether custody_allows_deleting() has been asked since the last call. */
bool custody_was_used(struct custody *custody);

/* The last event that a restore from the bucket would know of, or -1 if nothing may be deleted. */
int64_t custody_recorded_event(struct custody *custody);

/* Whether what that event gave up may be deleted now. Ask before each request that deletes. */
bool custody_allows_deleting(struct custody *custody, int64_t event_id);

/* The last that was ever confirmed, or -1. It is for reports, and allows nothing. */
int64_t custody_last_recorded_event(struct custody *custody);
