/* Joins, splits and shows the names of namespaces and tables. */
#include "bergd/base/names.h"

#include "bergd/base/encoding.h"
#include "bergd/base/location.h"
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

struct ident names_split(struct arena *arena, const char *names)
{
    const char *last = strrchr(names, NAME_SEPARATOR);

    return (struct ident){ names_parent(arena, names), last ? last + 1 : names };
}

json_t *names_to_json(const char *names)
{
    SCOPED_ARENA(scratch);
    struct strings levels = text_split(&scratch, names, NAME_SEPARATOR);
    json_t *list = json_array();

    for (size_t i = 0; *names && i < levels.count; i++)
        json_array_append_new(list, json_string(levels.items[i]));
    return list;
}

char *names_from_json(struct arena *arena, const json_t *list)
{
    char *names = arena_strdup(arena, "");
    size_t i;
    const json_t *name;

    json_array_foreach (list, i, name)
        names = names_join(arena, names, json_string_value(name));
    return names;
}

json_t *ident_to_json(const struct ident *ident)
{
    return json_pack("{s:o, s:s}", "namespace", names_to_json(ident->ns), "name", ident->name);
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

bool path_parse(struct arena *arena, const char *text, const char **ret, struct error *err)
{
    struct strings segments = text_split(arena, location_trim(arena, text), '/');
    const char *path = "";

    for (size_t i = 0; i < segments.count; i++) {
        const char *name = percent_decode(arena, segments.items[i]);

        if (!name || !*name || !utf8_valid(name) || text_has_control(name))
            return error_set(err, ERR_INVALID,
                             "\"%s\" is not a path such as warehouse/namespace/table (write %%25 "
                             "for a percent sign)",
                             text);
        path = names_join(arena, path, name);
    }
    *ret = path;
    return true;
}

char *path_spell(struct arena *arena, const char *path)
{
    struct buf text = { 0 };

    for (const char *p = path; *p; p++) {
        if (*p == '/' || *p == '%' || *p == '*')
            buf_printf(&text, "%%%02X", *p);
        else
            buf_putc(&text, *p);
    }
    return path_show(arena, buf_finish(&text, arena));
}

struct path_parts path_split(struct arena *arena, const char *path)
{
    const char *separator = strchrnul(path, NAME_SEPARATOR);

    return (struct path_parts){ arena_strndup(arena, path, (size_t)(separator - path)),
                                *separator ? separator + 1 : "" };
}

bool grant_path_parse(struct arena *arena, const char *text, const char **ret, struct error *err)
{
    if (text_equal(text, "*")) {
        *ret = "";
        return true;
    }
    if (strchr(text, '*'))
        return error_set(err, ERR_INVALID,
                         "\"%s\": * stands only alone; a path already covers all that is below it "
                         "(write %%2A for a star in a name)",
                         text);
    return path_parse(arena, text, ret, err);
}

const char *grant_path_spell(struct arena *arena, const char *path)
{
    return *path ? path_spell(arena, path) : "*";
}
