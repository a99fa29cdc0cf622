#include "bergd/access/keycache.h"

#include <pthread.h>

struct keycache {
    pthread_mutex_t mutex;
};

struct keycache *keycache_new(struct arena *arena)
{
    struct keycache *cache = ARENA_NEW(arena, struct keycache, 1);

    pthread_mutex_init(&cache->mutex, NULL);
    return cache;
}
