#include "turns.h"

#include "bergd/base/lock.h"

struct turns {
    pthread_mutex_t mutex;
    TAILQ_HEAD(, turn) queue; /* holders and waiters, oldest first */
};

struct turns *turns_new(struct arena *arena)
{
    struct turns *turns = ARENA_NEW(arena, struct turns, 1);

    pthread_mutex_init(&turns->mutex, NULL);
    TAILQ_INIT(&turns->queue);
    return turns;
}

/* FNV-1a. A collision only makes two tables take turns. */
static int64_t hash_path(const char *path)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);

    for (; *path; path++)
        hash = (hash ^ (unsigned char)*path) * UINT64_C(0x100000001B3);
    return (int64_t)hash;
}

static bool share_a_table(const struct turn *a, const struct turn *b)
{
    if (a->key_count > b->key_count)
        return share_a_table(b, a);
    for (size_t i = 0; i < a->key_count; i++) {
        if (idmap_get(&b->key_set, a->keys[i], NULL))
            return true;
    }
    return false;
}

bool turn_take(struct turn *turn, struct turns *turns, const struct strings *paths,
               struct deadline deadline, struct error *err)
{
    const struct turn *earlier;

    *turn = (struct turn){
        .turns = turns,
        .keys = xreallocarray(NULL, paths->count, sizeof(*turn->keys)),
        .key_count = paths->count,
        .unblocked = PTHREAD_COND_INITIALIZER,
    };
    for (size_t i = 0; i < paths->count; i++) {
        turn->keys[i] = hash_path(paths->items[i]);
        idmap_put(&turn->key_set, turn->keys[i], i);
    }

    SCOPED_LOCK(&turns->mutex);
    TAILQ_FOREACH (earlier, &turns->queue, link)
        turn->blockers += share_a_table(earlier, turn);
    TAILQ_INSERT_TAIL(&turns->queue, turn, link);
    turn->waited = turn->blockers > 0;
    while (turn->blockers > 0 && deadline_wait(deadline, &turn->unblocked, &turns->mutex))
        continue;
    return turn->blockers == 0 || error_set(err, ERR_UNAVAILABLE, "time ran out");
}

void turn_end(struct turn *turn)
{
    struct turns *turns = TAKE(turn->turns);

    if (!turns)
        return;
    SCOPED_LOCK(&turns->mutex);

    for (struct turn *later = TAILQ_NEXT(turn, link); later; later = TAILQ_NEXT(later, link)) {
        if (share_a_table(turn, later) && --later->blockers == 0)
            pthread_cond_signal(&later->unblocked);
    }
    TAILQ_REMOVE(&turns->queue, turn, link);
    pthread_cond_destroy(&turn->unblocked);
    idmap_free(&turn->key_set);
    free(turn->keys);
}
