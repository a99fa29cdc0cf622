/* Finds the snapshot that a rollback means, and checks that it is in line with the branch. */
#include "bergd/iceberg/rollback.h"

#include <assert.h>
#include <inttypes.h>

#include "bergd/base/clock.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/iceberg/ancestry.h"
#include "contents.h"
#include "table.h"

static const struct snapshot *head_of(const struct ancestry *ancestry, const json_t *ref)
{
    return ref ? ancestry_find(ancestry, member_int(ref, "snapshot-id")) : NULL;
}

static bool find_by_time(const struct ancestry *ancestry, const struct snapshot *head,
                         int64_t time_ms, const struct snapshot **ret, struct error *err)
{
    int64_t oldest_ms = head->timestamp_ms;

    *ret = head;
    for (size_t steps = 0; *ret && steps < ancestry->count; steps++) {
        if ((*ret)->timestamp_ms <= time_ms)
            return true;
        oldest_ms = (*ret)->timestamp_ms;
        *ret = ancestry_find(ancestry, (*ret)->parent_id);
    }
    return error_set(err, ERR_INVALID,
                     "The branch has no snapshot that is so old; its oldest is from %s",
                     clock_format(oldest_ms).text);
}

static bool find_target(const struct metadata *table, const struct ancestry *ancestry,
                        const struct snapshot *head, const char *target,
                        const struct snapshot **ret, struct error *err)
{
    const struct snapshot *by_name = head_of(ancestry, table_find_ref(table->head, target));
    int64_t number;
    const struct snapshot *by_id = text_to_int64(target, &number) ? ancestry_find(ancestry, number)
                                                                  : NULL;

    if (by_name && by_id && by_name != by_id)
        return error_set(err, ERR_AMBIGUOUS,
                         "%s is both a snapshot's id and the name of a ref at snapshot %" PRId64,
                         target, by_name->id);
    *ret = by_name ? by_name : by_id;
    if (*ret)
        return true;
    if (clock_parse(target, &number))
        return find_by_time(ancestry, head, number, ret, err);
    return error_set(err, ERR_INVALID,
                     "The table has no snapshot, tag or branch \"%.200s\"; a time needs its zone, "
                     "as in 2026-01-31T23:59:59Z",
                     target);
}

/* Whether `older` is `newer` or among its ancestors. Sets those after it. */
static bool trace(const struct ancestry *ancestry, const struct snapshot *newer,
                  const struct snapshot *older, struct arena *arena, struct rollback *rollback)
{
    rollback->passed = NULL;
    rollback->passed_count = 0;
    for (; newer && newer != older && rollback->passed_count < ancestry->count;
         newer = ancestry_find(ancestry, newer->parent_id))
        ARENA_PUSH(arena, rollback->passed, rollback->passed_count, *newer);
    return newer == older;
}

/* A tag can outlast the snapshots that led from it to the branch. `passed` has all that are left.
 */
static bool precedes_expired_part(const struct rollback *rollback)
{
    assert(rollback->passed);
    const struct snapshot *oldest = &rollback->passed[rollback->passed_count - 1];

    return oldest->parent_id != NO_SNAPSHOT_ID && rollback->to.timestamp_ms < oldest->timestamp_ms;
}

static json_t *request_of(const struct metadata *table, const char *branch,
                          const struct rollback *rollback)
{
    /* It keeps its retention settings. */
    json_t *move = json_deep_copy(table_find_ref(table->head, branch));

    member_set_text(move, "action", "set-snapshot-ref");
    member_set_text(move, "ref-name", branch);
    member_set_int(move, "snapshot-id", rollback->to.id);
    return json_pack("{s:[{s:s, s:s}, {s:s, s:s, s:I}], s:[o]}", "requirements", "type",
                     "assert-table-uuid", "uuid", metadata_uuid(table), "type",
                     "assert-ref-snapshot-id", "ref", branch, "snapshot-id",
                     (json_int_t)rollback->from.id, "updates", move);
}

bool rollback_plan(const struct metadata *table, const char *branch, const char *target,
                   struct arena *arena, struct rollback *ret, struct error *err)
{
    SCOPED(ancestry_free) struct ancestry ancestry = { 0 };
    const json_t *ref = table_find_ref(table->head, branch);
    const struct snapshot *to = NULL;

    if (!ancestry_load(&ancestry, table, arena, err))
        return false;
    const struct snapshot *head = head_of(&ancestry, ref);

    if (!head || !text_equal(member_text(ref, "type"), "branch"))
        return error_set(err, ERR_INVALID, "The table has no snapshot on a branch \"%.200s\"",
                         branch);
    if (!find_target(table, &ancestry, head, target, &to, err) || !to)
        return false;
    *ret = (struct rollback){ .from = *head, .to = *to };
    ret->is_forward = !trace(&ancestry, head, to, arena, ret);
    if (ret->is_forward && !trace(&ancestry, to, head, arena, ret)) {
        ret->is_forward = false;
        trace(&ancestry, head, NULL, arena, ret);
        if (!precedes_expired_part(ret))
            return error_set(err, ERR_INVALID,
                             "Snapshot %" PRId64 " is not in the history of branch %s", to->id,
                             branch);
    }
    if (to != head)
        ret->request = json_keep(arena, request_of(table, branch, ret));
    return true;
}
