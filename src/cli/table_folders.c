/* Walks a tree of folders. One whose `metadata` folder has metadata files is a table or a view. */
#include "table_folders.h"

#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "bergd/catalog/catalog.h"
#include "output.h"

#define LIST_TIMEOUT_MS (10 * MINUTE_MS)

struct walk {
    struct arena *arena;
    const struct file_source *source;
    struct table_folders found;
};

static char *name_of(struct arena *arena, const char *prefix)
{
    char *name = arena_strdup(arena, basename(location_trim(arena, prefix)));

    utf8_repair(name);
    return name;
}

/* Hive keeps the namespace sales in sales.db. Beside a folder sales, that would merge two. */
static const char *level_of(struct arena *arena, const char *prefix, const struct strings *siblings)
{
    char *name = name_of(arena, prefix);

    if (text_ends_with(name, ".db")) {
        int plain_len = (int)(strlen(prefix) - strlen(".db/"));

        if (!strings_contain(siblings, arena_printf(arena, "%.*s/", plain_len, prefix)))
            name[strlen(name) - strlen(".db")] = '\0';
    }
    return name;
}

/* Trash, a journal, partitions and a table's own folders hold no tables, and can be vast. */
static bool may_hold_tables(const char *relative, bool in_table)
{
    return *relative != '.' && !strchr(relative, '=') && !text_equal(relative, RESERVED_FOLDER) &&
           !(in_table && (text_equal(relative, "data/") || text_equal(relative, "metadata/")));
}

/* `current` is NULL for a folder that cannot be listed. */
static void add(struct walk *walk, const char *prefix, const char *names,
                const struct current_file *current, const char *problem)
{
    struct arena *arena = walk->arena;
    struct table_folder item = {
        .prefix = arena_strdup(arena, prefix),
        .names = arena_strdup(arena, names),
        .is_unlisted = !current,
        .problem = arena_strdup(arena, problem),
    };

    if (current)
        item.current = (struct current_file){ current->kind, arena_strdup(arena, current->uuid),
                                              arena_strdup(arena, current->location) };
    ARENA_PUSH(arena, walk->found.items, walk->found.count, item);
}

/* Returns whether `prefix` is a table's or a view's, even one with a problem. */
static bool add_if_table(struct walk *walk, const char *prefix, const char *names)
{
    SCOPED_ARENA(scratch);
    struct current_file current = { .kind = KIND_TABLE };
    struct error err;
    bool is_clear = current_file_find(&scratch, walk->source,
                                      arena_printf(&scratch, "%smetadata/", prefix), &current,
                                      &err);

    if (!is_clear && err.code == ERR_NO_TABLE)
        return false;
    add(walk, prefix, names, &current, is_clear ? NULL : err.message);
    print_progress(arena_printf(&scratch, "%zu found so far", walk->found.count));
    return true;
}

/* The folder is `as_table` if it turns out to be one, and its folders go below `as_namespace`. */
static bool visit(struct walk *walk, const char *prefix, const char *as_table,
                  const char *as_namespace, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct strings children;

    /* This also bounds the depth. */
    if (!location_prefix(&scratch, prefix, &prefix, err) ||
        !storage_list_folders(walk->source->db, &scratch, prefix, deadline_in(LIST_TIMEOUT_MS),
                              &children, err))
        return false;
    strings_sort(&children);
    bool is_table = strings_contain(&children, arena_printf(&scratch, "%smetadata/", prefix)) &&
                    add_if_table(walk, prefix, as_table);

    for (size_t i = 0; i < children.count; i++) {
        const char *child = children.items[i];
        const char *relative = text_after(child, prefix);

        if (!relative || *relative == '\0' || *relative == '/' ||
            !may_hold_tables(relative, is_table))
            continue;
        const char *outer = is_table ? as_table : as_namespace;
        const char *ns = names_join(&scratch, outer, level_of(&scratch, child, &children));

        if (!visit(walk, child, names_join(&scratch, outer, name_of(&scratch, child)), ns, err))
            add(walk, child, ns, NULL, err->message);
    }
    return true;
}

static void blame_twin(struct arena *arena, struct table_folder *item,
                       const struct table_folder *twin)
{
    item->problem = arena_printf(arena,
                                 "%s holds a %s with the same UUID, so one of the two is out of "
                                 "date; import the right folder by itself",
                                 twin->prefix, kind_noun(twin->current.kind));
}

/* A table that has moved leaves behind a folder that looks whole. */
static void refuse_twins(struct arena *arena, const struct table_folders *found)
{
    json_auto_t *first_with = json_object();

    for (size_t i = 0; i < found->count; i++) {
        struct table_folder *item = &found->items[i];

        if (!item->current.uuid)
            continue;
        const json_t *first = json_object_get(first_with, item->current.uuid);

        if (!first) {
            json_object_set_new(first_with, item->current.uuid, json_integer((json_int_t)i));
            continue;
        }
        blame_twin(arena, item, &found->items[json_integer_value(first)]);
        blame_twin(arena, &found->items[json_integer_value(first)], item);
    }
}

bool table_folders_find(struct arena *arena, const struct file_source *source, const char *prefix,
                        const char *ns, struct table_folders *ret, struct error *err)
{
    struct walk walk = { .arena = arena, .source = source };

    if (!visit(&walk, prefix, names_join(arena, ns, name_of(arena, prefix)), ns, err))
        return false;
    refuse_twins(arena, &walk.found);
    *ret = walk.found;
    return true;
}
