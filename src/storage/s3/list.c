/*
 * Lists a bucket.
 *
 * SeaweedFS keeps a folder for a while after its last file is gone. In a flat listing it counts
 * such folders against the page's size, and then says that there is no more, which would pass off
 * a prefix with files as empty. So unless the store is known to be sound, we list folder by folder.
 */
#include "list.h"

#include "bergd/base/location.h"
#include "xml.h"

struct walk {
    const struct s3_bucket *bucket;
    const struct listing *listing;
    bool by_folder;
    const char *start_after; /* a key, for the first request */
    size_t folders_entered;
};

struct page {
    struct storage_page files;
    struct strings folders;
    const char *next; /* the token of the page after this one, or NULL */
    bool is_last;     /* the store said so */
};

static bool refuse(const char *prefix, const char *why, struct error *err)
{
    return error_set(err, ERR_UNAVAILABLE, "the object store's listing of %s %s", prefix, why);
}

/* A time or a size may come before or after its key. */
static void read_details(const struct pairs *elements, const struct storage_page *files)
{
    size_t keys = 0;
    size_t keys_before = 0;
    int64_t modified_ms = INT64_MAX;
    int64_t bytes = 0;

    for (size_t i = 0; i < elements->count; i++) {
        const char *member = text_after(elements->items[i].name, "ListBucketResult/Contents");

        keys += text_equal(member, "/Key");
        if (text_equal(member, "/LastModified") &&
            !clock_parse(elements->items[i].value, &modified_ms))
            modified_ms = INT64_MAX;
        if (text_equal(member, "/Size") && !text_to_int64(elements->items[i].value, &bytes))
            bytes = 0;
        if (!text_equal(member, ""))
            continue;
        if (keys == keys_before + 1 && keys_before < files->uris.count) {
            files->modified_ms[keys_before] = modified_ms;
            files->bytes[keys_before] = bytes;
        }
        keys_before = keys;
        bytes = 0;
        modified_ms = INT64_MAX;
    }
}

static bool read_page(const struct s3_bucket *bucket, struct s3_call *call, const char *prefix,
                      struct page *ret, struct error *err)
{
    struct arena *arena = &call->arena;
    struct pairs elements = { 0 };

    /* Anything else that answers 200 must not pass for an empty prefix. */
    if (!xml_flatten(arena, buf_slice(&call->reply), &elements) ||
        !pairs_get(&elements, "ListBucketResult"))
        return refuse(prefix, "is not one of S3; check endpoint and path_style", err);
    bool encoded = text_equal(pairs_get(&elements, "ListBucketResult/EncodingType"), "url");

    for (size_t i = 0; i < elements.count; i++) {
        const struct pair *element = &elements.items[i];
        bool is_folder = text_equal(element->name, "ListBucketResult/CommonPrefixes/Prefix");

        if (!is_folder && !text_equal(element->name, "ListBucketResult/Contents/Key"))
            continue;
        const char *key = encoded ? form_decode(arena, element->value) : element->value;
        const char *rest = key ? text_after(key, s3_key_of(prefix)) : NULL;

        if (!rest ||
            (is_folder && (!text_ends_with(rest, "/") || strlen(key) > LOCATION_MAX_BYTES)))
            return refuse(prefix, "has a key from elsewhere", err);
        const char *uri = arena_printf(arena, S3_SCHEME "%s/%s", bucket->name, key);

        if (is_folder)
            strings_add(arena, &ret->folders, uri);
        else
            page_add(arena, &ret->files, uri, INT64_MAX, 0);
    }
    read_details(&elements, &ret->files);
    const char *truncated = pairs_get(&elements, "ListBucketResult/IsTruncated");

    ret->is_last = text_equal(truncated, "false");
    if (!text_equal(truncated, "true"))
        return true;
    ret->next = pairs_get(&elements, "ListBucketResult/NextContinuationToken");
    return (ret->next && *ret->next &&
            !text_equal(ret->next, pairs_get(&call->query, "continuation-token"))) ||
           refuse(prefix, "breaks off", err);
}

/* Fills the empty page. */
static bool fetch_page(const struct s3_bucket *bucket, struct s3_call *call, const char *prefix,
                       size_t size, struct page *page, struct error *err)
{
    pairs_add(&call->arena, &call->query, "list-type", "2");
    pairs_add(&call->arena, &call->query, "encoding-type", "url");
    pairs_add(&call->arena, &call->query, "max-keys", arena_printf(&call->arena, "%zu", size));
    pairs_add(&call->arena, &call->query, "prefix", s3_key_of(prefix));
    return s3_send(bucket, call, err) && read_page(bucket, call, prefix, page, err);
}

bool s3_list_one(const struct s3_bucket *bucket, struct s3_call *call, const char *prefix,
                 struct error *err)
{
    return fetch_page(bucket, call, prefix, 1, &(struct page){ 0 }, err);
}

bool s3_list_proves_absent(const struct s3_bucket *bucket, const char *uri,
                           struct deadline deadline)
{
    enum flavor flavor = bucket->config->flavor;
    SCOPED_S3_CALL call = { .method = "GET", .deadline = deadline };
    struct page page = { 0 };
    struct error ignored;

    /* MinIO and SeaweedFS can leave a key out, and a generic store may be either. */
    return (flavor == FLAVOR_AWS || flavor == FLAVOR_CEPH) &&
           fetch_page(bucket, &call, uri, STORAGE_PAGE_SIZE, &page, &ignored) && page.is_last &&
           !strings_contain(&page.files.uris, uri);
}

static bool is_surely_absent(const struct s3_bucket *bucket, const char *uri,
                             struct deadline deadline)
{
    SCOPED_S3_CALL call = { .method = "GET", .key = s3_key_of(uri), .deadline = deadline };
    struct error ignored;

    pairs_add(&call.arena, &call.headers, "range", "bytes=0-0");
    return !s3_send(bucket, &call, &ignored) && s3_answered(&call, "NoSuchKey");
}

bool s3_list_is_hidden(const struct s3_bucket *bucket, const char *prefix, struct deadline deadline,
                       bool *ret, struct error *err)
{
    enum flavor flavor = bucket->config->flavor;
    SCOPED_S3_CALL call = { .method = "GET", .deadline = deadline };
    const char *namesake = location_trim(&call.arena, prefix);
    struct page page = { 0 };

    /* Only a listing tells a file from a folder, but for one MinIO reads every name beside it. */
    *ret = false;
    if ((flavor != FLAVOR_MINIO && flavor != FLAVOR_GENERIC) ||
        is_surely_absent(bucket, namesake, deadline))
        return true;
    /* No other key that begins so comes before it. */
    pairs_add(&call.arena, &call.query, "delimiter", "/");
    if (!fetch_page(bucket, &call, namesake, 1, &page, err))
        return false;
    *ret = strings_contain(&page.files.uris, namesake);
    return true;
}

static bool list_below(struct walk *walk, const char *prefix, struct error *err);

static bool enter_folders(struct walk *walk, const struct strings *folders, struct error *err)
{
    for (size_t i = 0; i < folders->count; i++) {
        if (walk->folders_entered++ == walk->listing->max_folders)
            return error_set(err, ERR_NOT_EMPTY, "%s has too many folders to look through",
                             walk->listing->prefix);
        if (!list_below(walk, folders->items[i], err))
            return false;
    }
    return true;
}

static bool list_below(struct walk *walk, const char *prefix, struct error *err)
{
    const struct listing *listing = walk->listing;
    SCOPED_BUF(token);

    /* SeaweedFS also counts the folders that it hides, such as "x.versions", against the size. */
    for (size_t size = walk->by_folder ? STORAGE_PAGE_SIZE : listing->first_page_size;;
         size = STORAGE_PAGE_SIZE) {
        SCOPED_S3_CALL call = { .method = "GET", .deadline = listing->deadline };
        struct page page = { 0 };

        if (walk->by_folder)
            pairs_add(&call.arena, &call.query, "delimiter", "/");
        if (walk->start_after)
            pairs_add(&call.arena, &call.query, "start-after", TAKE(walk->start_after));
        if (token.len > 0)
            pairs_add(&call.arena, &call.query, "continuation-token",
                      buf_finish(&token, &call.arena));
        if (!fetch_page(walk->bucket, &call, prefix, size, &page, err) ||
            !listing->visit(listing->context, &page.files, err) ||
            !enter_folders(walk, &page.folders, err))
            return false;
        if (!page.next)
            return true;
        buf_puts(&token, page.next);
    }
}

bool s3_list_all(const struct s3_bucket *bucket, const struct listing *listing, struct error *err)
{
    SCOPED_ARENA(scratch);
    enum flavor flavor = bucket->config->flavor;
    struct storage_filter filter = listing->filter;
    struct walk walk = { bucket, listing,
                         .by_folder = flavor != FLAVOR_AWS && flavor != FLAVOR_MINIO };

    if (filter.after)
        walk.start_after = arena_printf(&scratch, "%s%s", s3_key_of(listing->prefix), filter.after);
    return list_below(&walk,
                      arena_printf(&scratch, "%s%s", listing->prefix,
                                   filter.beginning ? filter.beginning : ""),
                      err);
}

static bool fetch_buckets(const struct s3_bucket *store, struct s3_call *call, struct page *page,
                          struct error *err)
{
    struct arena *arena = &call->arena;
    struct pairs elements = { 0 };

    pairs_add(arena, &call->query, "max-buckets", "10000");
    if (!s3_send(store, call, err))
        return false;
    if (!xml_flatten(arena, buf_slice(&call->reply), &elements) ||
        !pairs_get(&elements, "ListAllMyBucketsResult"))
        return refuse("its buckets", "is not one of S3; check endpoint", err);
    for (size_t i = 0; i < elements.count; i++) {
        if (text_equal(elements.items[i].name, "ListAllMyBucketsResult/Buckets/Bucket/Name"))
            strings_add(arena, &page->folders,
                        arena_printf(arena, S3_SCHEME "%s/", elements.items[i].value));
    }
    page->next = pairs_get(&elements, "ListAllMyBucketsResult/ContinuationToken");
    return true;
}

bool s3_list_folders(const struct s3_bucket *bucket, struct arena *arena, const char *prefix,
                     struct deadline deadline, struct strings *found, struct error *err)
{
    const char *token = NULL;

    do {
        SCOPED_S3_CALL call = { .method = "GET", .deadline = deadline };
        struct page page = { 0 };

        if (token)
            pairs_add(&call.arena, &call.query, "continuation-token", token);
        if (*bucket->name)
            pairs_add(&call.arena, &call.query, "delimiter", "/");
        if (*bucket->name ? !fetch_page(bucket, &call, prefix, STORAGE_PAGE_SIZE, &page, err)
                          : !fetch_buckets(bucket, &call, &page, err))
            return false;
        for (size_t i = 0; i < page.folders.count; i++)
            strings_add(arena, found, arena_strdup(arena, page.folders.items[i]));
        token = arena_strdup(arena, page.next);
    } while (token && *token);
    return true;
}
