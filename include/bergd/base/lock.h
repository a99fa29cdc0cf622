/* A mutex held for the rest of the enclosing block. */
#pragma once

#include <pthread.h>

#include "bergd/base/mem.h"

static inline pthread_mutex_t *lock_acquire(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_release(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define SCOPED_LOCK(mutex)                                                                         \
    SCOPED(lock_release) __attribute__((unused)) pthread_mutex_t *held_ = lock_acquire(mutex)
