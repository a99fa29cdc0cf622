#include "describe.h"

#include "bergd/auth/grants.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"

/* Those parts of a stored detail that are for bergd alone, or are shown in another form. */
#define INNER_DETAILS WORDS("discarded", "nonce", "old-ns", "old-name")

static const char *names_of(struct arena *arena, const struct ident *ident)
{
    return names_join(arena, ident->ns, ident->name);
}

/* As in a list: a namespace is seen on the way down to a grant, and so is the warehouse. */
static bool is_visible(struct arena *arena, const struct ident *ident, const char *warehouse,
                       const struct principal *reader)
{
    const char *path = names_join(arena, warehouse, names_of(arena, ident));

    return ident->name ? grants_cover(reader, RIGHT_READ, path)
                       : grants_reach(reader, RIGHT_READ, path);
}

/* A warehouse's own events bear on all that is in it. */
static bool is_asked_for(struct arena *arena, const struct ident *ident, const char *names)
{
    return !*ident->ns || names_within(names_of(arena, ident), names);
}

json_t *event_describe(const struct event *event, const char *warehouse,
                       const struct principal *reader, const char *names)
{
    SCOPED_ARENA(scratch);
    json_auto_t *detail = event->detail ? json_loads(event->detail, 0, NULL) : NULL;
    struct ident old = { arena_strdup(&scratch, member_text(detail, "old-ns")),
                         arena_strdup(&scratch, member_text(detail, "old-name")) };
    bool sees_new = is_visible(&scratch, &event->ident, warehouse, reader);
    bool sees_old = old.ns && is_visible(&scratch, &old, warehouse, reader);

    if (!(sees_new && is_asked_for(&scratch, &event->ident, names)) &&
        !(sees_old && is_asked_for(&scratch, &old, names)))
        return NULL;
    /* Whoever can read only the old name learns that the table has left, and not where to. */
    const struct ident *ident = sees_new ? &event->ident : &old;
    json_t *shown = json_pack("{s:I, s:s, s:s?, s:s, s:o, s:s?, s:s?, s:s?, s:s?}", "id",
                              (json_int_t)event->id, "time", clock_format(event->time_ms).text,
                              "principal", event->principal, "type", event->type, "namespace",
                              *ident->ns ? names_to_json(ident->ns) : json_array(), "name",
                              ident->name, "uuid", event->uuid, "old-metadata-location",
                              sees_new ? event->old_location : NULL, "new-metadata-location",
                              sees_new ? event->new_location : NULL);

    if (sees_old) {
        json_object_set_new(shown, "old-namespace", names_to_json(old.ns));
        member_set_text(shown, "old-name", old.name);
    }
    for (const char *const *name = INNER_DETAILS; *name; name++)
        json_object_del(detail, *name);
    if (json_object_size(detail) > 0 &&
        grants_cover(reader, RIGHT_READ,
                     names_join(&scratch, warehouse, names_of(&scratch, ident))))
        json_object_set(shown, "detail", detail);
    return shown;
}
