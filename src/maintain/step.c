#include "step.h"

#include "bergd/base/fields.h"

#define QUIET_PROPERTY "bergd.compact-quiet"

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
