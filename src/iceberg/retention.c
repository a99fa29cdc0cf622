/*
 * Each rule keeps a snapshot until some time, and the latest of those counts. As in Java, one that
 * no ref leads to stays until it is old, since it may be waiting to be published.
 */
#include "bergd/iceberg/retention.h"

#include <sys/param.h>

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/number.h"
#include "bergd/iceberg/snapshots.h"
#include "contents.h"
#include "snapshot.h"

#define FOREVER INT64_MAX

struct node {
    struct snapshot snapshot;
    bool is_reached;
    bool expires;
    int64_t kept_until_ms;
};

struct history_graph {
    struct arena *arena;
    struct node *nodes;
    size_t count;
    struct idmap by_id;
};

static void graph_free(struct history_graph *graph)
{
    idmap_free(&graph->by_id);
}

static bool add_node(void *context, const struct snapshot *snapshot, struct error *err)
{
    struct history_graph *graph = context;
    struct node node = { .snapshot = *snapshot };

    (void)err;
    node.snapshot.manifest_list = arena_strdup(graph->arena, snapshot->manifest_list);
    node.snapshot.manifests = (struct strings){ 0 };
    for (size_t i = 0; i < snapshot->manifests.count; i++)
        strings_add(graph->arena, &node.snapshot.manifests,
                    arena_strdup(graph->arena, snapshot->manifests.items[i]));
    idmap_put(&graph->by_id, snapshot->id, graph->count);
    ARENA_PUSH(graph->arena, graph->nodes, graph->count, node);
    return true;
}

static struct node *find_node(const struct history_graph *graph, int64_t id)
{
    size_t at;

    return idmap_get(&graph->by_id, id, &at) ? &graph->nodes[at] : NULL;
}

static int64_t setting_of(const json_t *ref, const char *name, int64_t fallback)
{
    return member_exists(ref, name) ? member_int(ref, name) : fallback;
}

/*
 * A Flink job that restarts looks back from the head for its last commit, and repeats that if it
 * finds none. So a compaction must not be what pushes it out.
 */
static int64_t depth_of_flinks_commit(const struct history_graph *graph, const struct node *node)
{
    int64_t depth = 0;

    for (; node && node->snapshot.is_replace && (size_t)depth < graph->count; depth++)
        node = find_node(graph, node->snapshot.parent_id);
    return node && node->snapshot.is_flinks ? depth : 0;
}

/* Past the first few, a branch ends at the first snapshot that is too old. A tag has only one. */
static void keep_for_ref(const struct history_graph *graph, const json_t *ref,
                         struct retention rules)
{
    bool is_branch = text_equal(member_text(ref, "type"), "branch");
    int64_t min_snapshots = setting_of(ref, "min-snapshots-to-keep", rules.min_snapshots);
    int64_t max_age_ms = setting_of(ref, "max-snapshot-age-ms", rules.max_age_ms);
    struct node *node = find_node(graph, member_int(ref, "snapshot-id"));
    int64_t until_ms = FOREVER;
    int64_t flink_depth = depth_of_flinks_commit(graph, node);

    /* Parents can form a loop. */
    for (int64_t depth = 0; node && (size_t)depth < graph->count; depth++) {
        if (depth >= min_snapshots && depth > flink_depth)
            until_ms = MIN(until_ms, number_add(node->snapshot.timestamp_ms, max_age_ms));
        node->kept_until_ms = MAX(node->kept_until_ms, until_ms);
        node->is_reached = true;
        node = is_branch ? find_node(graph, node->snapshot.parent_id) : NULL;
    }
}

static int64_t ref_kept_until_ms(const struct history_graph *graph, const char *name,
                                 const json_t *ref, int64_t max_ref_age_ms)
{
    const struct node *head = find_node(graph, member_int(ref, "snapshot-id"));

    if (!head || text_equal(name, MAIN_BRANCH))
        return FOREVER;
    return number_add(head->snapshot.timestamp_ms,
                      setting_of(ref, "max-ref-age-ms", max_ref_age_ms));
}

static void add_statistics(const struct metadata *table, const struct history_graph *graph,
                           struct expiry *expiry)
{
    for (const char *const *list = WORDS("statistics", "partition-statistics"); *list; list++) {
        size_t i;
        const json_t *item;

        json_array_foreach (json_object_get(table->head, *list), i, item) {
            const struct node *node = find_node(graph, member_int(item, "snapshot-id"));

            if (node && node->expires)
                strings_add(graph->arena, &expiry->files[PATH_STATISTICS],
                            arena_strdup(graph->arena, member_text(item, "statistics-path")));
        }
    }
}

static void add_snapshot(struct arena *arena, const struct snapshot *snapshot, json_t *ids,
                         struct expiry *expiry)
{
    expiry->snapshots++;
    json_array_append_new(ids, json_integer(snapshot->id));
    if (snapshot->manifest_list)
        strings_add(arena, &expiry->files[PATH_MANIFEST_LIST], snapshot->manifest_list);
    for (size_t i = 0; i < snapshot->manifests.count; i++)
        strings_add(arena, &expiry->files[PATH_MANIFEST], snapshot->manifests.items[i]);
}

static json_t *build_request(struct arena *arena, const struct strings *refs, json_t *ids)
{
    json_t *updates = json_array();

    for (size_t i = 0; i < refs->count; i++)
        json_array_append_new(updates, json_pack("{s:s, s:s}", "action", "remove-snapshot-ref",
                                                 "ref-name", refs->items[i]));
    json_array_append_new(updates, json_pack("{s:s, s:O}", "action", "remove-snapshots",
                                             "snapshot-ids", ids));
    return json_keep(arena, json_pack("{s:o}", "updates", updates));
}

bool retention_apply(const struct metadata *table, struct retention defaults, int64_t now_ms,
                     struct deadline deadline, struct arena *arena, struct expiry *ret,
                     struct error *err)
{
    SCOPED(graph_free) struct history_graph graph = { .arena = arena };
    struct retention rules = defaults;
    int64_t max_ref_age_ms = FOREVER;
    json_auto_t *ids = json_array();
    const char *name;
    const json_t *ref;

    if (!metadata_number(table, "history.expire.max-snapshot-age-ms", 0, &rules.max_age_ms, err) ||
        !metadata_number(table, "history.expire.min-snapshots-to-keep", 1, &rules.min_snapshots,
                         err) ||
        !metadata_number(table, "history.expire.max-ref-age-ms", 0, &max_ref_age_ms, err) ||
        !snapshots_visit(table, add_node, &graph, err))
        return false;
    *ret = (struct expiry){ .first_due_ms = FOREVER, .max_age_ms = rules.max_age_ms };
    json_object_foreach (json_object_get(table->head, "refs"), name, ref) {
        int64_t until_ms = ref_kept_until_ms(&graph, name, ref, max_ref_age_ms);

        if (deadline_left_ms(deadline) <= 0)
            return error_set(err, ERR_UNAVAILABLE, "time ran out while the refs were followed");
        ret->first_due_ms = MIN(ret->first_due_ms, until_ms);
        if (until_ms < now_ms)
            strings_add(arena, &ret->refs, arena_strdup(arena, name));
        else
            keep_for_ref(&graph, ref, rules);
    }
    for (size_t i = 0; i < graph.count; i++) {
        struct node *node = &graph.nodes[i];

        if (!node->is_reached)
            node->kept_until_ms = number_add(node->snapshot.timestamp_ms, rules.max_age_ms);
        ret->first_due_ms = MIN(ret->first_due_ms, node->kept_until_ms);
        node->expires = node->kept_until_ms < now_ms && ret->snapshots < rules.max_expired;
        if (node->expires)
            add_snapshot(arena, &node->snapshot, ids, ret);
    }
    add_statistics(table, &graph, ret);
    if (ret->first_due_ms < now_ms)
        ret->request = build_request(arena, &ret->refs, ids);
    return true;
}
