/* Whatever bergd accepts and would store, it can read back as it is. */
#pragma once

#include "bergd/iceberg/metadata.h"
#include "fuzz.h"

static inline bool touch_path(void *context, enum path_role role, const char *path, struct error *err)
{
    (void)context;
    (void)role;
    (void)err;
    require(path && utf8_valid(path));
    return true;
}

static inline json_t *tree_of(struct arena *arena, const struct metadata *metadata, struct buf *text)
{
    const struct rope *rope = metadata_text(metadata);

    for (size_t i = 0; i < rope->count; i++)
        buf_append(text, rope->parts[i].data, rope->parts[i].len);
    return json_keep(arena, json_loadb(text->data, text->len, JSON_ALLOW_NUL, NULL));
}

static inline void check_round_trip(struct arena *arena, enum kind kind, const struct metadata *metadata)
{
    SCOPED_METADATA *again = NULL;
    SCOPED_BUF(text);
    SCOPED_BUF(second_text);
    struct error err;
    const json_t *tree = tree_of(arena, metadata, &text);

    if (!metadata_parse(kind, buf_slice(&text), &(struct lease){ 0 }, &again, &err))
        broken(err.message);
    require(json_equal(tree, tree_of(arena, again, &second_text)));
    require(metadata_visit_paths(again, touch_path, NULL, &err));
}
