/* Counts the warehouses on hold, measures how far the journals lag, and looks for a journal. */
#include "bergd/backup/status.h"

#include <sys/param.h>

#include "bergd/base/metrics.h"
#include "bergd/db/history.h"
#include "bergd/db/holds.h"
#include "bergd/gc/lease.h"
#include "journal.h"

struct survey {
    int64_t held;
    int64_t unrecorded;
    int64_t lag_ms;
};

static bool survey_warehouse(const struct warehouse *warehouse, struct survey *survey,
                             struct error *err)
{
    SCOPED_ARENA(scratch);
    struct db *db = warehouse->catalog->db;
    int64_t recorded = lease_last_journaled_event(warehouse->lease);
    struct events waiting = { 0 };
    const char *hold;

    if (!db_find_hold(db, &scratch, warehouse->config->name, &hold, err) ||
        (recorded >= 0 &&
         !db_events_after(db, &scratch, warehouse->config->name, recorded, 1, &waiting, err) &&
         err->code != ERR_GONE))
        return false;
    survey->held += hold != NULL;
    survey->unrecorded += !warehouse->config->is_removed &&
                          lease_journaled_event(warehouse->lease) < 0;
    if (waiting.count > 0)
        survey->lag_ms = MAX(survey->lag_ms, clock_now_ms() - waiting.items[0].time_ms);
    return true;
}

bool backup_write_gauges(struct buf *out, struct db *db, const struct warehouse *warehouses,
                         size_t count, struct error *err)
{
    struct survey survey = { 0 };

    for (size_t i = 0; i < count; i++) {
        if (!survey_warehouse(&warehouses[i], &survey, err))
            return false;
    }
    metrics_write_gauge(out, "bergd_warehouses_held", "Warehouses that wait for bergd resume.",
                        (double)survey.held);
    if (!db_leads(db))
        return true;
    metrics_write_gauge(out, "bergd_warehouses_unrecorded",
                        "Warehouses whose journal in the bucket is not being kept.",
                        (double)survey.unrecorded);
    metrics_write_gauge(out, "bergd_recovery_lag_seconds",
                        "The age of the oldest change that no journal has yet.",
                        (double)survey.lag_ms / SECOND_MS);
    return true;
}

bool backup_find_journal(struct storage *storage, const struct warehouse_config *config,
                         struct deadline deadline, bool *ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *folder = arena_printf(&scratch, "%s" JOURNAL_FOLDER, config->roots.items[0]);
    bool is_empty;

    if (!storage_is_empty(storage, folder, SIZE_MAX, deadline, &is_empty, err))
        return false;
    *ret = !is_empty;
    return true;
}

bool backup_check_journal_is_free(const struct warehouse *warehouse, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct serials serials;
    const char *skip_reason;

    return journal_list(warehouse, &scratch, 0, &serials, err) &&
           journal_check_head(warehouse, &scratch,
                              &(struct journal_file){ .serial = journal_last(&serials) },
                              &skip_reason, err) &&
           (!skip_reason || error_set(err, ERR_EXISTS,
                                      "%s was a warehouse before, and %s. To get it back, use "
                                      "bergd restore; or choose another name",
                                      warehouse->config->location, skip_reason));
}
