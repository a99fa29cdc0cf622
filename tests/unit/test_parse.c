/* Reading metadata files. */
#include "bergd/base/file.h"
#include "subject.h"

static bool try_parse(struct slice text)
{
    SCOPED_METADATA *table = NULL;

    return metadata_parse(KIND_TABLE, text, &(struct lease){ 0 }, &table, &test_error);
}

static void create_with_history(void)
{
    create_version(2);
    assert_ok(try_updates(
        "{'action':'add-snapshot','snapshot':{'snapshot-id':1,'sequence-number':1,'timestamp-ms':1000000,'manifest-list':'],\\\\'}},"
        "{'action':'set-snapshot-ref','ref-name':'main','type':'branch','snapshot-id':1}"));
}

DEFINE_TEST(any_layout_is_read_and_unknown_members_are_kept)
{
    create_with_history();
    json_object_set(subject.metadata, "x-vendor", test_json("{'snapshots':[1.5,null]}"));
    char *pretty = arena_defer(test_arena, free, json_dumps(subject.metadata, JSON_INDENT(2) | JSON_SORT_KEYS));
    struct metadata *table;

    assert_ok(metadata_parse(KIND_TABLE, slice_of(pretty), &(struct lease){ 0 }, &table, &test_error));
    subject.table = metadata_keep(test_arena, table);
    assert_ok(try_updates("{'action':'set-properties','updates':{'a':'b'}}"));
    assert_member("x-vendor", "{'snapshots':[1.5,null]}");
    assert_json(pluck("snapshots", "snapshot-id"), "[1]");
}

DEFINE_TEST(a_file_that_is_cut_anywhere_is_refused)
{
    create_with_history();
    const char *text = json_to_text(test_arena, subject.metadata);

    for (size_t len = 0; len < strlen(text); len++) {
        char *exact = arena_defer(test_arena, free, memcpy(xmalloc(len), text, len));

        assert_refused(try_parse((struct slice){ exact, len }), ERR_INVALID, "JSON");
    }
    assert_refused(try_parse(slice_of(arena_printf(test_arena, "%s}", text))), ERR_INVALID, "follows the end");
    assert_refused(try_parse(slice_of(arena_printf(test_arena, "{\"snapshots\":[],%s", text + 1))), ERR_INVALID,
                   "repeated");
}

DEFINE_TEST(a_file_that_contradicts_itself_is_refused)
{
#define SNAPSHOT "{'snapshot-id':1,'timestamp-ms':1,'manifest-list':'m'}"
    static const char *const cases[][3] = {
        { "format-version", "4", "Unsupported format version" },
        { "format-version", "3", "\"next-row-id\" is missing" },
        { "current-schema-id", "5", "no schema with its current id" },
        { "current-snapshot-id", "-1", "main branch is not at the current snapshot" },
        { "snapshots", "[]", "does not exist" },
        { "snapshots", "[" SNAPSHOT "," SNAPSHOT "]", "used twice" },
        { "last-sequence-number", "0", "past the last one" },
        { "last-updated-ms", "1", "check the clocks" },
        { "sort-orders", "[{'order-id':0,'fields':[]},{'order-id':1,'fields':[]}]", "order id 0 is for" },
        { "partition-specs", "[{'spec-id':0,'fields':[]},{'spec-id':0,'fields':[]}]", "missing or repeated" },
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        create_with_history();
        json_object_set(subject.metadata, cases[i][0], test_json("%s", cases[i][1]));
        assert_refused(try_parse(slice_of(json_to_text(test_arena, subject.metadata))), ERR_INVALID, cases[i][2]);
    }
}

DEFINE_TEST(the_samples_of_apache_iceberg_are_judged_as_they_are_named)
{
    static const struct pair samples[] = {
        { "V2Valid", NULL },
        { "V2ValidMinimal", NULL },
        { "V3ValidMinimal", NULL },
        { "StatisticsFiles", NULL },
        { "PartitionStatisticsFiles", NULL },
        { "UnsupportedVersion", "Unsupported format version" },
        { "V2CurrentSchemaNotFound", "last-partition-id" },
        { "V2MissingLastPartitionId", "last-partition-id" },
        { "V2MissingPartitionSpecs", "is missing" },
        { "V2MissingSchemas", "is missing" },
        { "V2MissingSortOrder", "sort-order" },
    };
    const char *folder = getenv("ICEBERG_SPEC_DIR");

    if (!folder) {
        print_message("ICEBERG_SPEC_DIR is not set\n");
        skip();
    }
    for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
        SCOPED_BUF(text);

        assert_true(file_read(arena_printf(test_arena, "%s/metadata/TableMetadata%s.json", folder, samples[i].name),
                              1 << 20, &text));
        if (samples[i].value)
            assert_refused(try_parse(buf_slice(&text)), ERR_INVALID, samples[i].value);
        else
            assert_ok(try_parse(buf_slice(&text)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(any_layout_is_read_and_unknown_members_are_kept),
        TEST(a_file_that_is_cut_anywhere_is_refused),
        TEST(a_file_that_contradicts_itself_is_refused),
        TEST(the_samples_of_apache_iceberg_are_judged_as_they_are_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
