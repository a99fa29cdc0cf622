#include "support.h"

#include <ftw.h>
#include <stdio.h>

static struct arena arena;
struct arena *const test_arena = &arena;
struct error test_error;

int test_teardown(void **state)
{
    (void)state;
    arena_release(test_arena);
    return 0;
}

void fail_with_error(const char *file, int line)
{
    print_error("unexpected failure: %s\n", test_error.message);
    _fail(file, line);
    abort();
}

void check_refusal(bool worked, enum error_code code, const char *part, const char *file, int line)
{
    if (!worked && test_error.code == code && strstr(test_error.message, part))
        return;
    print_error("expected error %d with \"%s\", got %d: %s\n", code, part, worked ? ERR_NONE : test_error.code,
                worked ? "success" : test_error.message);
    _fail(file, line);
}

json_t *test_json(const char *format, ...)
{
    json_error_t problem;
    va_list args;

    va_start(args, format);
    char *text = arena_vprintf(test_arena, format, args);
    va_end(args);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    json_t *value = json_loads(text, JSON_DECODE_ANY, &problem);

    if (!value)
        fail_msg("%s in %s", problem.text, text);
    return json_keep(test_arena, value);
}

void check_json(const json_t *value, const char *expected, const char *file, int line)
{
    if (json_equal(value, test_json("%s", expected)))
        return;
    print_error("expected %s\n     got %s\n", expected, value ? json_to_text(test_arena, value) : "nothing");
    _fail(file, line);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static void remove_folder(void *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_folder(void)
{
    char *path = mkdtemp(arena_strdup(test_arena, "/tmp/bergd-test-XXXXXX"));

    assert_non_null(path);
    return arena_defer(test_arena, remove_folder, path);
}

uint64_t test_random(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (*seed >> 33) % bound;
}
