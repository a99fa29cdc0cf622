/* What is worked out once and used again: gzip pieces, and bookmarks in sums. */
#include "bergd/base/gzip.h"
#include "bergd/base/payload.h"
#include "support.h"

#define TEXT_COUNT 12

/* Empty, short, or around the sizes at which zlib's buffers and stored blocks end. */
static struct slice random_text(uint64_t *seed)
{
    static const size_t lengths[] = { 0, 1, 63, 64, 1000, 65500, 65535, 65536, 200000 };
    size_t len = lengths[test_random(seed, ARRAY_LEN(lengths))];
    uint64_t alphabet = test_random(seed, 2) ? 256 : 4;
    char *text = ARENA_NEW(test_arena, char, len);

    for (size_t i = 0; i < len; i++)
        text[i] = (char)test_random(seed, alphabet);
    return (struct slice){ text, len };
}

static struct slice flatten(const struct rope *rope)
{
    struct buf text = { 0 };

    for (size_t i = 0; i < rope->count; i++)
        buf_append(&text, rope->parts[i].data, rope->parts[i].len);
    return (struct slice){ buf_finish(&text, test_arena), rope->len };
}

DEFINE_TEST(pieces_and_plain_text_join_in_any_order)
{
    struct slice texts[TEXT_COUNT];
    struct gzip_piece *pieces[TEXT_COUNT];
    uint64_t seed = 5;

    for (size_t i = 0; i < TEXT_COUNT; i++) {
        texts[i] = random_text(&seed);
        pieces[i] = gzip_piece_new();
    }
    for (int round = 0; round < 100; round++) {
        SCOPED_ROPE(expected);
        SCOPED_ROPE(packed);
        SCOPED_BUF(unpacked);
        struct gzip_stream stream = gzip_begin(test_arena, &packed);

        for (uint64_t n = test_random(&seed, 6); n > 0; n--) {
            size_t i = test_random(&seed, TEXT_COUNT);

            if (test_random(&seed, 3) == 0)
                gzip_add_plain(&stream, texts[i]);
            else
                gzip_add_piece(&stream, texts[i], pieces[i]);
            rope_add(&expected, texts[i]);
        }
        gzip_end(&stream);
        assert_true(gzip_detect(flatten(&packed)));
        assert_ok(gzip_unpack(flatten(&packed), expected.len, &unpacked, &test_error));
        assert_true(rope_equals(&expected, buf_slice(&unpacked)));
    }
    for (size_t i = 0; i < TEXT_COUNT; i++)
        gzip_piece_free(pieces[i]);
}

DEFINE_TEST(unpacking_is_bounded_and_notices_a_missing_byte)
{
    SCOPED_ROPE(rope);
    SCOPED_BUF(out);
    struct gzip_stream stream = gzip_begin(test_arena, &rope);

    gzip_add_plain(&stream, slice_of(random_hex(test_arena, 250000)));
    gzip_end(&stream);
    struct slice packed = flatten(&rope);

    assert_refused(gzip_unpack(packed, 1000, &out, &test_error), ERR_TOO_LARGE, "1000");
    assert_in_range(out.len, 1, 100000);
    buf_free(&out);
    packed.len--;
    assert_refused(gzip_unpack(packed, SIZE_MAX, &out, &test_error), ERR_CORRUPT, "cut short");
}

DEFINE_TEST(sums_match_the_published_ones)
{
    struct payload_sums sums = payload_sums(PAYLOAD_OF(slice_of("abc")));

    assert_string_equal(hex_encode(test_arena, sums.md5, sizeof(sums.md5)), "900150983cd24fb0d6963f7d28e17f72");
    assert_string_equal(hex_encode(test_arena, &sums.sha256, sizeof(sums.sha256)),
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

static void assert_same_sums(struct payload a, struct payload b)
{
    struct payload_sums sums[] = { payload_sums(a), payload_sums(b) };

    assert_memory_equal(&sums[0], &sums[1], sizeof(sums[0]));
}

DEFINE_TEST(a_bookmark_never_changes_the_sums)
{
    SCOPED_ROPE(earlier);
    struct bookmark *bookmark = NULL;
    uint64_t seed = 6;

    for (int round = 0; round < 200; round++) {
        struct rope bytes = { 0 };

        for (size_t i = 0; i < earlier.count; i++) {
            if (test_random(&seed, 8) > 0)
                rope_add(&bytes, earlier.parts[i]);
        }
        rope_add(&bytes, random_text(&seed));
        struct bookmark *next = bookmark_new(&bytes, test_random(&seed, bytes.count + 1),
                                             (struct payload){ &earlier, bookmark });
        struct slice whole = flatten(&bytes);

        assert_same_sums((struct payload){ &bytes, next }, PAYLOAD_OF(whole));
        bookmark_free(bookmark);
        rope_free(&earlier);
        bookmark = next;
        earlier = bytes;
    }
    bookmark_free(bookmark);
}

DEFINE_TEST(what_lies_before_a_bookmark_is_not_read_again)
{
    char first[] = "old";
    struct slice parts[] = { slice_of(first), slice_of(" and"), slice_of(" new") };
    struct rope bytes = { .parts = parts, .count = ARRAY_LEN(parts) };
    struct bookmark *one = bookmark_new(&bytes, 1, (struct payload){ 0 });

    first[0] = '?';
    struct bookmark *two = bookmark_new(&bytes, 2, (struct payload){ &bytes, one });

    assert_same_sums((struct payload){ &bytes, two }, PAYLOAD_OF(slice_of("old and new")));
    bookmark_free(one);
    bookmark_free(two);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pieces_and_plain_text_join_in_any_order),
        TEST(unpacking_is_bounded_and_notices_a_missing_byte),
        TEST(sums_match_the_published_ones),
        TEST(a_bookmark_never_changes_the_sums),
        TEST(what_lies_before_a_bookmark_is_not_read_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
