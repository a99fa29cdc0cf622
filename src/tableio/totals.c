/*
 * Checks a manifest list against its snapshot's totals.
 *
 * DuckDB leaves a deletion vector in the totals when it replaces it, and every later writer carries
 * the excess on. So a list that falls short of the totals is still whole if it has all that its
 * snapshot added, and ends as only a whole list does.
 */
#include "totals.h"

#include <inttypes.h>

#include "bergd/base/number.h"

/* Java's Avro ends a block only at this size, or at the end of the file. */
#define FULL_BLOCK_BYTES 64000

static const char *const nouns[] = { [TOTAL_DATA_FILES] = "data", [TOTAL_DELETE_FILES] = "delete" };

struct counts {
    int64_t live[ARRAY_LEN(nouns)];
    int64_t added[ARRAY_LEN(nouns)]; /* by this snapshot */
};

static struct counts count_files(const struct snapshot *snapshot, const struct manifest_refs *refs)
{
    struct counts counts = { 0 };

    for (enum total total = 0; total < ARRAY_LEN(nouns); total++)
        counts.live[total] = manifests_live_files(refs->items, refs->count, total);
    for (size_t i = 0; i < refs->count; i++) {
        const struct manifest_ref *ref = &refs->items[i];
        enum total total = ref->holds_deletes ? TOTAL_DELETE_FILES : TOTAL_DATA_FILES;

        if (ref->snapshot_id == snapshot->id)
            counts.added[total] = number_add(counts.added[total], ref->files[FILE_ADDED]);
    }
    return counts;
}

/* Java names the snapshot in the header, and puts all its manifests of data first. */
static bool may_be_javas(const struct manifest_refs *refs, struct avro_layout layout)
{
    for (size_t i = 1; i < refs->count; i++) {
        if (refs->items[i - 1].holds_deletes && !refs->items[i].holds_deletes)
            return false;
    }
    return layout.has_user_metadata;
}

static bool ends_whole(const struct metadata *table, const struct snapshot *snapshot,
                       const struct manifest_refs *refs, const struct counts *counts,
                       struct avro_layout layout)
{
    /* A writer that gives each record a block could have been cut after any. */
    if (layout.last_block_records < 2)
        return false;
    for (size_t total = 0; total < ARRAY_LEN(nouns); total++) {
        if (counts->added[total] < snapshot->added[total])
            return false;
    }
    /* DuckDB puts its own manifests last, so a cut would have taken those first. */
    bool ends_with_own = refs->items[0].snapshot_id != snapshot->id &&
                         refs->items[refs->count - 1].snapshot_id == snapshot->id;

    /* But Java leaves a manifest that it has rewritten in its place, which may be at a cut. */
    if (ends_with_own && !may_be_javas(refs, layout))
        return true;
    return (ends_with_own || metadata_format_version(table) > 2) &&
           counts->live[TOTAL_DATA_FILES] >= snapshot->totals[TOTAL_DATA_FILES] &&
           layout.last_block_bytes < FULL_BLOCK_BYTES;
}

bool totals_check(const struct metadata *table, const struct snapshot *snapshot,
                  const struct manifest_refs *refs, struct avro_layout layout, struct error *err)
{
    const char *setting = metadata_property(table, TOTALS_PROPERTY);
    struct counts counts = count_files(snapshot, refs);

    if (words_find(WORDS("off", "false"), setting) >= 0)
        return true;
    for (size_t total = 0; total < ARRAY_LEN(nouns); total++) {
        if (counts.live[total] < snapshot->totals[total] &&
            !ends_whole(table, snapshot, refs, &counts, layout))
            return error_set(err, ERR_CORRUPT,
                             "it may be cut short: it has %" PRId64
                             " %s files, and its snapshot says %" PRId64
                             "; if the snapshot is wrong, set " TOTALS_PROPERTY "=false",
                             counts.live[total], nouns[total], snapshot->totals[total]);
    }
    return true;
}
