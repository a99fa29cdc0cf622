#include "subject.h"

#include <inttypes.h>

#define MAX_TYPE_DEPTH 100

struct subject subject;

#define FORMATTED(format)                                                                                              \
    ({                                                                                                                 \
        va_list args;                                                                                                  \
        va_start(args, format);                                                                                        \
        const char *text = arena_vprintf(test_arena, format, args);                                                    \
        va_end(args);                                                                                                  \
        text;                                                                                                          \
    })

static json_t *as_json(const struct metadata *table, struct buf *text)
{
    const struct rope *rope = metadata_text(table);

    for (size_t i = 0; i < rope->count; i++)
        buf_append(text, rope->parts[i].data, rope->parts[i].len);
    json_t *value = json_loads(text->data, JSON_REJECT_DUPLICATES, NULL);

    assert_non_null(value);
    return json_keep(test_arena, value);
}

void subject_become(enum kind kind, const struct metadata *table)
{
    struct budget foretold = { .limit = metadata_parse_cost(table) };
    SCOPED_LEASE(lease, &foretold);
    SCOPED_BUF(written);
    SCOPED_BUF(reread);
    SCOPED_METADATA *parsed = NULL;

    subject.kind = kind;
    subject.table = table;
    subject.metadata = as_json(table, &written);
    assert_ok(metadata_parse(subject.kind, buf_slice(&written), &lease, &parsed, &test_error));
    assert_true(json_equal(as_json(parsed, &reread), subject.metadata));
}

json_t *subject_read(enum kind kind, const json_t *file)
{
    struct metadata *metadata;

    assert_ok(
        metadata_parse(kind, slice_of(json_to_text(test_arena, file)), &(struct lease){ 0 }, &metadata, &test_error));
    subject_become(kind, metadata_keep(test_arena, metadata));
    return subject.metadata;
}

static bool apply(const struct change *change, const struct metadata *base, const char *default_location)
{
    struct change_context context = {
        .base = base,
        .base_file = arena_printf(test_arena, "file-%" PRId64, subject.now_ms),
        .default_location = default_location,
        .now_ms = base ? subject.now_ms + 1000 : 1000000,
        .deadline = deadline_in(MINUTE_MS),
    };
    struct metadata *next;

    if ((base && !change_check_requirements(change, base, &test_error)) ||
        !change_apply(change, &context, &next, &test_error))
        return false;
    subject.changed = next != NULL;
    if (next) {
        subject.now_ms = context.now_ms;
        subject_become(subject.kind, metadata_keep(test_arena, next));
    }
    return true;
}

static bool try_commit(const struct metadata *base, json_t *request)
{
    const struct change *change;

    return change_from_commit(test_arena, subject.kind, request, MAX_TYPE_DEPTH, &change, &test_error) &&
           apply(change, base, NULL);
}

static bool create(enum kind kind, const char *request_members)
{
    json_t *request = test_json("{%s}", request_members);
    const struct change *change;

    subject.kind = kind;
    return change_from_create(test_arena, subject.kind, request, MAX_TYPE_DEPTH, &change, &test_error) &&
           apply(change, NULL, "s3://b/t");
}

bool try_create(const char *request_members, ...)
{
    return create(KIND_TABLE, FORMATTED(request_members));
}

bool try_create_view(const char *request_members, ...)
{
    return create(KIND_VIEW, FORMATTED(request_members));
}

bool try_updates(const char *updates, ...)
{
    return try_commit(subject.table, test_json("{'updates':[%s]}", FORMATTED(updates)));
}

bool try_assert_create(const char *updates, ...)
{
    subject.kind = KIND_TABLE;
    return try_commit(NULL,
                      test_json("{'requirements':[{'type':'assert-create'}],'updates':[%s]}", FORMATTED(updates)));
}

bool try_requirements(const char *requirements, ...)
{
    return try_commit(subject.table, test_json("{'requirements':[%s]}", FORMATTED(requirements)));
}

void create_version(int format_version)
{
    assert_ok(try_create("'schema':" SCHEMA ",'properties':{'format-version':'%d'}", format_version));
}

json_t *pluck(const char *list, const char *member)
{
    json_t *values = json_keep(test_arena, json_array());
    size_t i;
    const json_t *item;

    json_array_foreach (json_object_get(subject.metadata, list), i, item)
        json_array_append(values, json_object_get(item, member));
    return values;
}
