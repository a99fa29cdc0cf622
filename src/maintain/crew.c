#include "bergd/maintain/crew.h"

#include "bergd/base/lock.h"

struct post {
    int64_t entry_id; /* 0 if it is free */
    bool hurries;
};

struct crew {
    pthread_mutex_t mutex;
    struct arena arena;
    struct post *posts;
    size_t count;
};

static void release(void *crew)
{
    arena_release(&((struct crew *)crew)->arena);
}

struct crew *crew_new(struct arena *arena)
{
    struct crew *crew = ARENA_NEW(arena, struct crew, 1);

    pthread_mutex_init(&crew->mutex, NULL);
    return arena_defer(arena, release, crew);
}

static struct post *find_post(const struct crew *crew, int64_t entry_id)
{
    for (size_t i = 0; i < crew->count; i++) {
        if (crew->posts[i].entry_id == entry_id)
            return &crew->posts[i];
    }
    return NULL;
}

bool crew_take(struct crew *crew, int64_t entry_id, bool urgent)
{
    SCOPED_LOCK(&crew->mutex);
    struct post *post = find_post(crew, entry_id);

    if (post) {
        post->hurries |= urgent;
        return false;
    }
    post = find_post(crew, 0);
    if (post)
        post->entry_id = entry_id;
    else
        ARENA_PUSH(&crew->arena, crew->posts, crew->count, ((struct post){ entry_id, false }));
    return true;
}

void crew_give_back(struct crew *crew, int64_t entry_id)
{
    SCOPED_LOCK(&crew->mutex);

    *find_post(crew, entry_id) = (struct post){ 0 };
}

bool crew_should_hurry(struct crew *crew, int64_t entry_id)
{
    SCOPED_LOCK(&crew->mutex);

    return find_post(crew, entry_id)->hurries;
}
