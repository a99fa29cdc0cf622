/*
 * The catalog as a file that either database can be filled from: gzip of JSON lines, as
 * docs/reference/recovery.md describes. It reveals no secret, and holds no staged table and no job.
 */
#pragma once

#include "bergd/base/budget.h"
#include "bergd/db/warehouses.h"

/*
 * A dump is one of three things. A *backup* has no warehouse, and holds everything. A *checkpoint*
 * holds one warehouse's rows and recent events. A segment holds its events after
 * `after_event`, and what has become of the rows that they are about.
 */
struct dump_header {
    const char *warehouse;
    const char *storage;  /* if the API added that warehouse */
    const char *location; /* likewise; it is not written, but must still be that warehouse's */
    int64_t after_event;  /* 0 unless it is a segment */
    /* In a journal, the numbers of the checkpoint that it builds on, and of this catalog's first.
     */
    int64_t checkpoint;
    int64_t origin;
    /* db_dump() fills in the rest. */
    const char *catalog;
    int64_t time_ms;
    int64_t last_event;
    const char *digest; /* a digest of that event */
};

/* Appends to `out` what the header asks for, as it was at one moment, and charges `lease` for it.
 */
bool db_dump(struct db *db, struct arena *arena, struct dump_header *header, struct lease *lease,
             struct buf *out, struct error *err);

/* Reads only the beginning. ERR_CORRUPT if it is no dump; ERR_INVALID for a newer format. */
bool dump_read_header(struct arena *arena, struct slice dump, struct dump_header *ret,
                      struct error *err);

/* Reads it all. Fails likewise, and with ERR_CORRUPT for a line that db_load() cannot read. */
bool dump_check(struct slice dump, struct error *err);

/* 0 if the warehouse has had none. */
bool db_last_event(struct db *db, const char *warehouse, int64_t *ret, struct error *err);

/* Random, made with the database, and kept by a restore. */
bool db_catalog_id(struct db *db, struct arena *arena, const char **ret, struct error *err);

enum dump_relation {
    DUMP_OF_OURS,          /* this database was once as the dump has it */
    DUMP_AHEAD,            /* it is of this catalog, but has an event that this database lacks */
    DUMP_OF_OTHER_CATALOG, /* it is of another catalog */
};

/* So whatever prunes events must keep the last that each warehouse's journal has. */
bool db_compare_dump(struct db *db, const struct dump_header *header, enum dump_relation *ret,
                     struct error *err);

struct dump_file {
    const char *name; /* for messages */
    struct slice bytes;
};

/* The PATHs of the rows that the dumps leave live, and whose UUID the database does not have. */
bool db_find_lacking(struct db *db, struct arena *arena, const struct dump_file *files,
                     size_t count, struct strings *ret, struct error *err);

/* Whether the database has never had a change. */
bool db_is_empty(struct db *db, bool *ret, struct error *err);

struct dumps {
    const struct dump_file *files;
    size_t count;
    struct warehouse_rows found; /* the added warehouses whose journals are among the files */
};

/*
 * Fills an empty database from the dumps, in their order, in one transaction. Every table is then
 * unmanaged, and every warehouse held. ERR_NOT_EMPTY if it has had a change.
 */
bool db_load(struct db *db, struct arena *arena, const struct dumps *dumps,
             struct strings *warnings, struct error *err);
