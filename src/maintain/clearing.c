#include "clearing.h"

#include "bergd/catalog/amend.h"
#include "bergd/catalog/custody.h"
#include "bergd/store/remains.h"
#include "bergd/store/upkeep.h"

#define RECORD_WAIT_MS MINUTE_MS
#define PAUSE_MS 50

void clearing_free(struct clearing *clearing)
{
    if (clearing->step)
        step_count(clearing->step, "files", clearing->eraser.erased);
    needs_free(&clearing->needs);
    eraser_free(&clearing->eraser);
}

static bool await_record(const struct clearing *clearing, struct error *err)
{
    struct deadline deadline = deadline_in(RECORD_WAIT_MS);

    while (!custody_allows_deleting(clearing->step->warehouse->custody, clearing->event_id)) {
        if (!pulse_beat(clearing->step->territory.pulse, err))
            return false;
        if (!deadline_pause(deadline, PAUSE_MS))
            return error_set(err, ERR_UNAVAILABLE, "the record does not have the table's version");
    }
    return true;
}

static bool catch_up(struct clearing *clearing, struct error *err)
{
    SCOPED_ARENA(scratch);
    const struct metadata *table;
    struct entry entry;

    if (!catalog_load_by_id(clearing->step->warehouse, &scratch, clearing->step->entry.id, &entry,
                            &table, err))
        return false;
    if (entry.version == clearing->version)
        return true;
    if (!step_check_allowed(clearing->step, table, err))
        return false;
    clearing->version = entry.version;
    return needs_add_table(&clearing->needs, &entry, table, err);
}

/* The row is asked last: `bergd resume` disowns it before it gives the custody back. */
static bool confirm(void *context, struct error *err)
{
    struct clearing *clearing = context;
    const struct step *step = clearing->step;

    clearing->has_deleted = true;
    return await_record(clearing, err) && catch_up(clearing, err) && await_record(clearing, err) &&
           store_begin_deleting(step->warehouse->catalog->store, deadline_in(STORE_TIMEOUT_MS),
                                step->entry.id, clock_now_ms() + STORE_TIMEOUT_MS + FILE_TIMEOUT_MS,
                                err);
}

static bool spares(void *context, const char *uri)
{
    return needs_contain(&((const struct clearing *)context)->needs, uri);
}

bool clearing_begin(struct clearing *clearing, const struct step *step,
                    const struct expired_files *kept, struct error *err)
{
    *clearing = (struct clearing){
        .step = step,
        .needs = needs_begin(&step->territory),
        .eraser = { .territory = &step->territory,
                    .confirm = step->order->dry_run ? NULL : confirm,
                    .spares = spares,
                    .context = clearing },
        .version = step->entry.version,
    };
    if (!eraser_begin(&clearing->eraser, &step->entry, err) ||
        !store_last_event_of(step->warehouse->catalog->store, &step->entry, &clearing->event_id,
                             err) ||
        !needs_add_table(&clearing->needs, &step->entry, step->table, err))
        return false;
    for (size_t i = 0; i < kept->count; i++) {
        if (!needs_add_expired(&clearing->needs, &kept->items[i], err))
            return false;
    }
    return true;
}

bool clearing_finish(struct clearing *clearing, struct error *err)
{
    const struct step *step = clearing->step;

    return eraser_flush(&clearing->eraser, err) &&
           (!clearing->has_deleted ||
            store_end_deleting(step->warehouse->catalog->store, deadline_in(STORE_TIMEOUT_MS),
                               step->entry.id, err));
}
