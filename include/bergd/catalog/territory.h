/*
 * One table's files, for work in the background. Any writer of the table chooses the paths in its
 * metadata, so none is opened outside the table's claims.
 */
#pragma once

#include "bergd/catalog/catalog.h"
#include "bergd/catalog/pulse.h"
#include "bergd/iceberg/metadata.h"
#include "bergd/store/entries.h"

#define FILE_TIMEOUT_MS MINUTE_MS

/* A listing is as long as the table is large. Each request in it gives up when it stalls. */
#define LISTING_TIMEOUT_MS DAY_MS

struct territory {
    const struct warehouse *warehouse;
    struct pulse pulse;
    struct held_claims claims;
    const struct deadline *deadline; /* for all requests while it is set */
};

/* For one request that begins now. */
static inline struct deadline territory_deadline(const struct territory *territory)
{
    return territory->deadline ? *territory->deadline : deadline_in(FILE_TIMEOUT_MS);
}

/* It lives in `arena`. */
bool territory_open(const struct warehouse *warehouse, struct arena *arena,
                    const struct entry *entry, struct pulse pulse, struct territory *ret,
                    struct error *err);

/* How many of the claims the canonical `uri` lies within. */
size_t territory_claims_on(const struct territory *territory, const char *uri);

/* Sets the canonical form. ERR_FORBIDDEN, with the reason, if it has none or is outside. */
bool territory_admit(const struct territory *territory, struct arena *arena, const char *path,
                     const char **ret_uri, struct error *err);

/*
 * An admitted file, as files_fetch() gives it. The bytes and their share of the memory budget last
 * as long as `arena`. Requests come first, so this waits for memory.
 */
bool territory_fetch(const struct territory *territory, struct arena *arena, const char *uri,
                     int64_t expected_bytes, struct slice *ret, struct error *err);

/* ERR_NO_FILE unless an admitted file is there. */
bool territory_look_for(const struct territory *territory, const char *uri, struct error *err);

/* As files_read_current(), but it waits for memory. The metadata lasts as long as `arena`. */
bool territory_read_metadata(const struct territory *territory, struct arena *arena,
                             const struct entry *entry, const struct metadata **ret,
                             struct error *err);
