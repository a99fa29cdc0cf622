/*
 * Wakes warehouses and lets them sleep. Its invariants:
 *
 * 1. A warehouse sleeps only while its journal has all its events, and none of its tasks is due.
 *    An event wakes it, and so does the time of its next task.
 * 2. This thread renews a sleeper's lease for as long as this node leads. That lets no file go,
 *    since each deletion first waits for an event of its own to reach the journal.
 * 3. Only this thread starts and stops the journals' threads, so a warehouse never has two. It
 *    never waits for one that may be calling the store, unless that warehouse is gone.
 */
#include "activity.h"

#include <sys/param.h>

#include "bergd/backup/journal_writer.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/lock.h"
#include "bergd/base/log.h"
#include "bergd/db/dump.h"
#include "bergd/db/history.h"
#include "bergd/db/warehouses.h"
#include "bergd/gc/lease.h"
#include "bergd/tasks/threads.h"

/* So few cost little, and then a copy that takes over a journal is noticed within minutes. */
#define MAX_ALWAYS_AWAKE 8

#define LINGER_MS (2 * SECOND_MS)

/* After a start, every warehouse is due for a look. */
#define MAX_TIMED_WAKES_A_TICK 8

struct activity {
    struct warehouse warehouse;
    struct journal_writer *writer;
    uint64_t assignment; /* the last that had it */
    atomic_bool is_gone;
    atomic_bool is_removed;
    atomic_bool is_awake;
    atomic_bool must_pause;
    atomic_bool has_paused;
    _Atomic uint64_t changes;
    _Atomic uint64_t seen_changes;
    /* The rest is for the one thread. */
    struct arena thread;
    bool has_event;
    struct deadline linger;
    int64_t wake_ms;
    int64_t journaled_event; /* while it sleeps; -1 for no lease */
};

struct activity_list {
    struct activity **items;
    size_t count;
};

struct activities {
    atomic_size_t refs;
    struct db *db;
    int64_t last_event; /* that the one thread has seen; -1 until this node leads */
    atomic_bool may_sleep;
    pthread_mutex_t mutex; /* guards what follows */
    struct arena arena;
    struct activity_list all; /* it only grows, and a copy stays good */
    json_t *places;           /* in that, by name */
    uint64_t assignments;
};

struct activities *activities_new(struct db *db)
{
    struct activities *activities = xzalloc(sizeof(*activities));

    *activities = (struct activities){ 1, db, -1, .mutex = PTHREAD_MUTEX_INITIALIZER };
    activities->places = json_keep(&activities->arena, json_object());
    return activities;
}

struct activities *activities_ref(struct activities *activities)
{
    activities->refs++;
    return activities;
}

void activities_unref(void *object)
{
    struct activities *activities = object;

    if (--activities->refs == 0) {
        arena_release(&activities->arena);
        free(activities);
    }
}

void activities_defer(struct activities *activities, void (*release)(void *), void *object)
{
    SCOPED_LOCK(&activities->mutex);

    arena_defer(&activities->arena, release, object);
}

static struct activity *find(const struct activities *activities, const char *name)
{
    return member_exists(activities->places, name)
               ? activities->all.items[member_int(activities->places, name)]
               : NULL;
}

static struct activity *add(struct activities *activities, const struct warehouse *warehouse)
{
    struct arena *arena = &activities->arena;
    struct activity *activity = ARENA_NEW(arena, struct activity, 1);

    activity->warehouse =
        (struct warehouse){ warehouse->catalog, .config = storage_settings(warehouse->storage),
                            .storage = warehouse->storage, .lease = lease_new(arena) };
    activity->writer = journal_writer_new(arena, &activity->warehouse);
    activity->journaled_event = -1;
    member_set_int(activities->places, warehouse->config->name, (int64_t)activities->all.count);
    ARENA_PUSH(arena, activities->all.items, activities->all.count, activity);
    return activity;
}

bool activities_assign(struct activities *activities, struct warehouse *warehouses, size_t count)
{
    SCOPED_LOCK(&activities->mutex);
    size_t before = activities->all.count;

    activities->assignments++;
    for (struct warehouse *warehouse = warehouses; warehouse < warehouses + count; warehouse++) {
        struct activity *activity = find(activities, warehouse->config->name);

        if (!activity || activity->is_gone ||
            !text_equal(activity->warehouse.config->location, warehouse->config->location) ||
            !text_equal(activity->warehouse.config->storage, warehouse->config->storage))
            activity = add(activities, warehouse);
        activity->assignment = activities->assignments;
        activity->is_removed = warehouse->config->is_removed;
        warehouse->activity = activity;
        warehouse->lease = activity->warehouse.lease;
    }
    for (size_t i = 0; i < activities->all.count; i++)
        activities->all.items[i]->is_gone = activities->all.items[i]->assignment !=
                                            activities->assignments;
    activities->may_sleep = count > MAX_ALWAYS_AWAKE;
    return activities->all.count > before;
}

bool activity_is_awake(const struct activity *activity)
{
    return activity->is_awake;
}

uint64_t activity_mark(const struct activity *activity)
{
    uint64_t changes = activity->changes;

    /* Without the lease, the scheduler looks at nothing. */
    return lease_journaled_event(activity->warehouse.lease) < 0 ? 0 : changes;
}

void activity_note_seen(struct activity *activity, uint64_t mark)
{
    if (mark > activity->seen_changes)
        activity->seen_changes = mark;
}

static bool write_journal(void *context, const atomic_bool *stop)
{
    struct activity *activity = context;

    (void)stop;
    if (activity->must_pause)
        activity->has_paused = true;
    else
        journal_writer_step(activity->writer);
    return false;
}

static void finish_journal(void *context)
{
    struct activity *activity = context;

    if (!activity->has_paused && !activity->is_gone)
        journal_writer_finish(activity->writer);
}

static void wake(struct activity *activity)
{
    struct thread_loop loop = { "bg:journal", write_journal, finish_journal, activity,
                                JOURNAL_INTERVAL_MS };
    struct error err;

    if (deadline_left_ms(activity->linger) > 0 && !activity->has_paused)
        return;
    activity->must_pause = activity->has_paused = false;
    activity->linger = deadline_in(LINGER_MS);
    activity->changes++;
    activity->is_awake = thread_start(&activity->thread, &loop, &err);
    if (!activity->is_awake)
        log_error("warehouse %s has no journal kept just now: %s", activity->warehouse.config->name,
                  err.message);
}

static void stop_thread(struct activity *activity)
{
    arena_release(&activity->thread);
    activity->is_awake = false;
}

/* Sets when to wake. A staged table leaves no event, so nothing sleeps past a stage's lifetime. */
static bool is_idle(struct activity *activity)
{
    const struct warehouse *warehouse = &activity->warehouse;
    const struct warehouse_config *config = warehouse->config;
    int64_t now_ms = clock_now_ms();
    int64_t last_event;
    struct error ignored;

    if (!db_last_event(warehouse->catalog->db, config->name, &last_event, &ignored) ||
        !db_find_next_work(warehouse->catalog->db, config->name, config->maintenance,
                           &activity->wake_ms, &ignored))
        return false;
    activity->wake_ms = MIN(activity->wake_ms, now_ms + MIN(DAY_MS, config->stage_lifetime_ms));
    /* The bucket of a removed one may have been deleted. */
    if (activity->is_removed && lease_journaled_event(warehouse->lease) < 0)
        return activity->wake_ms > now_ms;
    return activity->wake_ms > now_ms + LINGER_MS && activity->seen_changes == activity->changes &&
           lease_journaled_event(warehouse->lease) >= last_event;
}

static void tend_awake(struct activity *activity, bool may_sleep, bool leads)
{
    if (activity->has_paused) {
        stop_thread(activity);
        activity->journaled_event = lease_journaled_event(activity->warehouse.lease);
        if (activity->journaled_event < 0 && !activity->is_removed)
            activity->wake_ms = 0;
    } else if (activity->must_pause) {
        return;
    } else if (activity->has_event) {
        activity->has_event = false;
        activity->changes++;
        activity->linger = deadline_in(LINGER_MS);
    } else if (may_sleep && deadline_left_ms(activity->linger) <= 0) {
        activity->must_pause = !leads || is_idle(activity);
        activity->linger = deadline_in(LINGER_MS);
    }
}

static void tend_sleeper(struct activity *activity, bool leads, int *timed_wakes)
{
    struct delete_lease *lease = activity->warehouse.lease;

    if (!leads) {
        activity->journaled_event = -1;
        activity->wake_ms = 0;
    }
    lease_confirm(lease, activity->journaled_event);
    if (leads &&
        (activity->has_event || (activity->journaled_event < 0 && lease_was_used(lease)) ||
         (activity->wake_ms <= clock_now_ms() && (*timed_wakes)++ < MAX_TIMED_WAKES_A_TICK)))
        wake(activity);
}

/* Whether this node leads, and has seen the latest events. */
static bool follow_events(struct activities *activities)
{
    SCOPED_ARENA(scratch);
    struct strings names;
    struct error ignored;

    if (!db_leads(activities->db) ||
        !db_changed_warehouses(activities->db, &scratch, &activities->last_event, &names,
                               &ignored)) {
        activities->last_event = -1;
        return false;
    }
    SCOPED_LOCK(&activities->mutex);

    for (size_t i = 0; i < names.count; i++) {
        struct activity *activity = find(activities, names.items[i]);

        if (activity)
            activity->has_event = true;
    }
    return true;
}

static struct activity_list list_all(struct activities *activities)
{
    SCOPED_LOCK(&activities->mutex);

    return activities->all;
}

static bool tend_all(void *context, const atomic_bool *stop)
{
    struct activities *activities = context;
    bool may_sleep = activities->may_sleep;
    bool leads = may_sleep && follow_events(activities);
    struct activity_list all = list_all(activities);
    int timed_wakes = 0;

    (void)stop;
    for (size_t i = 0; i < all.count; i++) {
        struct activity *activity = all.items[i];

        if (activity->is_gone) {
            stop_thread(activity);
            lease_end(activity->warehouse.lease);
        } else if (activity->is_awake) {
            tend_awake(activity, may_sleep, leads);
        } else if (may_sleep) {
            tend_sleeper(activity, leads, &timed_wakes);
        } else {
            wake(activity);
        }
    }
    return false;
}

static void finish_all(void *context)
{
    struct activities *activities = context;
    struct activity_list all = list_all(activities);

    if (activities->may_sleep)
        follow_events(activities);
    for (size_t i = 0; i < all.count; i++) {
        struct activity *activity = all.items[i];
        bool was_writing = activity->is_awake && !activity->has_paused;

        stop_thread(activity);
        if (!was_writing && !activity->is_gone && (activity->has_event || !activities->may_sleep))
            journal_writer_finish(activity->writer);
        lease_end(activity->warehouse.lease);
    }
}

bool activities_start(struct activities *activities, struct arena *arena, struct error *err)
{
    struct thread_loop loop = { "bg:wake", tend_all, finish_all, activities, JOURNAL_INTERVAL_MS };

    follow_events(activities);
    arena_defer(arena, activities_unref, activities_ref(activities));
    return thread_start(arena, &loop, err);
}
