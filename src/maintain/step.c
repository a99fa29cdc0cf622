#include "step.h"

#include "bergd/base/fields.h"
#include "lists.h"

#define SWITCH_PROPERTY "bergd.maintenance"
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

/* A value that is not understood stops the work too: it was probably meant to. */
static bool read_switch(const struct metadata *table, const char *key, bool *ret_off,
                        struct error *err)
{
    const char *text = metadata_property(table, key);

    *ret_off = words_find(WORDS("off", "false"), text) >= 0;
    return !text || *ret_off || words_find(WORDS("on", "true"), text) >= 0 ||
           error_set(err, ERR_INVALID, "the property %s must be on or off, not \"%s\"", key, text);
}

/* One that is mistyped may have been meant to stop something. */
static bool check_known(const struct metadata *table, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *const *known = WORDS(SWITCH_PROPERTY, SWITCH_PROPERTY ".compact",
                                     SWITCH_PROPERTY ".expire", SWITCH_PROPERTY ".cleanup",
                                     SWITCH_PROPERTY ".orphans", QUIET_PROPERTY, TOTALS_PROPERTY);
    const char *key;
    const json_t *value;

    json_object_foreach ((json_t *)metadata_properties(table), key, value) {
        int place = words_find(known, key);

        if (text_after_nocase(key, "bergd.") && (place < 0 || !text_equal(known[place], key)))
            return error_set(err, ERR_INVALID, "the property %s is none of %s; mend or remove it",
                             key, words_join(&scratch, known));
    }
    return true;
}

bool table_find_objection(const struct run_order *order, const struct metadata *table,
                          const char **ret_why, struct error *err)
{
    bool off = false;

    if (!check_known(table, err) ||
        (!order->by_name && !read_switch(table, SWITCH_PROPERTY, &off, err)))
        return false;
    *ret_why = off ? "the table has " SWITCH_PROPERTY "=off" : NULL;
    return true;
}

bool step_find_objection(const struct step *step, const struct metadata *table,
                         const char **ret_why, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *own_switch = arena_printf(&scratch, SWITCH_PROPERTY ".%s", step->name);
    bool off;

    if (!table_find_objection(step->order, table, ret_why, err) ||
        !read_switch(table, own_switch, &off, err))
        return false;
    if (off)
        *ret_why = arena_printf(step->arena, "the table has %s=off", own_switch);
    else if (step->deletes && !metadata_allows_gc(table))
        *ret_why = "the table has gc.enabled=false";
    return true;
}

bool step_check_allowed(const struct step *step, const struct metadata *table, struct error *err)
{
    const char *objection = NULL;

    return step_find_objection(step, table, &objection, err) &&
           (!objection || error_set(err, ERR_FORBIDDEN, "it stopped, because %s now", objection));
}
