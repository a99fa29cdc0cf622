/* A set-associative table of clients by table, so that its size is fixed. */
#include "bergd/catalog/writers.h"

#include <sys/param.h>

#include "bergd/base/lock.h"
#include "call.h"

#define SET_COUNT 509
#define SET_SIZE 16

/* Most clients that have written nothing yet are readers, so they hold compaction up for less. */
#define FIRST_WRITE_MS MINUTE_MS
#define AWAY_MS (10 * MINUTE_MS)

/* How long a client is expected to write again as it did before. */
#define HABIT_MS (2 * DAY_MS)

/* A stream loads all the time, and adds files only. A job that goes on to a MERGE has done so by
 * now. */
#define COMMITS_OF_A_STREAM 10

/* A job that is going to write has done so after this many loads, if they took over a minute. */
#define LOADS_OF_A_READER 10

struct client {
    int64_t entry_id;
    uint64_t id;
    int64_t first_load_ms; /* since it was last away, or committed */
    int64_t load_count;    /* likewise */
    int64_t last_load_ms;
    int64_t commit_ms;
    int64_t dependent_commit_ms;
    int64_t commit_count; /* since it was last away */
    int64_t seen_sequence;
    enum write_kind last_write;
};

struct writers {
    struct client_set {
        pthread_mutex_t mutex;
        struct client *items; /* allocated when first needed */
    } sets[SET_COUNT];
};

static void free_sets(void *context)
{
    for (size_t i = 0; i < SET_COUNT; i++)
        free(((struct writers *)context)->sets[i].items);
}

struct writers *writers_new(struct arena *arena)
{
    struct writers *writers = ARENA_NEW(arena, struct writers, 1);

    for (size_t i = 0; i < SET_COUNT; i++)
        pthread_mutex_init(&writers->sets[i].mutex, NULL);
    return arena_defer(arena, free_sets, writers);
}

static struct client_set *set_of(struct writers *writers, int64_t entry_id)
{
    return &writers->sets[(uint64_t)entry_id % SET_COUNT];
}

static uint64_t id_of(const struct call *call)
{
    return call->program ^ text_hash(call->caller->name);
}

static int64_t worth_until_ms(const struct client *client)
{
    return MAX(MAX(client->last_load_ms, client->commit_ms),
               client->dependent_commit_ms + HABIT_MS);
}

/* The set's mutex is held. */
static struct client *find_or_add(struct client_set *set, const struct call *call, int64_t entry_id)
{
    uint64_t id = id_of(call);

    if (!set->items)
        set->items = must_allocate(calloc(SET_SIZE, sizeof(*set->items)));
    struct client *least = set->items;

    for (struct client *client = set->items; client < set->items + SET_SIZE; client++) {
        if (client->entry_id == entry_id && client->id == id)
            return client;
        if (worth_until_ms(client) < worth_until_ms(least))
            least = client;
    }
    *least = (struct client){ .entry_id = entry_id, .id = id };
    return least;
}

void writers_note_load(const struct call *call, const struct entry_info *table)
{
    struct client_set *set = set_of(call->warehouse->catalog->writers, table->id);

    if (!call->warehouse->config->maintenance ||
        !grants_cover(call->caller, RIGHT_WRITE,
                      naming_path(call, table->ident.ns, table->ident.name)))
        return;
    int64_t now_ms = clock_now_ms();
    SCOPED_LOCK(&set->mutex);
    struct client *client = find_or_add(set, call, table->id);

    if (now_ms - client->last_load_ms > AWAY_MS || client->last_load_ms <= client->commit_ms) {
        client->first_load_ms = now_ms;
        client->load_count = 0;
    }
    client->load_count++;
    client->last_load_ms = MAX(now_ms, client->commit_ms + 1);
    client->seen_sequence = metadata_last_sequence(table->metadata);
}

void writers_note_commit(const struct call *call, const struct entry_info *table,
                         enum write_kind kind)
{
    struct client_set *set = set_of(call->warehouse->catalog->writers, table->id);
    int64_t now_ms = clock_now_ms();
    SCOPED_LOCK(&set->mutex);
    struct client *client = find_or_add(set, call, table->id);

    client->commit_count = now_ms - client->commit_ms > AWAY_MS ? 1 : client->commit_count + 1;
    client->commit_ms = MAX(now_ms, client->last_load_ms);
    client->seen_sequence = metadata_last_sequence(table->metadata);
    client->last_write = kind;
    if (kind == WRITE_DEPENDENT)
        client->dependent_commit_ms = now_ms;
}

static bool only_adds(const struct client *client)
{
    return client->commit_ms > client->dependent_commit_ms + HABIT_MS;
}

static bool is_stream(const struct client *client)
{
    return only_adds(client) && client->commit_count >= COMMITS_OF_A_STREAM &&
           client->last_load_ms < client->commit_ms + AWAY_MS;
}

static bool is_reading(const struct client *client)
{
    return only_adds(client) && client->load_count >= LOADS_OF_A_READER &&
           client->last_load_ms > client->first_load_ms + FIRST_WRITE_MS;
}

static int64_t busy_until_ms(const struct client *client, int64_t quiet_ms)
{
    if (client->last_load_ms <= client->commit_ms)
        return 0;
    if (client->commit_ms == 0)
        return client->first_load_ms + MIN(quiet_ms, FIRST_WRITE_MS);
    return is_stream(client) || is_reading(client) ? 0 : client->last_load_ms + quiet_ms;
}

int64_t writers_busy_until_ms(struct writers *writers, int64_t entry_id, int64_t quiet_ms,
                              const struct call *except)
{
    struct client_set *set = set_of(writers, entry_id);
    int64_t until_ms = 0;
    SCOPED_LOCK(&set->mutex);

    for (size_t i = 0; set->items && i < SET_SIZE; i++) {
        const struct client *client = &set->items[i];

        if (client->entry_id == entry_id && (!except || client->id != id_of(except)))
            until_ms = MAX(until_ms, busy_until_ms(client, quiet_ms));
    }
    return until_ms;
}

int64_t writers_seen_sequence(struct writers *writers, int64_t entry_id)
{
    struct client_set *set = set_of(writers, entry_id);
    int64_t sequence = -1;
    SCOPED_LOCK(&set->mutex);

    for (size_t i = 0; set->items && i < SET_SIZE; i++) {
        const struct client *client = &set->items[i];

        if (client->entry_id == entry_id &&
            !(is_stream(client) && client->last_write == WRITE_APPEND))
            sequence = MAX(sequence, client->seen_sequence);
    }
    return sequence;
}
