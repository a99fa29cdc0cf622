#include "needs.h"

#include <string.h>

#include "bergd/base/encoding.h"
#include "bergd/base/location.h"

/* Their hashes then take 256 MiB. */
#define MAX_FILES 8000000

struct needs needs_begin(const struct territory *territory)
{
    return (struct needs){ .territory = territory, .opened = json_object() };
}

void needs_free(struct needs *needs)
{
    json_decref(needs->opened);
    idmap_free(&needs->files);
}

static void add(struct needs *needs, const char *name)
{
    if (name)
        idmap_put(&needs->files, (int64_t)text_hash(name), 0);
}

static bool has(const struct needs *needs, const char *name)
{
    return idmap_get(&needs->files, (int64_t)text_hash(name), NULL);
}

/*
 * Some clients decode a path before they open it. And one that seems to lie elsewhere may be
 * another name for a file here, by a link or a bucket's alias, so its last segment alone counts.
 */
static bool add_leniently(void *context, enum tier tier, const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct needs *needs = context;
    const char *uri = location_approximate(&scratch, path);

    (void)tier;
    if (needs->files.count >= MAX_FILES)
        return error_set(err, ERR_FORBIDDEN, "the table names more than %d files", MAX_FILES);
    if (!uri || territory_claims_on(needs->territory, uri) == 0)
        uri = basename(path);
    add(needs, uri);
    if (strchr(uri, '%'))
        add(needs, percent_decode(&scratch, uri));
    return true;
}

static bool add_strictly(void *needs, enum tier tier, const char *path, struct error *err)
{
    SCOPED_ARENA(scratch);

    if (!location_literal(&scratch, path))
        return error_set(err, ERR_FORBIDDEN, "the table names %s, which has no canonical form",
                         path);
    return add_leniently(needs, tier, path, err);
}

bool needs_add_table(struct needs *needs, const struct entry *entry, const struct metadata *table,
                     struct error *err)
{
    return walk_table(&(struct walk){ needs->territory, needs->opened, false, add_strictly, needs },
                      entry, table, err);
}

bool needs_add_expired(struct needs *needs, const struct expired_file *file, struct error *err)
{
    return walk_expired(&(struct walk){ needs->territory, needs->opened, true, add_leniently,
                                        needs },
                        file, err);
}

bool needs_contain(const struct needs *needs, const char *uri)
{
    return has(needs, uri) || has(needs, basename(uri));
}
