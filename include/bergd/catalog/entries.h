/*
 * Tables and views. A name given as an argument has been checked against the rules and the caller's
 * grants; one inside a `request`, which is the route's JSON body, is checked here. A name of the
 * other kind is as good as missing, but cannot be taken.
 */
#pragma once

#include <jansson.h>

#include "bergd/base/names.h"
#include "bergd/catalog/catalog.h"
#include "bergd/db/entries.h"
#include "bergd/iceberg/metadata.h"

/* A staged table has no id, version or metadata location. */
struct entry_info {
    enum kind kind;
    struct ident ident;
    int64_t id;
    int64_t version;
    const char *metadata_location;
    const struct metadata *metadata;
};

bool catalog_load(const struct call *call, enum kind kind, const struct ident *ident,
                  struct entry_info *ret, struct error *err);

/* Whether it is compressed already, or there is the time to do that and room in the cache. */
bool catalog_should_compress(const struct call *call, const struct entry_info *info);

/* As metadata_compress(), but what is kept counts against cache_size. */
void catalog_compress(const struct call *call, const struct entry_info *info,
                      struct gzip_stream *stream);

/* ERR_NO_TABLE or ERR_NO_VIEW unless it exists. Reads no metadata. */
bool catalog_find(const struct call *call, enum kind kind, const struct ident *ident,
                  struct error *err);

/* The same, with its row and its times. */
bool catalog_find_row(const struct call *call, enum kind kind, const struct ident *ident,
                      struct entry *ret, struct entry_times *ret_times, struct error *err);

/* Loads what the call's replay record says was changed, even if it has been renamed or dropped
 * since. */
bool catalog_recall(const struct call *call, struct entry_info *ret, struct error *err);

/* Creates, or stages a table. */
bool catalog_create(const struct call *call, enum kind kind, const char *ns, json_t *request,
                    struct entry_info *ret, struct error *err);

/* Points a name at a file that is already there. No file of it is ever deleted. */
bool catalog_register(const struct call *call, enum kind kind, const char *ns, json_t *request,
                      struct entry_info *ret, struct error *err);

/* Registers `file` in the place of what a live row points at. ERR_CONFLICT if the row has changed.
 */
bool catalog_repoint(const struct call *call, const struct entry *entry, const char *file,
                     struct error *err);

/* A live row, and a later file of its own. */
struct pointer_move {
    const struct entry *entry;
    const char *file;
};

/*
 * As catalog_repoint(), for all the rows in one swap, or none. Any writer of a table could have
 * left its file, so that gets only the locations that such a writer could choose, whoever the
 * caller is.
 */
bool catalog_roll_forward(const struct call *call, const struct pointer_move *moves, size_t count,
                          struct error *err);

/* Fails as that would for this row alone, and changes nothing. */
bool catalog_check_roll_forward(const struct call *call, const struct pointer_move *move,
                                struct error *err);

/*
 * For a registered row that has just been restored: whether the name of `file` shows that it was
 * committed after that register. False for one that the register gave up, and if in doubt.
 */
bool catalog_follows_register(const struct warehouse *warehouse, const struct entry *entry,
                              const char *file);

bool catalog_commit(const struct call *call, enum kind kind, const struct ident *ident,
                    json_t *request, struct entry_info *ret, struct error *err);

/* Commits to all of its tables or to none. */
bool catalog_commit_transaction(const struct call *call, json_t *request, struct error *err);

bool catalog_rename(const struct call *call, enum kind kind, json_t *request, struct error *err);

/* Deletes no file now. With `purge`, it schedules that. */
bool catalog_drop(const struct call *call, enum kind kind, const struct ident *ident, bool purge,
                  struct error *err);

/* Drops a table and gives up its files for good. Sets *ret to its last version. */
bool catalog_unregister(const struct call *call, const struct ident *ident, struct entry_info *ret,
                        struct error *err);
