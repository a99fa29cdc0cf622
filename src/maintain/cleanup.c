/* Deletes the files that only snapshots need which bergd expired at least purge_delay ago. */
#include "bergd/base/number.h"
#include "bergd/store/expiries.h"
#include "clearing.h"

static bool pass_over(void *context, enum tier tier, const char *path, struct error *err)
{
    (void)context;
    (void)tier;
    (void)path;
    (void)err;
    return true;
}

/* What the table needs leads to nothing else, so that is not opened again. */
static bool walk_due(struct clearing *clearing, const struct expired_files *due, bool deleting,
                     struct error *err)
{
    json_auto_t *opened = json_copy(clearing->needs.opened);
    struct walk walk = { &clearing->step->territory, opened, true,
                         deleting ? eraser_add : pass_over, &clearing->eraser };

    for (size_t i = 0; i < due->count; i++) {
        if (!walk_expired(&walk, &due->items[i], err))
            return false;
    }
    return true;
}

/* All is read once before anything goes, so that a damaged file stops it whole. */
static bool delete_due(const struct step *step, int64_t until_ms, struct error *err)
{
    SCOPED_CLEARING(clearing);
    struct store *store = step->warehouse->catalog->store;
    struct expired_files all;
    size_t count = 0;

    if (!store_list_expired(store, step->arena, step->entry.id, &all, err))
        return false;
    while (count < all.count && all.items[count].time_ms <= until_ms)
        count++;
    if (count == 0)
        return true;
    struct expired_files due = { all.items, count };
    struct expired_files kept = { all.items + count, all.count - count };

    step_progress(step, "deleting the files of expired snapshots");
    return clearing_begin(&clearing, step, &kept, err) && walk_due(&clearing, &due, false, err) &&
           walk_due(&clearing, &due, true, err) && clearing_finish(&clearing, err) &&
           (step->order->dry_run ||
            store_forget_expired(store, deadline_in(STORE_TIMEOUT_MS), step->entry.id,
                                 due.items[count - 1].time_ms, err));
}

static bool find_next_ms(struct step *step, struct error *err)
{
    int64_t delay_ms = step->warehouse->config->purge_delay_ms;
    int64_t first_ms;

    if (!store_first_expiry_ms(step->warehouse->catalog->store, step->entry.id, &first_ms, err))
        return false;
    step->next_ms = number_add(first_ms, delay_ms + step_slack_ms(step, delay_ms));
    return true;
}

bool step_clean_up(struct step *step, struct error *err)
{
    int64_t now_ms = clock_now_ms();

    if (!find_next_ms(step, err))
        return false;
    if (step->next_ms <= now_ms &&
        (!delete_due(step, now_ms - step->warehouse->config->purge_delay_ms, err) ||
         !find_next_ms(step, err)))
        return false;
    if (!step_is_scheduled(step) && step->next_ms > now_ms && step->next_ms < INT64_MAX)
        step_count(step, "next-ms", step->next_ms);
    return true;
}
