/* The principals that the API has added, and their grants. See also db.h. */
#pragma once

#include "bergd/db/db.h"

struct grant_row {
    const char *principal;
    const char *path;  /* as in base/names.h; "" stands for `*` */
    const char *right; /* "read", "write" or "admin" */
    const char *author;
    int64_t time_ms;
};

struct grant_rows {
    struct grant_row *items;
    size_t count;
};

struct principal_row {
    const char *name;
    const char *issuer;     /* whose users it lists, or NULL */
    const char *definition; /* a JSON object, which reveals no secret */
    int64_t changed_ms;
    struct grant_rows grants;
};

struct principal_rows {
    struct principal_row *items;
    size_t count;
};

/* The one of that name, or else those of that issuer, or with neither all. They are in order. */
bool db_read_principals(struct db *db, struct arena *arena, const char *name, const char *issuer,
                        struct principal_rows *ret, struct error *err);

/* The first of these names that a principal has, in any case, or NULL. */
bool db_find_principal_among(struct db *db, struct arena *arena, const struct strings *names,
                             const char **ret, struct error *err);

/* Those on `*`, and those anywhere in the warehouse. With "", all. */
bool db_list_grants(struct db *db, struct arena *arena, const char *warehouse,
                    struct grant_rows *ret, struct error *err);

/* ERR_EXISTS if one has that name, in any case. */
bool db_add_principal(struct db *db, const struct db_author *author,
                      const struct principal_row *row, struct error *err);

/* Replaces the definition of `old`, with the event principal.VERB. */
bool db_change_principal(struct db *db, const struct db_author *author, const char *verb,
                         const struct principal_row *old, const char *definition,
                         struct error *err);

/*
 * Its grants go with it. ERR_NO_PRINCIPAL if there is none. With `keeps_admin`, this and the last
 * function fail with ERR_FORBIDDEN rather than take the last grant of admin on `*`.
 */
bool db_remove_principal(struct db *db, const struct db_author *author, const char *name,
                         bool keeps_admin, struct error *err);

/* The author's warehouse is that of the path, which must exist. To repeat it changes nothing. */
bool db_grant(struct db *db, const struct db_author *author, const struct grant_row *grant,
              struct error *err);

/* With no `right`, takes all on exactly that path. ERR_NO_GRANT if there is none. */
bool db_revoke(struct db *db, const struct db_author *author, const struct grant_row *grant,
               bool keeps_admin, struct error *err);
