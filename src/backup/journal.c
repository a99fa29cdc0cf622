/* Names, lists, reads, writes and prunes the files of a journal. */
#include "journal.h"

#include <inttypes.h>

#define SUFFIX ".jsonl.gz"

/* Of a name's 20 digits, few enough are used that no sum can overflow. */
#define NAME_PATTERN "00000999999999999999" SUFFIX

#define MAX_FILE_BYTES ((size_t)256 << 20)
#define CALL_TIMEOUT_MS (10 * SECOND_MS)
#define FETCH_TIMEOUT_MS (10 * MINUTE_MS)
#define SLOWEST_BYTES_PER_MS 250

struct listing {
    struct arena *arena;
    const char *folder;
    struct serials *serials;
};

static const char *folder_of(const struct warehouse *warehouse, struct arena *arena)
{
    return arena_printf(arena, "%s" JOURNAL_FOLDER, warehouse->config->roots.items[0]);
}

char *journal_uri(const struct warehouse *warehouse, struct arena *arena, int64_t serial)
{
    return arena_printf(arena, "%s%020" PRId64 SUFFIX, folder_of(warehouse, arena), serial);
}

static bool add_serials(void *context, const struct storage_page *page, struct error *err)
{
    const struct listing *listing = context;

    (void)err;
    for (size_t i = 0; i < page->uris.count; i++) {
        const char *name = text_after(page->uris.items[i], listing->folder);
        int64_t serial = name && text_fits(name, NAME_PATTERN) ? strtoll(name, NULL, 10) : 0;

        if (serial > 0)
            ARENA_PUSH(listing->arena, listing->serials->items, listing->serials->count, serial);
    }
    return true;
}

static int lowest_first(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

bool journal_list(const struct warehouse *warehouse, struct arena *arena, int64_t first,
                  struct serials *ret, struct error *err)
{
    const char *after = first > 1 ? basename(journal_uri(warehouse, arena, first - 1)) : NULL;
    struct listing listing = { arena, folder_of(warehouse, arena), ret };

    *ret = (struct serials){ 0 };
    if (!storage_list_some(warehouse->storage, listing.folder,
                           (struct storage_filter){ .after = after },
                           deadline_in(after ? CALL_TIMEOUT_MS : FETCH_TIMEOUT_MS), add_serials,
                           &listing, err))
        return false;
    if (ret->count > 0)
        qsort(ret->items, ret->count, sizeof(*ret->items), lowest_first);
    return true;
}

int64_t journal_last(const struct serials *serials)
{
    return serials->count > 0 ? serials->items[serials->count - 1] : 0;
}

bool journal_fetch(const struct warehouse *warehouse, struct arena *arena, int64_t serial,
                   struct dump_file *ret, struct error *err)
{
    SCOPED_BUF(bytes);

    ret->name = journal_uri(warehouse, arena, serial);
    if (!storage_get(warehouse->storage, ret->name, MAX_FILE_BYTES, deadline_in(FETCH_TIMEOUT_MS),
                     &bytes, err))
        return false;
    ret->bytes.len = bytes.len;
    ret->bytes.data = buf_finish(&bytes, arena);
    return true;
}

bool journal_check_head(const struct warehouse *warehouse, struct arena *arena,
                        struct journal_file *head, const char **ret_skip_reason, struct error *err)
{
    static const char *const skip_reasons[] = {
        [DUMP_OF_OURS] = NULL,
        [DUMP_AHEAD] = "its journal is ahead of the database",
        [DUMP_OF_OTHER_CATALOG] = "its journal is another catalog's",
    };
    SCOPED_ARENA(scratch);
    struct dump_file file;
    enum dump_relation relation;

    *ret_skip_reason = NULL;
    if (head->serial == 0)
        return true;
    if (!head->header.catalog) {
        if (!journal_fetch(warehouse, &scratch, head->serial, &file, err))
            return false;
        if (!dump_read_header(arena, file.bytes, &head->header, err)) {
            head->header = (struct dump_header){ 0 };
            *ret_skip_reason = arena_printf(arena, "%s cannot be read: %s", file.name,
                                            err->message);
            return true;
        }
    }
    if (!db_compare_dump(warehouse->catalog->db, &head->header, &relation, err))
        return false;
    *ret_skip_reason = skip_reasons[relation];
    if (!*ret_skip_reason && !text_equal(head->header.warehouse, warehouse->config->name))
        *ret_skip_reason = "its journal is another warehouse's";
    return true;
}

bool journal_write(const struct warehouse *warehouse, struct arena *arena,
                   struct journal_file *file, struct error *err)
{
    /* Not the catalog's budget: a flood of requests must not hold the journal back. */
    SCOPED_LEASE(lease, &(struct budget){ .limit = MAX_FILE_BYTES });
    SCOPED_BUF(dump);

    file->header.storage = warehouse->config->storage;
    file->header.location = warehouse->config->storage ? warehouse->config->location : NULL;
    return db_dump(warehouse->catalog->db, arena, &file->header, &lease, &dump, err) &&
           storage_put(warehouse->storage, journal_uri(warehouse, arena, file->serial),
                       PAYLOAD_OF(buf_slice(&dump)),
                       deadline_in(CALL_TIMEOUT_MS + (int64_t)(dump.len / SLOWEST_BYTES_PER_MS)),
                       err);
}

bool journal_prune(const struct warehouse *warehouse, const struct serials *serials, int64_t first,
                   int64_t end, struct error *err)
{
    for (size_t next = 0; next < serials->count;) {
        SCOPED_ARENA(scratch);
        struct strings uris = { 0 };

        for (; next < serials->count && uris.count < STORAGE_PAGE_SIZE; next++) {
            if (serials->items[next] >= first && serials->items[next] < end)
                strings_add(&scratch, &uris,
                            journal_uri(warehouse, &scratch, serials->items[next]));
        }
        if (!storage_remove(warehouse->storage, &uris, deadline_in(CALL_TIMEOUT_MS), err))
            return false;
    }
    return true;
}
