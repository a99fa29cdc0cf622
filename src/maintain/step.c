/* Counts and progress for a step, and the table properties that switch one off. */
#include "step.h"

#include "bergd/base/fields.h"
#include "bergd/catalog/properties.h"

void step_count(const struct step *step, const char *name, int64_t count)
{
    if (count != 0)
        member_add_int(step->counts, name, count);
}

void step_progress(const struct step *step, const char *format, ...)
{
    SCOPED_ARENA(scratch);
    va_list args;

    if (!step->order->progress)
        return;
    va_start(args, format);
    const char *doing = arena_vprintf(&scratch, format, args);

    va_end(args);
    member_set_text(step->order->progress, "progress",
                    arena_printf(&scratch, "%s: %s", ident_show(&scratch, &step->entry.ident),
                                 doing));
}

bool step_quiet_ms(const struct warehouse *warehouse, const struct metadata *table, int64_t *ret,
                   struct error *err)
{
    const char *text = metadata_property(table, QUIET_PROPERTY);

    *ret = warehouse->config->compact_quiet_ms;
    if (text && !config_parse_duration(text, ret, err))
        return error_prefix(err, "the property " QUIET_PROPERTY);
    *ret = MIN(*ret, 3650 * DAY_MS);
    return true;
}

/* A bad property that came by a register, or before they were refused, may be meant to stop it. */
bool table_find_skip_reason(const struct run_order *order, const struct metadata *table,
                            const char **ret_why, struct error *err)
{
    bool is_off = !order->by_name && own_property_is_off(table, SWITCH_PROPERTY);

    *ret_why = is_off ? "the table has " SWITCH_PROPERTY "=off" : NULL;
    return own_properties_check(NULL, table, err);
}

bool step_find_skip_reason(const struct step *step, const struct metadata *table,
                           const char **ret_why, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *own_switch = arena_printf(&scratch, SWITCH_PROPERTY ".%s", step->name);

    if (!table_find_skip_reason(step->order, table, ret_why, err))
        return false;
    if (own_property_is_off(table, own_switch))
        *ret_why = arena_printf(step->arena, "the table has %s=off", own_switch);
    else if (step->warehouse->config->keeps_orphans && text_equal(step->name, "orphans"))
        *ret_why = "the warehouse's removal of unreferenced files is disabled";
    else if (step->deletes && !metadata_allows_gc(table))
        *ret_why = "the table has gc.enabled=false";
    return true;
}

bool step_check_allowed(const struct step *step, const struct metadata *table, struct error *err)
{
    const char *skip_reason = NULL;

    return step_find_skip_reason(step, table, &skip_reason, err) &&
           (!skip_reason || error_set(err, ERR_SKIPPED, "it stopped, because %s now", skip_reason));
}
