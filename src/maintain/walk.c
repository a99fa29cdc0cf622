#include "walk.h"

#include "bergd/base/fields.h"
#include "doubt.h"
#include "lists.h"

struct table_walk {
    const struct walk *walk;
    const struct metadata *table;
};

static bool forgive(const struct walk *walk, struct error *err)
{
    return (walk->lenient && (err->code == ERR_NO_FILE || err->code == ERR_FORBIDDEN)) ||
           doubt(err);
}

static bool finish(const struct walk *walk, enum tier tier, const char *path, struct error *err)
{
    json_object_set_new(walk->opened, path, json_true());
    return walk->visit(walk->context, tier, path, err);
}

static bool visit_file(void *context, enum file_status status, const char *path, struct error *err)
{
    const struct walk *walk = context;

    return status == FILE_DELETED || walk->visit(walk->context, TIER_LEAF, path, err);
}

static bool walk_manifest(const struct walk *walk, const struct manifest_ref *ref,
                          struct error *err)
{
    SCOPED_ARENA(scratch);
    struct slice bytes;

    if (member_exists(walk->opened, ref->path))
        return true;
    if (!manifest_open(walk->territory, &scratch, ref, &bytes, err))
        return forgive(walk, err);
    if (!manifest_read(bytes, ref, visit_file, (void *)walk, err))
        return (err->code == ERR_CORRUPT && manifest_blame(ref, err)) || doubt(err);
    return finish(walk, TIER_MANIFEST, ref->path, err);
}

/* With no `table`, the snapshot has only its files. */
static bool walk_snapshot(const struct walk *walk, const struct metadata *table,
                          const struct snapshot *snapshot, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *list = snapshot->manifest_list;
    struct manifest_refs refs;

    for (size_t i = 0; i < snapshot->manifests.count; i++) {
        struct manifest_ref bare = manifest_ref_bare(snapshot->manifests.items[i]);

        if (!walk_manifest(walk, &bare, err))
            return false;
    }
    if (!list || member_exists(walk->opened, list))
        return true;
    if (!list_open(walk->territory, &scratch, list, &refs, err))
        return forgive(walk, err);
    if (table && !walk->lenient && !list_check_whole(table, snapshot, &refs, err))
        return doubt(err);
    for (size_t i = 0; i < refs.count; i++) {
        if (!walk_manifest(walk, &refs.items[i], err))
            return false;
    }
    return finish(walk, TIER_LIST, list, err);
}

static bool visit_snapshot(void *context, const struct snapshot *snapshot, struct error *err)
{
    const struct table_walk *whole = context;

    return walk_snapshot(whole->walk, whole->table, snapshot, err);
}

static bool visit_head_path(void *context, enum path_role role, const char *path, struct error *err)
{
    const struct walk *walk = context;

    (void)role;
    return walk->visit(walk->context, TIER_LEAF, path, err);
}

bool walk_table(const struct walk *walk, const struct entry *entry, const struct metadata *table,
                struct error *err)
{
    return snapshots_visit(table, visit_snapshot, &(struct table_walk){ walk, table }, err) &&
           metadata_visit_head_paths(table, visit_head_path, (void *)walk, err) &&
           walk->visit(walk->context, TIER_METADATA, entry->metadata_location, err);
}

bool walk_expired(const struct walk *walk, const struct expired_file *file, struct error *err)
{
    const char *path = file->path;

    if (file->role == PATH_MANIFEST_LIST)
        return walk_snapshot(walk, NULL, &(struct snapshot){ .manifest_list = path }, err);
    if (file->role == PATH_MANIFEST)
        return walk_snapshot(walk, NULL, &(struct snapshot){ .manifests = { &path, 1 } }, err);
    return walk->visit(walk->context, TIER_LEAF, path, err);
}
