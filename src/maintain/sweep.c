/* Moves each staged or dropped row on when its time comes, until it can be forgotten. */
#include <sys/param.h>

#include "bergd/base/log.h"
#include "bergd/catalog/custody.h"
#include "bergd/catalog/undrop.h"
#include "discard.h"
#include "purge.h"

#define STEP_TIMEOUT_MS (20 * SECOND_MS)
#define RECHECK_MS (7 * DAY_MS)
#define BUSY_RETRY_MS 400
#define MIN_RETRY_MS SECOND_MS
#define MAX_RETRY_MS HOUR_MS

static bool update(const struct purge *job, const struct remains_change *change, struct error *err)
{
    struct store_author author = { .warehouse = job->entry->warehouse,
                                   .deadline = deadline_in(STEP_TIMEOUT_MS) };

    return store_update_remains(job->warehouse->catalog->store, &author, job->entry, change, err);
}

static bool update_purge(const struct purge *job, enum purge_state next,
                         const struct remains_change *change, struct error *err)
{
    enum purge_state before = job->entry->purge;

    job->entry->purge = next;
    if (update(job, change, err))
        return true;
    job->entry->purge = before;
    return false;
}

static bool postpone(const struct purge *job, int64_t due_ms, struct error *err)
{
    job->entry->due_ms = due_ms;
    return update(job, &(struct remains_change){ 0 }, err);
}

static const char *describe(const struct purge *job)
{
    return arena_printf(job->arena, "%s in warehouse %s",
                        ident_show(job->arena, &job->entry->ident), job->entry->warehouse);
}

/* Plans to release each claim with no files left. Sets *ret_left to one that has some. */
static bool find_released(const struct purge *job, struct remains_change *change,
                          const struct claim **ret_left, struct error *err)
{
    struct held_claims claims;

    if (!store_claims_of(job->warehouse->catalog->store, job->arena, job->entry, &claims, err))
        return false;
    *ret_left = NULL;
    for (size_t i = 0; i < claims.count; i++) {
        const struct claim *claim = &claims.items[i].claim;
        bool empty = false;

        /* A prefix that we may no longer open stays claimed. */
        if (!objstore_is_empty(job->warehouse->files, claim->prefix, SIZE_MAX,
                               deadline_in(STEP_TIMEOUT_MS), &empty, err) &&
            err->code != ERR_INVALID)
            return false;
        if (empty)
            strings_add(job->arena, &change->released, claim->prefix);
        else if (!*ret_left || claim->owned)
            *ret_left = claim;
    }
    change->forget = !*ret_left;
    job->entry->due_ms = clock_now_ms() + RECHECK_MS;
    return true;
}

static bool release_empty_claims(const struct purge *job, struct error *err)
{
    struct remains_change change = { 0 };
    const struct claim *left;

    if (!find_released(job, &change, &left, err))
        return false;
    change.event = change.forget ? "forget" : change.released.count > 0 ? "release" : NULL;
    return update(job, &change, err);
}

/* `refusal` is why the purge stopped short, or NULL if it ran to its end. */
static bool end_purge(const struct purge *job, const char *refusal, struct error *err)
{
    struct remains_change change = { .event = "purge" };
    const struct claim *left;

    if (!find_released(job, &change, &left, err))
        return false;
    if (left && left->owned && !refusal)
        return error_set(err, ERR_UNAVAILABLE, "files remain in %s", left->prefix);
    if (left) {
        change.event = "purge-withheld";
        change.reason = refusal ? refusal
                                : arena_printf(job->arena,
                                               "bergd does not own %s, which is shared or was not "
                                               "known to be empty when it was claimed, so only "
                                               "files that the table named went",
                                               left->prefix);
    }
    /* One that never began has deleted nothing, and is now a plain drop. */
    if (!update_purge(job, job->entry->purge == PURGE_RUNNING ? PURGE_ENDED : PURGE_NONE, &change,
                      err))
        return false;
    if (left)
        log_warning("purge of %s leaves files in place: %s", describe(job), change.reason);
    else
        log_info("purged %s", describe(job));
    return true;
}

/* From here on the table cannot come back, and its claims yield to nobody. */
static bool begin_purge(const struct purge *job, struct error *err)
{
    struct remains_change change = { .begins_purge = true, .event = "purge-begin" };

    return update_purge(job, PURGE_RUNNING, &change, err);
}

static bool delete_files(const struct purge *job, struct error *err)
{
    if (job->entry->spared)
        return error_set(err, ERR_FORBIDDEN,
                         "it was registered or restored, or a registered table uses its files");
    /* A purge that has begun passed the first check, and may have deleted the file it needs. */
    if (job->entry->purge == PURGE_RUNNING)
        return purge_delete(job, err);
    return purge_vet(job, err) && begin_purge(job, err) &&
           error_set(err, ERR_BUSY, "the record has yet to hear of the purge");
}

static bool run_purge(const struct purge *job, struct error *err)
{
    if (delete_files(job, err))
        return end_purge(job, NULL, err);
    if (err->code == ERR_BUSY)
        return postpone(job, clock_now_ms() + BUSY_RETRY_MS, err);
    return err->code == ERR_FORBIDDEN &&
           end_purge(job, arena_strdup(job->arena, err->message), err);
}

static bool advance(const struct purge *job, struct error *err)
{
    /* Not due_ms: since the drop, a setting may have been raised, or the purge cancelled. */
    int64_t kept_until_ms = catalog_kept_until_ms(job->warehouse, job->entry);

    if (job->entry->state == ENTRY_STAGED)
        return update(job, &(struct remains_change){ .forget = true }, err);
    if (kept_until_ms > clock_now_ms())
        return postpone(job, kept_until_ms, err);
    if (job->entry->purge == PURGE_PENDING || job->entry->purge == PURGE_RUNNING)
        return run_purge(job, err);
    return release_empty_claims(job, err);
}

/* Returns whether the sweep can go on. The longer a row has been failing, the longer it waits. */
static bool retry_later(const struct purge *job, struct error *err)
{
    int64_t now_ms = clock_now_ms();
    int64_t overdue_ms = now_ms - job->entry->dropped_ms - job->warehouse->config->purge_delay_ms;

    if (err->code == ERR_STALE || *job->stop)
        return true;
    log_error("cannot clean up after %s, and will try again: %s", describe(job), err->message);
    return postpone(job, now_ms + MAX(MIN_RETRY_MS, MIN(overdue_ms, MAX_RETRY_MS)), err);
}

static bool sweep_step(const struct warehouse *warehouse, const atomic_bool *stop)
{
    SCOPED_ARENA(arena);
    struct entry entry;
    struct purge job = { warehouse, stop, &arena, &entry };
    struct error err;

    if (store_next_due(warehouse->catalog->store, &arena, warehouse->config->name, &entry, &err))
        return advance(&job, &err) || retry_later(&job, &err);
    if (err.code != ERR_NO_TABLE)
        log_error("cannot look for due work: %s", err.message);
    return false;
}

bool maintain_step(const struct warehouse *warehouse, const atomic_bool *stop)
{
    if (custody_recorded_event(warehouse->custody) < 0)
        return false;
    bool more = discard_step(warehouse);

    return sweep_step(warehouse, stop) || more;
}
