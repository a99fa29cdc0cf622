/* `bergd resume`: takes over each warehouse's journal, and lifts the holds. */
#include "bergd/backup/resume.h"

#include "bergd/db/holds.h"
#include "journal.h"
#include "journal_chain.h"

struct takeover {
    struct resumption *item;
    struct journal_file head;
    int64_t last_event;
    bool diverged; /* another copy went on, and no restore has ended its cursors */
};

static bool find_lacking(struct arena *arena, struct resumption *item, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct chains chains = { .arena = &scratch, .until_ms = INT64_MAX };

    return chains_add(&chains, item->warehouse, err) &&
           db_find_lacking(item->warehouse->catalog->db, arena, chains.files, chains.count,
                           &item->lacking, err);
}

/* A daemon that starts on a new disk looks just like a new catalog, until someone says which. */
static bool weigh_loss(struct arena *arena, const struct takeover *takeover, bool meant,
                       const char *skip_reason, struct error *err)
{
    struct resumption *item = takeover->item;

    item->superseded_ms = takeover->head.header.time_ms;
    if (!find_lacking(arena, item, err)) {
        if (err->code == ERR_UNAVAILABLE)
            return false;
    } else if (item->lacking.count > 0) {
        error_set(err, ERR_INVALID,
                  "%s, and has %zu tables or views that this one lacks, such as %s", skip_reason,
                  item->lacking.count, item->lacking.items[0]);
    } else if (takeover->last_event == 0) {
        error_set(err, ERR_INVALID, "it is empty here, and %s", skip_reason);
    } else {
        return true;
    }
    return meant ||
           error_set(err, ERR_INVALID,
                     "%s. To get the journal's catalog back, stop bergd and run bergd restore "
                     "with an empty database; to do without it, resume with --force",
                     err->message);
}

static bool plan(const struct call *call, struct takeover *takeover, bool force, struct error *err)
{
    struct resumption *item = takeover->item;
    struct db *db = item->warehouse->catalog->db;
    const char *name = item->warehouse->config->name;
    struct serials serials;
    const char *skip_reason;

    if (!db_find_hold(db, call->arena, name, &item->reason, err) ||
        !db_last_event(db, name, &takeover->last_event, err) ||
        !journal_list(item->warehouse, call->arena, 0, &serials, err))
        return false;
    takeover->head.serial = journal_last(&serials);
    if (!journal_check_head(item->warehouse, call->arena, &takeover->head, &skip_reason, err))
        return false;
    bool restored = text_equal(item->reason, HOLD_RESTORED) && takeover->last_event != 0;

    takeover->diverged = skip_reason && !restored;
    item->reason = item->reason ? item->reason : skip_reason;
    item->disowned = item->reason && (skip_reason || serials.count == 0);
    return !skip_reason || weigh_loss(call->arena, takeover, force || restored, skip_reason, err);
}

/* The event is one that no other copy has, so each of them will find the journal ahead of it. */
static bool take_over(const struct call *call, const struct takeover *takeover, struct error *err)
{
    const struct resumption *item = takeover->item;
    struct db *db = item->warehouse->catalog->db;
    struct db_author author = { item->warehouse->config->name, call->caller->name,
                                .deadline = call->deadline };
    int64_t serial = takeover->head.serial + 1;
    struct journal_file checkpoint = {
        serial,
        { .warehouse = author.warehouse,
          .checkpoint = serial,
          .origin = item->disowned ? serial : takeover->head.header.origin },
    };

    if (!item->reason || (takeover->last_event == 0 && takeover->head.serial == 0))
        return true;
    return db_resume(db, &author, item->reason, item->disowned, takeover->diverged, err) &&
           journal_write(item->warehouse, call->arena, &checkpoint, err);
}

static bool blame(const struct resumption *item, struct error *err)
{
    return error_prefix(err, "Cannot resume warehouse %s", item->warehouse->config->name);
}

bool backup_resume(const struct call *call, struct db *db, struct resumption *items, size_t count,
                   bool force, struct error *err)
{
    struct takeover *takeovers = ARENA_NEW(call->arena, struct takeover, count);
    bool any_held = false;

    for (size_t i = 0; i < count; i++) {
        takeovers[i].item = &items[i];
        if (!plan(call, &takeovers[i], force, err))
            return blame(&items[i], err);
        any_held |= items[i].reason != NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (!take_over(call, &takeovers[i], err))
            return blame(&items[i], err);
    }
    return (!any_held && count > 0) || db_lift_holds(db, call->deadline, err);
}
