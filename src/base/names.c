#include "bergd/base/names.h"

#include "bergd/base/text.h"

char *names_join(struct arena *arena, const char *outer, const char *inner)
{
    struct buf joined = { 0 };

    buf_puts(&joined, outer ? outer : "");
    if (inner && *inner) {
        if (joined.len > 0)
            buf_putc(&joined, NAME_SEPARATOR);
        buf_puts(&joined, inner);
    }
    return buf_finish(&joined, arena);
}

char *names_parent(struct arena *arena, const char *names)
{
    const char *last = strrchr(names, NAME_SEPARATOR);

    return arena_strndup(arena, names, last ? (size_t)(last - names) : 0);
}

bool names_within(const char *names, const char *outer)
{
    const char *rest = text_after(names, outer);

    return rest && (*outer == '\0' || *rest == '\0' || *rest == NAME_SEPARATOR);
}

static char *rejoin(struct arena *arena, const char *names, char separator)
{
    char *shown = arena_strdup(arena, names);

    for (char *p = strchr(shown, NAME_SEPARATOR); p; p = strchr(p, NAME_SEPARATOR))
        *p = separator;
    return shown;
}

char *names_show(struct arena *arena, const char *names)
{
    return rejoin(arena, names, '.');
}

char *path_show(struct arena *arena, const char *path)
{
    return rejoin(arena, path, '/');
}

char *ident_show(struct arena *arena, const struct ident *ident)
{
    return names_show(arena, names_join(arena, ident->ns, ident->name));
}
