#include "bergd/base/clock.h"
#include "bergd/base/crypto.h"
#include "bergd/base/encoding.h"
#include "bergd/base/file.h"
#include "bergd/base/idmap.h"
#include "bergd/base/location.h"
#include "bergd/base/names.h"
#include "bergd/base/url.h"
#include "support.h"

DEFINE_TEST(utf8_is_checked_strictly)
{
    const char *const *bad = WORDS("\x80", "\xC0\xAF", "\xE0\x80\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82",
                                   "\xFF");

    assert_true(utf8_valid("a\xC2\x80\xE2\x82\xAC\xF0\x9F\xA7\x8A\xF4\x8F\xBF\xBF"));
    for (; *bad; bad++)
        assert_false(utf8_valid(*bad));
}

DEFINE_TEST(a_message_is_valid_utf8_wherever_it_is_cut)
{
    SCOPED_BUF(text);

    for (int i = 0; i < 400; i++)
        buf_puts(&text, "\xF0\x9F\xA7\x8A");
    for (int shift = 0; shift < 4; shift++) {
        error_set(&test_error, ERR_INVALID, "%*s%s\xFF", shift, "", text.data);
        error_prefix(&test_error, "%s", test_error.message);
        assert_true(utf8_valid(test_error.message));
        assert_in_range(strlen(test_error.message), 1000, sizeof(test_error.message) - 1);
    }
}

DEFINE_TEST(encodings_round_trip)
{
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        size_t len = test_random(&seed, 40);
        char *text = ARENA_NEW(test_arena, char, len + 1);
        struct slice decoded;

        for (size_t i = 0; i < len; i++)
            text[i] = (char)(1 + test_random(&seed, 255));
        assert_string_equal(hex_decode(test_arena, hex_encode(test_arena, text, len)), text);
        assert_string_equal(form_decode(test_arena, percent_encode(test_arena, text, "/")), text);
        assert_true(base64_decode(test_arena, base64_encode(test_arena, text, len), &decoded));
        assert_int_equal(decoded.len, len);
        assert_string_equal(decoded.data, text);
    }
}

DEFINE_TEST(malformed_encodings_are_refused)
{
    struct slice decoded;

    for (const char *const *text = WORDS("%", "%4", "%4g", "a%00"); *text; text++)
        assert_null(percent_decode(test_arena, *text));
    for (const char *const *text = WORDS("a", "ab=", "a b=", "=abc", "ab==cd==", "ab-_"); *text; text++)
        assert_false(base64_decode(test_arena, *text, &decoded));
    for (const char *const *text = WORDS("a", "ab==", "ab+/", "ab c"); *text; text++)
        assert_false(base64url_decode(test_arena, *text, &decoded));
    assert_true(base64url_decode(test_arena, "Pj4-Pz8_YQ", &decoded));
    assert_string_equal(decoded.data, ">>>???a");
    assert_null(hex_decode(test_arena, "616"));
    assert_string_equal(percent_decode(test_arena, "a+%2B%2541"), "a++%41");
    assert_string_equal(form_decode(test_arena, "a+%2B"), "a +");
}

DEFINE_TEST(every_spelling_of_a_location_has_one_prefix)
{
    static const struct pair cases[] = {
        { "s3://b", "s3://b/" },    { "s3a://b/k//", "s3://b/k/" },   { "s3n://b/K x%20..", "s3://b/K x%20../" },
        { "/p/q", "file:///p/q/" }, { "file:/p/q/", "file:///p/q/" }, { "file:///p/q", "file:///p/q/" },
    };
    const char *const *bad = WORDS("", "/", "s3://", "s3:///k", "s3:/b", "S3://b", "file://host/p", "//p", "p",
                                   "s3://u:p@b/k", "s3://../k", "/p/%2e");
    const char *prefix;

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_ok(location_prefix(test_arena, cases[i].name, &prefix, &test_error));
        assert_string_equal(prefix, cases[i].value);
    }
    for (; *bad; bad++)
        assert_refused(location_prefix(test_arena, *bad, &prefix, &test_error), ERR_INVALID, "Invalid location");
    assert_refused(location_file(test_arena, "s3://b/k/", &prefix, &test_error), ERR_INVALID, "segment");
    assert_false(location_overlap("s3://b/orders/", "s3://b/orders_eu/"));
}

DEFINE_TEST(names_nest_by_whole_levels)
{
    const char *nested = names_join(test_arena, "sales", "eu");

    assert_true(names_within(nested, "sales"));
    assert_true(names_within(nested, ""));
    assert_false(names_within("sales2", "sales"));
    assert_false(names_within("sales", nested));
    assert_string_equal(names_parent(test_arena, nested), "sales");
}

DEFINE_TEST(paths_resolve_without_the_disk)
{
    assert_string_equal(path_resolve(test_arena, "/a/b", "../c/./d/"), "/a/c/d");
    assert_string_equal(path_resolve(test_arena, "/a", "/x//y"), "/x/y");
    assert_string_equal(path_resolve(test_arena, "/a", "../../.."), "/");
}

DEFINE_TEST(an_idmap_agrees_with_an_array)
{
    SCOPED_IDMAP(map);
    size_t model[4096] = { 0 };
    uint64_t seed = 2;

    for (size_t step = 1; step < 10000; step++) {
        size_t slot = test_random(&seed, ARRAY_LEN(model));
        int64_t id = (int64_t)(slot << 52);
        size_t position = 0;

        assert_int_equal(idmap_get(&map, id, &position), model[slot] != 0);
        assert_int_equal(position, model[slot]);
        assert_int_equal(idmap_put(&map, id, step), model[slot] == 0);
        model[slot] = step;
    }
}

DEFINE_TEST(leases_share_a_budget)
{
    struct budget budget = { .limit = 100 };
    SCOPED_LEASE(first, &budget);
    SCOPED_LEASE(second, &budget);

    assert_ok(lease_grow(&first, 60, &test_error));
    assert_refused(lease_grow(&second, 41, &test_error), ERR_BUSY, "try again");
    assert_refused(lease_grow(&first, 41, &test_error), ERR_TOO_LARGE, "101");
    lease_release(&first);
    assert_ok(lease_grow(&second, 100, &test_error));
}

static size_t jansson_bytes;

static void *counting_malloc(size_t size)
{
    jansson_bytes += (size + 8 + 15) / 16 * 16; /* as glibc rounds it */
    return malloc(size);
}

DEFINE_TEST(the_measured_cost_covers_what_jansson_allocates)
{
    for (const char *const *item = WORDS("{}", "[]", "0", "\"\"", "{\"a\":{}}", "[[[]]]", "\"\\\"[\""); *item; item++) {
        SCOPED_BUF(text);
        struct json_extent extent;

        for (int i = 0; i < 5000; i++)
            buf_printf(&text, "%c%s", i ? ',' : '[', *item);
        buf_puts(&text, "] trailing");
        assert_ok(json_measure(buf_slice(&text), &extent, &test_error));
        assert_int_equal(extent.len, text.len - strlen(" trailing"));

        jansson_bytes = 0;
        json_set_alloc_funcs(counting_malloc, free);
        json_decref(json_loadb(text.data, extent.len, 0, NULL));
        json_set_alloc_funcs(malloc, free);
        assert_in_range(jansson_bytes, extent.cost / 4, extent.cost);
    }
}

static const char *random_words(uint64_t *seed)
{
    const char *const *wide = WORDS("\xC3\xA9", "\xE2\x80\xA8", "\xF0\x9F\xA7\x8A",
                                    "a run of plain text, over two blocks");
    struct buf text = { 0 };

    for (uint64_t n = test_random(seed, 12); n > 0; n--) {
        if (test_random(seed, 4) > 0)
            buf_putc(&text, (char)(1 + test_random(seed, 127)));
        else
            buf_puts(&text, wide[test_random(seed, 4)]);
    }
    return buf_finish(&text, test_arena);
}

static json_t *random_value(uint64_t *seed, int depth)
{
    json_t *leaves = test_json("[null, true, false, 0, -1, 9223372036854775807, -9223372036854775808, 1.0, -2.5e-300]");
    uint64_t kind = test_random(seed, depth > 0 ? 4 : 2);

    if (kind == 0)
        return json_incref(json_array_get(leaves, test_random(seed, json_array_size(leaves))));
    if (kind == 1)
        return json_string(random_words(seed));
    json_t *container = kind == 2 ? json_array() : json_object();

    for (uint64_t n = test_random(seed, 5); n > 0; n--) {
        if (kind == 2)
            json_array_append_new(container, random_value(seed, depth - 1));
        else
            json_object_set_new(container, random_words(seed), random_value(seed, depth - 1));
    }
    return container;
}

DEFINE_TEST(json_is_written_as_jansson_writes_it)
{
    uint64_t seed = 9;

    for (int i = 0; i < 3000; i++) {
        const json_t *value = json_keep(test_arena, random_value(&seed, 4));
        char *expected = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

        assert_string_equal(json_to_text(test_arena, value), arena_defer(test_arena, free, expected));
    }
}

DEFINE_TEST(an_arena_keeps_allocations_of_every_size_apart_zeroed_and_aligned)
{
    struct slice given[600];
    uint64_t seed = 10;

    for (size_t i = 0; i < ARRAY_LEN(given); i++) {
        size_t len = test_random(&seed, i % 8 ? 300 : 5000);
        char *memory = ARENA_NEW(test_arena, char, len);

        assert_int_equal((uintptr_t)memory % _Alignof(max_align_t), 0);
        for (size_t j = 0; j < len; j++)
            assert_int_equal(memory[j], 0);
        given[i] = (struct slice){ memset(memory, (int)(1 + i % 100), len), len };
    }
    for (size_t i = 0; i < ARRAY_LEN(given); i++) {
        for (size_t j = 0; j < given[i].len; j++)
            assert_int_equal(given[i].data[j], 1 + i % 100);
    }
    for (int len = 4090; len < 4100; len++)
        assert_int_equal(strspn(arena_printf(test_arena, "%0*d", len, 0), "0"), len);
}

DEFINE_TEST(a_url_has_one_host_for_every_reader)
{
    struct url url;

    assert_true(url_parse(test_arena, "HTTPS://S3.Example.com:443/a%2Fb?x=/y?", &url));
    assert_true(url.secure);
    assert_string_equal(url.authority, "s3.example.com");
    assert_string_equal(url.path, "/a%2Fb");
    assert_string_equal(url.query, "x=/y?");
    for (const char *const *text = WORDS("http://", "http://:80", "ftp://a", "http://a@b", "http://a:80@b",
                                         "http://a#b", "http://a\\b", "http://[::1", "http://[::1]x", "http://a/\n");
         *text; text++)
        assert_false(url_parse(test_arena, *text, &url));
    for (const char *const *text = WORDS("http://127.9.0.1:1", "http://[::1]:1/a", "http://LocalHost?a"); *text; text++)
        assert_true(url_parse(test_arena, *text, &url) && url_is_loopback(&url));
    for (const char *const *text = WORDS("http://127.0.0.1.example.com", "http://128.0.0.1", "http://[::11]"); *text;
         text++)
        assert_true(url_parse(test_arena, *text, &url) && !url_is_loopback(&url));
}

DEFINE_TEST(times_are_read_with_any_fraction_and_offset)
{
    int64_t time_ms;

    for (const char *const *text = WORDS("2001-09-09T01:46:40.25Z", "2001-09-09T01:46:40.250999999Z",
                                         "2001-09-09T03:16:40.250+01:30", "2001-09-08T23:46:40.250-02:00");
         *text; text++) {
        assert_true(clock_parse(*text, &time_ms));
        assert_int_equal(time_ms, INT64_C(1000000000250));
    }
    for (const char *const *text = WORDS("", "2001-09-09", "2001-09-09T01:46:40", "2001-09-09T01:46:40Zx"); *text;
         text++)
        assert_false(clock_parse(*text, &time_ms));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(utf8_is_checked_strictly),
        TEST(a_message_is_valid_utf8_wherever_it_is_cut),
        TEST(encodings_round_trip),
        TEST(malformed_encodings_are_refused),
        TEST(every_spelling_of_a_location_has_one_prefix),
        TEST(json_is_written_as_jansson_writes_it),
        TEST(an_arena_keeps_allocations_of_every_size_apart_zeroed_and_aligned),
        TEST(a_url_has_one_host_for_every_reader),
        TEST(times_are_read_with_any_fraction_and_offset),
        TEST(names_nest_by_whole_levels),
        TEST(paths_resolve_without_the_disk),
        TEST(an_idmap_agrees_with_an_array),
        TEST(leases_share_a_budget),
        TEST(the_measured_cost_covers_what_jansson_allocates),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
