/* A prefix can stand in a pattern as it is, because no location holds '*', '?' or '$'. */
#include "policy.h"

#include <sys/param.h>

#include "bergd/base/location.h"

/* No more than these could ever fit. */
#define MAX_GROUNDS (POLICY_MAX_BYTES / 20)

#define WRITE_ACTIONS "s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"

static const struct template
{
    const char *const *write_actions;
    bool lists_by_object; /* a listing is checked against the ARN of its prefix too */
    bool uses_kms;        /* a bucket may be encrypted by a key that takes rights of its own */
}
templates[FLAVOR_COUNT] = {
    [FLAVOR_AWS] = { WORDS(WRITE_ACTIONS), .uses_kms = true },
    [FLAVOR_MINIO] = { WORDS(WRITE_ACTIONS) },
    /* The others refuse a policy that names these steps of an upload. */
    [FLAVOR_SEAWEEDFS] = { WORDS(WRITE_ACTIONS, "s3:CreateMultipartUpload", "s3:UploadPart",
                                 "s3:CompleteMultipartUpload"),
                           .lists_by_object = true },
    [FLAVOR_CEPH] = { WORDS(WRITE_ACTIONS) },
    [FLAVOR_GENERIC] = { WORDS(WRITE_ACTIONS) },
};

struct draft {
    const struct template *template;
    const char *partition;
    const struct ground *grounds;
    size_t count;
    size_t listed; /* how many of them may be listed */
};

/* Takes over `resources`. */
static json_t *allow(json_t *statements, const char *const *actions, json_t *resources)
{
    json_t *names = json_array();
    json_t *statement = json_pack("{s:s, s:o, s:o}", "Effect", "Allow", "Action", names, "Resource",
                                  resources);

    for (; *actions; actions++)
        json_array_append_new(names, json_string(*actions));
    json_array_append_new(statements, statement);
    return statement;
}

/* Takes over `patterns`. */
static void only_if_like(json_t *statement, const char *key, json_t *patterns)
{
    json_object_set_new(statement, "Condition",
                        json_pack("{s:{s:o}}", "StringLike", key, patterns));
}

static const char *path_of(const struct ground *ground)
{
    return text_after(ground->prefix, S3_SCHEME);
}

static json_t *files_arn(const struct draft *draft, const struct ground *ground)
{
    return json_sprintf("arn:%s:s3:::%s*", draft->partition, path_of(ground));
}

static void allow_files(const struct draft *draft, bool writing, json_t *statements)
{
    json_auto_t *resources = json_array();

    for (size_t i = 0; i < draft->count; i++) {
        if ((draft->grounds[i].use == USE_WRITE) == writing)
            json_array_append_new(resources, files_arn(draft, &draft->grounds[i]));
    }
    if (json_array_size(resources) > 0)
        allow(statements, writing ? draft->template->write_actions : WORDS("s3:GetObject"),
              json_incref(resources));
}

/* One statement a bucket, so that no prefix opens its namesake in another. */
static void allow_listing(const struct draft *draft, json_t *statements)
{
    SCOPED_ARENA(scratch);
    json_auto_t *by_bucket = json_object();

    for (size_t i = 0; i < draft->listed; i++) {
        char *key = arena_strdup(&scratch, path_of(&draft->grounds[i]));
        const char *bucket = strsep(&key, "/");
        json_t *resources;
        json_t *patterns;

        if (json_unpack(json_object_get(by_bucket, bucket), "[oo]", &resources, &patterns) != 0) {
            resources = json_pack("[o]", json_sprintf("arn:%s:s3:::%s", draft->partition, bucket));
            patterns = json_array();
            json_object_set_new(by_bucket, bucket, json_pack("[OO]", resources, patterns));
            only_if_like(allow(statements, WORDS("s3:ListBucket"), resources), "s3:prefix",
                         patterns);
        }
        json_array_append_new(patterns, json_sprintf("%s*", key));
        if (draft->template->lists_by_object)
            json_array_append_new(resources, files_arn(draft, &draft->grounds[i]));
    }
}

static const char *render(struct arena *arena, const struct draft *draft)
{
    json_t *statements = json_array();
    json_auto_t *policy = json_pack("{s:s, s:o}", "Version", "2012-10-17", "Statement", statements);

    allow_files(draft, true, statements);
    allow_files(draft, false, statements);
    allow_listing(draft, statements);
    if (draft->template->uses_kms)
        only_if_like(allow(statements, WORDS("kms:Decrypt", "kms:GenerateDataKey"),
                           json_string("*")),
                     "kms:ViaService", json_string("s3.*"));
    /* Amazon refuses any character above U+00FF. */
    return arena_defer(arena, free, json_dumps(policy, JSON_COMPACT | JSON_ENSURE_ASCII));
}

static const char *partition_of(const char *region)
{
    return text_after(region, "cn-")       ? "aws-cn"
           : text_after(region, "us-gov-") ? "aws-us-gov"
                                           : "aws";
}

/* Listing the first ground matters more than reaching the last. False if nothing is left to cut. */
static bool narrow(struct draft *draft)
{
    if (draft->listed > 1 || (draft->listed == 1 && draft->count == 1))
        draft->listed--;
    else
        draft->count--;
    return draft->count > 0;
}

bool policy_write(struct arena *arena, const struct s3_config *s3, const struct grounds *grounds,
                  struct policy *ret, struct error *err)
{
    size_t count = MIN(grounds->count, MAX_GROUNDS);
    struct draft draft = {
        .template = &templates[s3->flavor],
        .partition = s3->flavor == FLAVOR_AWS ? partition_of(s3->region) : "aws",
        .grounds = grounds->items,
        .count = count,
        .listed = count,
    };

    do {
        SCOPED_ARENA(scratch);
        const char *text = render(&scratch, &draft);

        if (strlen(text) <= POLICY_MAX_BYTES) {
            *ret = (struct policy){ arena_strdup(arena, text), draft.count };
            return true;
        }
    } while (narrow(&draft));
    return error_set(err, ERR_INVALID,
                     "its location is too long for a policy of %d bytes; use remote signing",
                     POLICY_MAX_BYTES);
}
