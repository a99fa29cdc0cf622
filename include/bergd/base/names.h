/*
 * Names of namespaces and tables. No name holds a control character, so a list of them is one
 * string joined by the unit separator: a namespace (`ns`) is its levels, and a *path* is a
 * warehouse, then any levels, then perhaps a table.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "bergd/base/arena.h"
#include "bergd/base/error.h"

#define NAME_SEPARATOR '\x1F'

struct ident {
    const char *ns;
    const char *name;
};

/* Joins two lists of names. Either may be NULL or "", for none. */
char *names_join(struct arena *arena, const char *outer, const char *inner);

/* All but the last name: "" if there is only one. */
char *names_parent(struct arena *arena, const char *names);

/* The last name, and those before it. */
struct ident names_split(struct arena *arena, const char *names);

/* Either may be "". */
struct path_parts {
    const char *warehouse;
    const char *names;
};

struct path_parts path_split(struct arena *arena, const char *path);

/* A new list of the names, which must be valid UTF-8; and back, skipping all but strings. */
json_t *names_to_json(const char *names);
char *names_from_json(struct arena *arena, const json_t *list);

/* A new object with "namespace" and "name". */
json_t *ident_to_json(const struct ident *ident);

/* Whether `names` is `outer` or lies below it. Everything lies below "". */
bool names_within(const char *names, const char *outer);

/* For messages: the names joined by dots. */
char *names_show(struct arena *arena, const char *names);
char *ident_show(struct arena *arena, const struct ident *ident);

/* Likewise, joined by slashes as in a grant. */
char *path_show(struct arena *arena, const char *path);

/* Reads a path as people write it: names joined by slashes, and percent-encoded where needed. */
bool path_parse(struct arena *arena, const char *text, const char **ret, struct error *err);

/* Writes one so. */
char *path_spell(struct arena *arena, const char *path);

/* The same two for the path of a grant, where `*` is "". */
bool grant_path_parse(struct arena *arena, const char *text, const char **ret, struct error *err);
const char *grant_path_spell(struct arena *arena, const char *path);
