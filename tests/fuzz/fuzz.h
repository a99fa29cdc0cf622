/* What the fuzz targets share. Each defines fuzz(), and aborts if a property does not hold. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "bergd/base/json.h"
#include "bergd/base/text.h"

#define require(condition) ((condition) ? (void)0 : broken(#condition))

__attribute__((noreturn)) static inline void broken(const char *condition)
{
    fprintf(stderr, "this does not hold: %s\n", condition);
    abort();
}

/* `input` ends where its memory does. A failure may be left in `err`. */
static void fuzz(struct arena *arena, struct slice input, struct error *err);

static inline char *text_of(struct arena *arena, struct slice input)
{
    return arena_strndup(arena, input.data, input.len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_ARENA(arena);
    struct error err = { 0 };

    json_setup();
    fuzz(&arena, (struct slice){ (const char *)data, size }, &err);
    require(utf8_valid(err.message));
    return 0;
}
