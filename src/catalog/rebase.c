/*
 * Writes the manifests and lists of rebased appends. Its invariants:
 *
 * 1. A new list names only the head's manifests and bergd's own. Java deletes those of its own
 *    files that it takes for unused, and it does not always look at the list that was stored.
 * 2. A new file inherits its sequence number and row ids. Every other file keeps those that it has.
 * 3. A client's merging is thrown away, so small manifests at the front of the list are merged
 *    here. Like the digits of a binary counter, each takes in those that are no larger than itself.
 */
#include "rebase.h"

#include <inttypes.h>
#include <sys/param.h>

#include "bergd/base/json.h"
#include "bergd/base/log.h"
#include "bergd/base/parallel.h"
#include "bergd/catalog/files.h"
#include "bergd/catalog/properties.h"
#include "bergd/iceberg/manifest_writer.h"

/* Other commits wait while manifests are merged. Compaction sees to the rest. */
#define MAX_MERGE_READS 3
#define MAX_MERGED_BYTES (256 << 10)

/* In all the lists of one attempt, which are in memory together. */
#define MAX_LISTED_MANIFESTS 100000

/* One snapshot in the making. */
struct placing {
    const struct call *call;
    const struct metadata *table;
    struct rebase_files *files;
    struct rebased *rebased;
    struct manifest_refs older; /* those of its parent that it keeps */
    struct manifest_writer *writer;
};

enum rebase_scope rebase_scope_of(const struct metadata *table)
{
    if (own_property_is_off(table, REBASE_PROPERTY))
        return REBASE_NEVER;
    return own_property_is_on(table, CONCURRENT_PROPERTY) ? REBASE_OVER_APPENDS
                                                          : REBASE_OVER_COMPACTIONS;
}

bool rebase_prove(const struct call *call, struct rebase *rebase, const struct entry *entry,
                  const struct metadata *table)
{
    /* A refusal in time is better than none. */
    struct deadline deadline = deadline_in(deadline_left_ms(call->deadline) / 2);
    struct tableio io;
    struct error err;

    if (rebase->entry_id == entry->id)
        return rebase->proof;
    rebase->entry_id = entry->id;
    rebase->proof = NULL;
    if (files_open_table(call->warehouse, call->arena, entry, call->presence, &io, &err)) {
        io.deadline = &deadline;
        if (appends_prove(&io, table, &rebase->appends, call->arena, &rebase->proof, &err))
            return true;
    }
    log_info("an append to %s cannot be rebased: %s", ident_show(call->arena, &entry->ident),
             err.message);
    return false;
}

static bool add_file(const struct placing *placing, const char *beginning, const char *ending,
                     struct slice bytes, const char **ret_path, struct error *err)
{
    struct arena *arena = placing->call->arena;
    struct rebase_file file = { .bytes = { arena_strndup(arena, bytes.data, bytes.len),
                                           bytes.len } };

    if (!tableio_name_file(&placing->files->io, arena, metadata_folder(placing->table, arena),
                           beginning, ending, &file.path, &file.uri, err))
        return error_wrap(err, ERR_CONFLICT, "The append cannot be rebased");
    *ret_path = file.path;
    ARENA_PUSH(arena, placing->files->items, placing->files->count, file);
    return true;
}

static const struct rebase_file *find_file(const struct rebase_files *files, const char *path)
{
    for (size_t i = files->count; i-- > 0;) {
        if (text_equal(files->items[i].path, path))
            return &files->items[i];
    }
    return NULL;
}

static bool copy_added(void *context, const struct manifest_entry *entry, struct error *err)
{
    const struct placing *placing = context;
    struct manifest_entry copy = *entry;

    (void)err;
    if (!entry_is_added_by(entry, placing->rebased->snapshot.id))
        return true;
    copy.sequence = copy.file_sequence = copy.first_row_id = NOT_STATED;
    manifest_writer_add(placing->writer, &copy);
    turnover_count(&placing->rebased->turnover, &copy);
    return true;
}

static bool copy_existing(void *context, const struct manifest_entry *entry, struct error *err)
{
    struct manifest_entry copy = *entry;

    copy.status = FILE_EXISTING;
    manifest_writer_add(((const struct placing *)context)->writer, &copy);
    return !entry->is_encrypted || error_set(err, ERR_INVALID, "the table has encrypted files");
}

static bool merge_older(struct placing *placing, const struct partitioning *partitioning,
                        int64_t file_count, struct error *err)
{
    struct manifest_refs *older = &placing->older;

    for (; older->count > 0; older->items++, older->count--) {
        SCOPED_ARENA(scratch);
        const struct manifest_ref *ref = older->items;
        const struct rebase_file *unwritten = find_file(placing->files, ref->path);
        struct slice bytes = unwritten ? unwritten->bytes : (struct slice){ 0 };

        if (ref->holds_deletes || ref->spec_id != partitioning->spec_id ||
            ref->bytes > MAX_MERGED_BYTES || manifest_ref_live_files(ref) > file_count ||
            (!unwritten && placing->files->merge_reads++ >= MAX_MERGE_READS))
            break;
        if ((!unwritten &&
             !tableio_fetch(&placing->files->io, &scratch, ref->path, ref->bytes, &bytes, err)) ||
            !manifest_read(bytes, ref, partitioning, copy_existing, placing, err))
            return false;
        file_count += manifest_ref_live_files(ref);
    }
    return true;
}

static bool write_manifest(struct placing *placing, const struct loaded_manifest *added,
                           bool merges, struct manifest_ref *ret, struct error *err)
{
    SCOPED_ARENA(scratch);
    const struct partitioning *partitioning;
    struct manifest_ref ref;

    if (!partitioning_of(placing->table, &scratch, added->ref.spec_id, &partitioning, err))
        return false;
    placing->writer = manifest_writer_new(&scratch, placing->table, partitioning, false,
                                          placing->rebased->snapshot.id);
    if (!manifest_read(added->bytes, &added->ref, partitioning, copy_added, placing, err) ||
        (merges && !merge_older(placing, partitioning, added->ref.files[FILE_ADDED], err)) ||
        !add_file(placing, "", "-m00.avro", manifest_writer_finish(placing->writer, &ref),
                  &ref.path, err))
        return false;
    *ret = manifest_ref_copy(placing->call->arena, &ref);
    return true;
}

/* Leaves its list in `older`, for the next. */
static bool place_snapshot(struct placing *placing, const struct added_manifests *added,
                           struct error *err)
{
    SCOPED_ARENA(scratch);
    struct snapshot *snapshot = &placing->rebased->snapshot;

    placing->files->listed += added->count + placing->older.count;
    if (placing->files->listed > MAX_LISTED_MANIFESTS)
        return error_set(err, ERR_TOO_LARGE, "the table has too many manifests");
    struct manifest_refs list = {
        ARENA_NEW(placing->call->arena, struct manifest_ref, added->count + placing->older.count), 0
    };

    for (size_t i = 0; i < added->count; i++) {
        if (!write_manifest(placing, &added->items[i], i == 0, &list.items[list.count++], err))
            return false;
    }
    for (size_t i = 0; i < placing->older.count; i++)
        list.items[list.count++] = placing->older.items[i];
    placing->older = list;
    return add_file(placing, arena_printf(&scratch, "snap-%" PRId64 "-1-", snapshot->id), ".avro",
                    manifest_list_write(&scratch, placing->table, snapshot, list.items, list.count),
                    &snapshot->manifest_list, err);
}

static bool keep_ref(void *context, const struct manifest_ref *ref, struct error *err)
{
    struct placing *placing = context;
    struct arena *arena = placing->call->arena;

    if (ref->is_encrypted || !manifest_ref_states_counts(ref))
        return error_set(err, ERR_INVALID, "%s is encrypted, or has no counts", ref->path);
    if (manifest_ref_live_files(ref) > 0)
        ARENA_PUSH(arena, placing->older.items, placing->older.count,
                   manifest_ref_copy(arena, ref));
    return true;
}

static bool read_head(struct placing *placing, const struct snapshot *head, struct error *err)
{
    SCOPED_ARENA(scratch);
    const struct rebase_file *unwritten = find_file(placing->files, head->manifest_list);
    struct manifest_refs refs;

    if (unwritten)
        return manifest_list_read(unwritten->bytes, keep_ref, placing, &(struct avro_layout){ 0 },
                                  err);
    if (!head->manifest_list)
        return error_set(err, ERR_INVALID, "the head has no manifest list");
    if (!walk_read_list(&placing->files->io, placing->table, head, &scratch, &refs, err))
        return false;
    for (size_t i = 0; i < refs.count; i++) {
        if (!keep_ref(placing, &refs.items[i], err))
            return false;
    }
    return true;
}

bool rebase_onto(const struct call *call, const struct rebase *rebase, const struct entry *entry,
                 const struct metadata *table, struct rebase_files *files,
                 const struct change **ret, struct error *err)
{
    const struct appends *appends = &rebase->appends;
    struct rebased *rebased = ARENA_NEW(call->arena, struct rebased, appends->count);
    struct placing placing = { call, table, .files = files };
    struct snapshot head;

    if (files->listed > MAX_LISTED_MANIFESTS)
        return error_set(err, ERR_TOO_LARGE, "the table has too many manifests");
    if (!files->io.deadline &&
        !files_open_table(call->warehouse, call->arena, entry, call->presence, &files->io, err))
        return false;
    files->io.deadline = &call->deadline;
    if (!snapshots_find_head(table, appends->branch, call->arena, &head))
        return error_set(err, ERR_CONFLICT, "the branch is gone");
    if (!read_head(&placing, &head, err))
        return false;
    snapshot_recount_files(&head, placing.older.items, placing.older.count);
    for (size_t i = 0; i < appends->count; i++) {
        int64_t id = appends->items[i].id;

        rebased[i].snapshot = i > 0 ? appends_begin_after(&rebased[i - 1], id)
                                    : snapshots_begin_next(table, &head, id,
                                                           MAX(clock_now_ms(), head.timestamp_ms));
        placing.rebased = &rebased[i];
        if (!place_snapshot(&placing, &rebase->proof[i], err))
            return false;
    }
    return change_from_commit(call->arena, KIND_TABLE,
                              json_keep(call->arena,
                                        appends_rebased_request(appends, &head, rebased)),
                              (size_t)call_limits(call)->type_depth, ret, err);
}

struct transfer {
    const struct call *call;
    struct rebase_file *items;
};

static void put_file(void *context, size_t index)
{
    const struct transfer *transfer = context;
    struct rebase_file *file = &transfer->items[index];

    file->was_sent = true;
    if (storage_put(transfer->call->warehouse->storage, file->uri, PAYLOAD_OF(file->bytes),
                    transfer->call->deadline, file->failure))
        file->failure = NULL;
}

bool rebase_files_write(const struct call *call, struct rebase_files *files, struct error *err)
{
    for (size_t i = 0; i < files->count; i++)
        files->items[i].failure = ARENA_NEW(call->arena, struct error, 1);
    parallel_for(files->count, put_file, &(struct transfer){ call, files->items });
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].failure) {
            *err = *files->items[i].failure;
            return false;
        }
    }
    return true;
}

static void take_back_file(void *context, size_t index)
{
    const struct transfer *transfer = context;
    const struct warehouse *warehouse = transfer->call->warehouse;

    if (transfer->items[index].was_sent)
        warehouse->catalog->take_back(warehouse, transfer->items[index].path,
                                      transfer->call->deadline);
}

void rebase_files_take_back(const struct call *call, const struct rebase_files *files)
{
    parallel_for(files->count, take_back_file, &(struct transfer){ call, files->items });
}
