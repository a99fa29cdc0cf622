/* Removes old snapshots from the metadata. Their files are left to cleanup.c. */
#include "bergd/base/json.h"
#include "bergd/base/number.h"
#include "bergd/catalog/amend.h"
#include "bergd/iceberg/retention.h"
#include "step.h"

struct expiring {
    const struct step *step;
    struct expiry expiry;
};

static bool plan(struct expiring *expiring, const struct metadata *table, struct deadline deadline,
                 struct error *err)
{
    const struct warehouse_config *config = expiring->step->warehouse->config;

    return retention_apply(table,
                           (struct retention){ config->max_snapshot_age_ms, config->min_snapshots },
                           clock_now_ms(), deadline, expiring->step->arena, &expiring->expiry, err);
}

static bool compose(void *context, const struct call *call, const struct metadata *base,
                    struct amendment *ret, struct error *err)
{
    struct expiring *expiring = context;
    const struct expiry *expiry = &expiring->expiry;

    if (!metadata_allows_gc(base))
        return error_set(err, ERR_CONFLICT, "the table has gc.enabled=false now");
    if (base != expiring->step->table && !plan(expiring, base, call->deadline, err))
        return false;
    ret->request = expiry->request;
    for (int role = 0; role < PATH_ROLE_COUNT; role++) {
        for (size_t i = 0; i < expiry->files[role].count; i++)
            ARENA_PUSH(call->arena, ret->expired.items, ret->expired.count,
                       ((struct expired_file){ .path = expiry->files[role].items[i],
                                               .role = role }));
    }
    return true;
}

bool step_expire(struct step *step, struct error *err)
{
    struct expiring expiring = { .step = step };
    const struct expiry *expiry = &expiring.expiry;

    step_progress(step, "expiring snapshots");
    if (!plan(&expiring, step->table, deadline_in(STORE_TIMEOUT_MS), err))
        return false;
    int64_t due_ms = number_add(expiry->first_due_ms, step_slack_ms(step, expiry->max_age_ms));

    if (!expiry->request || due_ms >= clock_now_ms()) {
        step->next_ms = number_add(due_ms, 1);
        return true;
    }
    if (!step->order->dry_run && !catalog_amend(step->warehouse, step->arena, step->entry.id,
                                                (struct composer){ compose, &expiring }, err))
        return false;
    step_count(step, "snapshots", (int64_t)expiry->snapshots);
    step_count(step, "refs", (int64_t)expiry->refs.count);
    return true;
}
