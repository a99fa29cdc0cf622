#include "bergd/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>

/* One heap block per allocation: a request makes few, and sanitizers see each one's bounds. */
struct arena_node {
    struct arena_node *older;
    void (*release)(void *);
    void *object;
    alignas(max_align_t) char payload[];
};

static struct arena_node *add_node(struct arena *arena, size_t payload_size)
{
    struct arena_node *node = xzalloc(sizeof(*node) + payload_size);

    node->older = arena->newest;
    arena->newest = node;
    return node;
}

void arena_release(struct arena *arena)
{
    while (arena->newest) {
        struct arena_node *node = arena->newest;

        arena->newest = node->older;
        if (node->release)
            node->release(node->object);
        free(node);
    }
}

void *arena_defer(struct arena *arena, void (*release)(void *), void *object)
{
    struct arena_node *node = add_node(arena, 0);

    node->release = release;
    node->object = object;
    return object;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    ptrdiff_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes))
        return must_allocate(NULL);
    return add_node(arena, (size_t)bytes)->payload;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    /* The capacity is implied: it is the next power of two. */
    if ((count & (count - 1)) != 0)
        return items;
    void *larger = arena_array(arena, count ? count * 2 : 1, size);

    return count ? memcpy(larger, items, count * size) : larger;
}

char *arena_strndup(struct arena *arena, const char *text, size_t len)
{
    char *copy = add_node(arena, len + 1)->payload;

    return len ? memcpy(copy, text, len) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
    char *text;
    int len = vasprintf(&text, format, args);

    return arena_defer(arena, free, must_allocate(len < 0 ? NULL : text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}
