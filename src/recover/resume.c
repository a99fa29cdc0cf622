#include "bergd/recover/resume.h"

#include "bergd/store/holds.h"
#include "record.h"

struct takeover {
    struct resumption *item;
    struct record_file head;
    int64_t last_event;
};

static bool plan(const struct call *call, struct takeover *takeover, bool force, struct error *err)
{
    struct resumption *item = takeover->item;
    struct store *store = item->warehouse->catalog->store;
    const char *name = item->warehouse->config->name;
    struct serials serials;
    const char *objection;

    if (!store_find_hold(store, call->arena, name, &item->reason, err) ||
        !store_last_event(store, name, &takeover->last_event, err) ||
        !record_list(item->warehouse, call->arena, &serials, err))
        return false;
    takeover->head.serial = record_last(&serials);
    if (!record_judge(item->warehouse, call->arena, &takeover->head, &objection, err))
        return false;
    if (objection && takeover->last_event == 0 && !force)
        return error_set(err, ERR_INVALID,
                         "it is empty here, and %s. To get those tables back, stop bergd and run "
                         "bergd restore; to do without them, resume with --force",
                         objection);
    item->reason = item->reason ? item->reason : objection;
    item->disowned = item->reason && (objection || serials.count == 0);
    return true;
}

/* The event is one that no other copy has, so each of them will find the record ahead of it. */
static bool take_over(const struct call *call, const struct takeover *takeover, struct error *err)
{
    const struct resumption *item = takeover->item;
    struct store *store = item->warehouse->catalog->store;
    struct store_author author = { item->warehouse->config->name, call->caller->name,
                                   call->deadline, NULL };
    int64_t serial = takeover->head.serial + 1;
    struct record_file checkpoint = {
        serial,
        { .warehouse = author.warehouse,
          .checkpoint = serial,
          .origin = item->disowned ? serial : takeover->head.header.origin },
    };

    if (!item->reason || (takeover->last_event == 0 && takeover->head.serial == 0))
        return true;
    return store_hold(store, &author, item->reason, err) &&
           store_resume(store, &author, item->disowned, err) &&
           record_write(item->warehouse, call->arena, &checkpoint, err);
}

static bool blame(const struct resumption *item, struct error *err)
{
    return error_prefix(err, "Cannot resume warehouse %s", item->warehouse->config->name);
}

bool recover_resume(const struct call *call, struct resumption *items, size_t count, bool force,
                    struct error *err)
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
    return !any_held || store_lift_holds(items->warehouse->catalog->store, call->deadline, err);
}
