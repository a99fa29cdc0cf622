/* The job of `bergd maintain`. */
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/gc/lease.h"
#include "bergd/maintain/jobs.h"
#include "run.h"

#define EMPTY_REPORT "{\"tables\":0,\"failed\":0,\"unlisted\":0,\"results\":[]}"
#define PAUSE_MS 100

/* The journal is taken up a moment after a start or a reload. */
#define LEASE_WAIT_MS (15 * SECOND_MS)

bool maintain_enqueue(const struct call *call, const char *names, json_t *request, struct job *ret,
                      struct error *err)
{
    if (!fields_check(request, FIELDS(OPTIONAL("dry-run", BOOL), OPTIONAL("orphan-age-ms", INT64)),
                      err))
        return false;
    if (member_int(request, "orphan-age-ms") < 0)
        return error_set(err, ERR_INVALID, "\"orphan-age-ms\" cannot be negative");
    json_auto_t *options = json_pack("{s:b, s:O*}", "dry-run", member_bool(request, "dry-run"),
                                     "orphan-age-ms", json_object_get(request, "orphan-age-ms"));

    return catalog_add_job(call, &maintain_job, names, options, ret, err);
}

static bool await_lease(struct job_run *run, struct error *err)
{
    struct deadline deadline = deadline_in(LEASE_WAIT_MS);

    while (warehouse_check_not_held(run->warehouse, err) &&
           cancel_check(job_cancel_token(run), err)) {
        /* If it has ended, the run finds that out, and starts again under the new settings. */
        if (lease_journaled_event(run->warehouse->lease) >= 0 ||
            lease_has_ended(run->warehouse->lease))
            return true;
        lease_ask(run->warehouse->lease);
        if (!deadline_pause(deadline, PAUSE_MS))
            return error_set(
                err, ERR_UNAVAILABLE,
                "bergd maintains nothing while it cannot write the warehouse's journal; "
                "its log says why");
    }
    return false;
}

static bool take_table(struct job_run *run, const struct entry *entry, struct error *err)
{
    while (!task_queue_claim(run->queue, entry->id, !member_bool(run->options, "dry-run"))) {
        member_set_text(run->report, "progress", "waiting for the scheduler's run on the table");
        deadline_pause(deadline_in(MINUTE_MS), PAUSE_MS);
        if (!cancel_check(job_cancel_token(run), err))
            return false;
    }
    return true;
}

static bool maintain_entry(struct job_run *run, const struct entry *listed, struct error *err)
{
    SCOPED_ARENA(arena);
    struct run_order order = {
        .warehouse = run->warehouse,
        .queue = run->queue,
        .cancel = job_cancel_token(run),
        .principal = run->job->principal,
        .by_name = job_names(run, listed),
        .dry_run = member_bool(run->options, "dry-run"),
        .orphan_age_ms = member_exists(run->options, "orphan-age-ms")
                             ? member_int(run->options, "orphan-age-ms")
                             : -1,
        .progress = run->report,
    };
    struct run_result result;

    if (listed->kind != KIND_TABLE)
        return true;
    if (!(order.dry_run ? warehouse_check_not_held(run->warehouse, err) : await_lease(run, err)) ||
        !take_table(run, listed, err))
        return false;
    bool ran = run_table(&order, &arena, listed, &result, err);

    task_queue_release(run->queue, listed->id);
    json_object_del(run->report, "progress");
    run->interrupted |= result.interrupted;
    if (!ran)
        return false;
    member_add_int(run->report, "tables", 1);
    member_add_int(run->report, "failed", result.failed);
    if (json_object_size(result.report) > 0)
        job_add_result(run, listed, result.report, result.failed);
    return true;
}

const struct job_type maintain_job = { "maintain", EMPTY_REPORT, maintain_entry };
