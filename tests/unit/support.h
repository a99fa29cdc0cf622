/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "bergd/base/encoding.h"
#include "bergd/base/json.h"
#include "bergd/base/text.h"

/* Emptied after each test. */
extern struct arena *const test_arena;
extern struct error test_error;

int test_teardown(void **state);
#define TEST(function) cmocka_unit_test_teardown(function, test_teardown)
#define DEFINE_TEST(name) static void name(__attribute__((unused)) void **state)

/* `worked` is a call that was given &test_error. */
#define assert_ok(worked)                                                                                              \
    do {                                                                                                               \
        if (!(worked))                                                                                                 \
            fail_with_error(__FILE__, __LINE__);                                                                       \
    } while (0)
__attribute__((noreturn)) void fail_with_error(const char *file, int line);

#define assert_refused(worked, code, part) check_refusal((worked), (code), (part), __FILE__, __LINE__)
void check_refusal(bool worked, enum error_code code, const char *part, const char *file, int line);

/* Parses JSON that is written with ' for ". The value lives in the test's arena. */
PRINTF_LIKE(1, 2) json_t *test_json(const char *format, ...);

#define assert_json(value, expected) check_json((value), (expected), __FILE__, __LINE__)
void check_json(const json_t *value, const char *expected, const char *file, int line);

/* A folder that is removed after the test. */
const char *test_folder(void);

/* A number below `bound`, from a sequence that *seed decides. */
uint64_t test_random(uint64_t *seed, uint64_t bound);
