/* Opening, closing and inspecting the state folder. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bergd/base/file.h"
#include "schema.h"
#include "txn.h"

#define DATABASE_NAME "catalog.db"

/* The lock is on the folder: closing any descriptor of the database would drop SQLite's locks. */
static bool hold_folder(const char *state_dir, int *ret_fd, struct error *err)
{
    if (!folder_make(state_dir, 0700))
        return error_errno(err, ERR_UNAVAILABLE, "cannot create state_dir %s", state_dir);
    SCOPED_FD fd = open(state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
        *ret_fd = fd_take(&fd);
        return true;
    }
    if (errno == EWOULDBLOCK)
        return error_set(err, ERR_UNAVAILABLE, "another bergd is already running on state_dir %s",
                         state_dir);
    return error_errno(err, ERR_UNAVAILABLE, "cannot open state_dir %s", state_dir);
}

/* SQLite would make the file readable by all, and it holds the token key. */
static bool create_privately(int folder_fd, struct error *err)
{
    SCOPED_FD fd = openat(folder_fd, DATABASE_NAME, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    return (fd >= 0 && fsync(folder_fd) == 0) ||
           error_errno(err, ERR_UNAVAILABLE, "cannot open it for writing");
}

static bool open_database(struct store *store, const char *path, struct error *err)
{
    struct connection *writer;

    if (!create_privately(store->lock_fd, err) || !connection_open(path, true, &writer, err))
        return false;
    pool_init(&store->pool, path, writer);
    if (!schema_migrate(writer, err))
        return false;

    struct txn txn = txn_begin_read(store, err);
    struct strings keys = txn_strings(&txn, &store->arena, "SELECT token_key FROM catalog", NULL);

    if (keys.count == 1)
        store->token_key = slice_of(keys.items[0]);
    else
        txn_fail(&txn, ERR_CORRUPT, "the database has lost its token key");
    return txn_end(&txn);
}

bool store_open(const char *state_dir, struct store **ret, struct error *err)
{
    int lock_fd = -1;

    if (!hold_folder(state_dir, &lock_fd, err))
        return false;
    struct store *store = xzalloc(sizeof(*store));

    store->lock_fd = lock_fd;
    if (!open_database(store, arena_printf(&store->arena, "%s/" DATABASE_NAME, state_dir), err)) {
        store_close(store);
        return error_prefix(err, "%s/" DATABASE_NAME, state_dir);
    }
    *ret = store;
    return true;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    pool_free(&store->pool);
    fd_close(&store->lock_fd);
    arena_release(&store->arena);
    free(store);
}

static void close_readers(void *store)
{
    pool_free(&((struct store *)store)->pool);
}

static bool inspect_database(struct arena *arena, const char *path, struct store_inspection *ret,
                             struct error *err)
{
    struct store *store = arena_defer(arena, close_readers, ARENA_NEW(arena, struct store, 1));
    int64_t version = 0;

    if (access(path, R_OK | W_OK) != 0)
        return error_errno(err, ERR_UNAVAILABLE, "this user cannot write it");
    pool_init(&store->pool, path, NULL);
    struct txn txn = txn_begin_read(store, err);

    txn.failed = txn.failed || !schema_version(txn.connection, &version, err);
    struct strings findings = txn_strings(&txn, arena, "PRAGMA quick_check(1)", NULL);

    if (findings.count > 0 && !text_equal(findings.items[0], "ok"))
        txn_fail(&txn, ERR_CORRUPT, "the database is damaged: %s", findings.items[0]);
    ret->summary = arena_printf(arena, "%s is sound, at schema version %" PRId64, path, version);
    ret->reader = schema_is_current(version) ? store : NULL;
    return txn_end(&txn);
}

bool store_inspect(struct arena *arena, const char *state_dir, struct store_inspection *ret,
                   struct error *err)
{
    const char *path = arena_printf(arena, "%s/" DATABASE_NAME, state_dir);

    if (!folder_usable(state_dir))
        return error_errno(err, ERR_UNAVAILABLE, "this user cannot write in state_dir %s",
                           state_dir);
    if (access(path, F_OK) == 0)
        return inspect_database(arena, path, ret, err) || error_prefix(err, "%s", path);
    *ret = (struct store_inspection){
        arena_printf(arena, "%s will be created at the first start", path), NULL
    };
    return true;
}

bool store_ping(struct store *store, struct error *err)
{
    struct txn txn = txn_begin_read(store, err);

    txn_exists(&txn, "SELECT 1 FROM catalog", NULL);
    return txn_end(&txn);
}

struct slice store_token_key(const struct store *store)
{
    return store->token_key;
}
