/*
 * Which warehouses are *awake*: such a one has a thread that keeps its journal, and its tasks are
 * looked for. In a catalog of many warehouses, one that has nothing to do costs neither.
 */
#pragma once

#include "bergd/catalog/catalog.h"

/* With one reference. They last through the reloads that change no warehouse. Thread-safe. */
struct activities *activities_new(struct db *db);
struct activities *activities_ref(struct activities *activities);
void activities_unref(void *object);

/* Keeps something alive for as long as they last. */
void activities_defer(struct activities *activities, void (*release)(void *), void *object);

/*
 * Gives each warehouse its `activity` and its `lease`: those that it had under the same name and
 * location, or new ones. The journals of all others end. Returns whether any was new. The journal
 * of a new one uses its store, and that store's settings, from then on.
 */
bool activities_assign(struct activities *activities, struct warehouse *warehouses, size_t count);

/* When `arena` ends, each journal gets what is left to write, and each lease ends. */
bool activities_start(struct activities *activities, struct arena *arena, struct error *err);

bool activity_is_awake(const struct activity *activity);

/* It sleeps only after the scheduler has seen its changes: take a mark, look, and hand that back.
 */
uint64_t activity_mark(const struct activity *activity);
void activity_note_seen(struct activity *activity, uint64_t mark);
