/*
 * `bergd import`: registers here the tables of another catalog, or of a folder that has none.
 * Apart from asking for a token, it only reads the source.
 */
#include <inttypes.h>

#include "ask.h"
#include "bergd/base/fields.h"
#include "bergd/base/file.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "browse.h"
#include "output.h"
#include "table_folders.h"

struct import {
    struct arena *arena;
    struct browser source; /* it has no remote if the source is a folder */
    const char *folder;    /* that one's prefix, or NULL */
    struct browser home;
    const char *warehouse;
    bool dry_run;
    json_t *report;
};

static const char *const outcomes[] = { "imported", "updated", "unchanged", "ahead",
                                        "renamed",  "dropped", "failed",    NULL };

static const char *path_in_home(const struct import *import, const char *names)
{
    return path_spell(import->arena, names_join(import->arena, import->warehouse, names));
}

/* Returns false if bergd itself is out of reach, since then nothing else would work either. */
static bool note_failure(const struct import *import, const char *kind, const char *names,
                         bool is_ours, struct error *err)
{
    if (is_ours && remote_is_down(import->home.remote))
        return false;
    member_add_int(import->report, "failed", 1);
    json_array_append_new(json_object_get(import->report, "problems"),
                          json_pack("{s:s, s:s, s:s}", "kind", kind, "path",
                                    path_in_home(import, names), "error", err->message));
    return true;
}

static void count_entry(const struct import *import, enum kind kind)
{
    SCOPED_ARENA(scratch);

    member_add_int(import->report, kind == KIND_VIEW ? "views" : "tables", 1);
    print_progress(arena_printf(&scratch, "%s and %s so far",
                                count_of(&scratch, member_int(import->report, "tables"), "table"),
                                count_of(&scratch, member_int(import->report, "views"), "view")));
}

static bool import_file(const struct import *import, enum kind kind, const struct ident *ident,
                        const char *file, struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *names = names_join(&scratch, ident->ns, ident->name);
    json_auto_t *reply = NULL;
    json_auto_t *body = ident_to_json(ident);

    json_object_update_new(body, json_pack("{s:s, s:b, s:b}", "metadata-location", file, "view",
                                           kind == KIND_VIEW, "dry-run", import->dry_run));
    if (!remote_call(import->home.remote, warehouse_route(&scratch, import->warehouse, "import"),
                     body, &reply, err))
        return note_failure(import, kind_noun(kind), names, true, err);
    const char *outcome = member_text(reply, "outcome");

    if (words_find(outcomes, outcome) < 0)
        return error_set(err, ERR_CORRUPT, "the daemon gave an unknown outcome");
    member_add_int(import->report, outcome, 1);
    if (!text_equal(outcome, "unchanged"))
        json_array_append_new(json_object_get(import->report, "results"),
                              json_pack("{s:s, s:s, s:s}", "kind", kind_noun(kind), "path",
                                        path_in_home(import, names), "outcome", outcome));
    return true;
}

static bool import_entry(const struct import *import, enum kind kind, const struct ident *ident,
                         struct error *err)
{
    /* The parameter only saves bytes, and Amazon does not say that it takes it. */
    bool only_refs = kind == KIND_TABLE && !remote_is_signed(import->source.remote);
    json_auto_t *loaded = NULL;

    count_entry(import, kind);
    if (browser_load(&import->source, kind, ident, only_refs ? "?snapshots=refs" : "", &loaded,
                     err) &&
        fields_check(loaded, FIELDS(REQUIRED("metadata-location", STRING)), err))
        return import_file(import, kind, ident, member_text(loaded, "metadata-location"), err);
    error_prefix(err, "the source cannot load it");
    return note_failure(import, kind_noun(kind), names_join(import->arena, ident->ns, ident->name),
                        false, err);
}

/* One that is here already keeps its properties. `properties` may be NULL. */
static bool create_namespace(const struct import *import, const char *ns, json_t *properties,
                             struct error *err)
{
    SCOPED_ARENA(scratch);
    json_auto_t *reply = NULL;
    json_auto_t *body = json_pack("{s:o, s:O*}", "namespace", names_to_json(ns), "properties",
                                  properties);

    return import->dry_run ||
           remote_call(import->home.remote, browser_namespaces_route(&import->home, &scratch), body,
                       &reply, err) ||
           err->code == ERR_EXISTS;
}

static bool copy_namespace(const struct import *import, const char *ns, struct error *err)
{
    json_auto_t *loaded = NULL;

    member_add_int(import->report, "namespaces", 1);
    if (!browser_load_namespace(&import->source, ns, &loaded, err))
        return error_prefix(err, "the source cannot load it");
    json_t *properties = json_object_get(loaded, "properties");

    /* New tables must not go where the source's do. */
    json_object_del(properties, "location");
    return create_namespace(import, ns, properties, err);
}

/* A failure costs only their properties, since creating a namespace creates its parents. */
static void copy_parents(const struct import *import, const char *ns)
{
    struct error ignored;

    for (const char *end = ns; (end = strchr(end, NAME_SEPARATOR)); end++)
        copy_namespace(import, arena_strndup(import->arena, ns, (size_t)(end - ns)), &ignored);
}

static bool import_entries(const struct import *import, const char *ns, struct error *err)
{
    for (enum kind kind = KIND_TABLE; kind <= KIND_VIEW; kind++) {
        struct strings names;

        if (!browser_entries(&import->source, kind, ns, &names, err)) {
            error_prefix(err, "the source cannot list its %ss", kind_noun(kind));
            note_failure(import, "namespace", ns, false, err);
        }
        for (size_t i = 0; i < names.count; i++) {
            if (!import_entry(import, kind, &(struct ident){ ns, names.items[i] }, err))
                return false;
        }
    }
    return true;
}

static bool import_below(const struct import *import, const char *ns, struct error *err)
{
    struct strings children;

    if (*ns && !copy_namespace(import, ns, err) &&
        !note_failure(import, "namespace", ns, true, err))
        return false;
    if (*ns && !import_entries(import, ns, err))
        return false;
    if (!browser_namespaces(&import->source, ns, &children, err)) {
        error_prefix(err, "the source cannot list its namespaces");
        return *ns && note_failure(import, "namespace", ns, false, err);
    }
    for (size_t i = 0; i < children.count; i++) {
        if (!import_below(import, children.items[i], err))
            return false;
    }
    return true;
}

static bool import_catalog(struct import *import, const struct pairs *flags, const char *ns,
                           struct error *err)
{
    if (!browser_discover(import->arena, import->source.remote, pairs_get(flags, "from-warehouse"),
                          &import->source, err))
        return false;
    if (pairs_get(flags, "from-prefix"))
        import->source.prefix = percent_encode(import->arena, pairs_get(flags, "from-prefix"),
                                               "%/:");
    copy_parents(import, ns);
    return import_below(import, ns, err);
}

/* `created` is the set of namespaces so far. A folder becomes one only if it yields a table. */
static bool import_found(const struct import *import, const struct table_folder *found,
                         json_t *created, struct error *err)
{
    struct ident ident = names_split(import->arena, found->names);
    const char *noun = found->is_unlisted ? "namespace" : kind_noun(found->current.kind);
    const char *problem = found->problem;

    if (!found->is_unlisted)
        count_entry(import, found->current.kind);
    if (!problem && !*ident.ns)
        problem = "it is in no namespace; give one in PATH, as in WAREHOUSE/sales";
    if (problem) {
        error_set(err, ERR_INVALID, "%s", problem);
        return note_failure(import, noun, found->names, false, err);
    }
    if (!member_exists(created, ident.ns)) {
        if (!create_namespace(import, ident.ns, NULL, err))
            return note_failure(import, noun, found->names, true, err);
        json_object_set_new(created, ident.ns, json_true());
        member_add_int(import->report, "namespaces", 1);
    }
    return import_file(import, found->current.kind, &ident, found->current.location, err);
}

/* The command reads the store itself, since a large folder takes longer than a request may. */
static bool open_store(const struct import *import, const struct invocation *invocation,
                       struct file_source *ret, struct error *err)
{
    const struct config *config;
    const struct warehouse_config *warehouse;

    if (!config_load(import->arena, invocation->config_path, store_kinds, &config, err) ||
        !ask_for_warehouse(invocation, config, import->warehouse, &warehouse, err))
        return error_prefix(err, "reading a folder takes the INI file");
    *ret = (struct file_source){ storage_open(import->arena, warehouse), NULL,
                                 (size_t)config->server.limits.metadata_bytes };
    return true;
}

static bool import_folder(const struct import *import, const struct invocation *invocation,
                          const char *ns, struct error *err)
{
    json_auto_t *created = json_object();
    struct file_source store;
    struct table_folders found;

    if (!open_store(import, invocation, &store, err) ||
        !table_folders_find(import->arena, &store, import->folder, ns, &found, err))
        return false;
    for (size_t i = 0; i < found.count; i++) {
        if (!import_found(import, &found.items[i], created, err))
            return false;
    }
    return found.count > 0 ||
           error_set(err, ERR_NO_TABLE,
                     "found no table in %s; a table's folder has metadata/*.metadata.json",
                     import->folder);
}

static void print_next_steps(const struct import *import, const char *ns)
{
    if (import->folder) {
        print_line(stdout,
                   "Write through bergd only. Once nothing else writes to these folders, import "
                   "once more, and see: bergd adopt %s --dry-run",
                   path_in_home(import, ns));
        return;
    }
    puts("Write through one catalog only, and turn off the old one's maintenance, which would "
         "delete files that bergd uses.");
    print_line(stdout, "Once it is out of use, import once more, and see: bergd adopt %s --dry-run",
               path_in_home(import, ns));
}

static void print_report(const struct import *import, const char *ns)
{
    struct arena *arena = import->arena;
    const json_t *report = import->report;
    struct strings counts = { 0 };
    size_t i;
    const json_t *item;

    json_array_foreach (json_object_get(report, "results"), i, item)
        print_line(stdout, "%-8s  %s %s", member_text(item, "outcome"), member_text(item, "kind"),
                   member_text(item, "path"));
    json_array_foreach (json_object_get(report, "problems"), i, item)
        print_line(stdout, "failed    %s %s: %s", member_text(item, "kind"),
                   member_text(item, "path"), member_text(item, "error"));
    for (const char *const *outcome = outcomes; *outcome; outcome++) {
        if (outcome == outcomes || member_int(report, *outcome) > 0)
            strings_add(arena, &counts,
                        arena_printf(arena, "%" PRId64 " %s", member_int(report, *outcome),
                                     *outcome));
    }
    strings_add(arena, &counts, NULL);
    printf("%s and %s in %s: %s.\n", count_of(arena, member_int(report, "tables"), "table"),
           count_of(arena, member_int(report, "views"), "view"),
           count_of(arena, member_int(report, "namespaces"), "namespace"),
           words_join(arena, counts.items));
    if (import->dry_run)
        puts("This was a dry run, and changed nothing.");
    else if (member_int(report, "imported") + member_int(report, "updated") > 0)
        print_next_steps(import, ns);
}

static bool choose_folder(struct import *import, const struct pairs *flags, const char *location,
                          struct error *err)
{
    for (size_t i = 0; i < flags->count; i++) {
        if (text_after(flags->items[i].name, "from-"))
            return error_set(err, ERR_INVALID, "--%s is for a catalog, and --from names a folder",
                             flags->items[i].name);
    }
    return location_prefix(import->arena, location, &import->folder, err) ||
           error_prefix(err, "--from");
}

static bool open_source(struct import *import, const struct pairs *flags, struct error *err)
{
    const char *from = pairs_get(flags, "from");
    struct foreign_catalog catalog = {
        .uri = from,
        .variable = "BERGD_FROM_CREDENTIAL",
        .token_uri = pairs_get(flags, "from-token-uri"),
        .scope = pairs_get(flags, "from-scope"),
        .ca_file = pairs_get(flags, "from-ca-file"),
        .signing_name = pairs_get(flags, "from-sigv4"),
        .region = pairs_get(flags, "from-region"),
    };

    if (!from)
        return error_set(err, ERR_INVALID,
                         "--from is missing; it is the URI of the other catalog, or a folder");
    if (*from == '.' && !(from = path_absolute(import->arena, from)))
        return error_errno(err, ERR_UNAVAILABLE, "cannot find the working directory");
    return location_approximate(import->arena, from)
               ? choose_folder(import, flags, from, err)
               : remote_open_foreign(import->arena, &catalog, &import->source.remote, err);
}

static bool choose_warehouse(struct remote *home, const struct target *target, const char **ret,
                             struct error *err)
{
    struct strings all;

    if (!remote_warehouses(home, &(struct target){ 0 }, &all, err))
        return false;
    *ret = target->warehouse ? target->warehouse : all.items[0];
    if (!target->warehouse && all.count > 1)
        return error_set(err, ERR_INVALID,
                         "bergd has several warehouses; name one, as in bergd import %s", *ret);
    return strings_contain(&all, *ret) ||
           error_set(err, ERR_INVALID, "bergd has no warehouse %s", *ret);
}

static enum exit_status run_import(const struct invocation *invocation, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct import import = { .arena = arena, .dry_run = pairs_get(&invocation->flags, "dry-run") };
    struct target target = { 0 };
    struct remote *home = NULL;

    if (!target_parse(arena, invocation->operand, &target, err) ||
        !open_source(&import, &invocation->flags, err) ||
        !remote_open(invocation, target.warehouse ? target.warehouse : "", &home, err))
        return EXIT_BAD_INPUT;
    import.report = json_keep(arena, json_pack("{s:b, s:i, s:i, s:i, s:[], s:[]}", "ok", false,
                                               "namespaces", 0, "tables", 0, "views", 0, "results",
                                               "problems"));
    for (const char *const *outcome = outcomes; *outcome; outcome++)
        member_set_int(import.report, *outcome, 0);
    if (!choose_warehouse(home, &target, &import.warehouse, err))
        return EXIT_FAILED;
    import.home = browser_of(arena, home, import.warehouse);
    bool finished = import.folder ? import_folder(&import, invocation, target.names, err)
                                  : import_catalog(&import, &invocation->flags, target.names, err);

    print_progress("");
    if (!finished)
        return EXIT_FAILED;
    *err = (struct error){ 0 };
    json_object_set_new(import.report, "ok",
                        json_boolean(member_int(import.report, "failed") == 0));
    if (!print_json(invocation, import.report))
        print_report(&import, target.names);
    return member_bool(import.report, "ok") ? EXIT_DONE : EXIT_FAILED;
}

const struct command import_command = {
    .name = "import",
    .operand = "[PATH]",
    .summary = "Register another catalog's or a folder's tables in WAREHOUSE[/NAMESPACE]",
    .flags =
        FLAGS({ "from", "URI",
                "a folder, or a catalog with $BERGD_FROM_CREDENTIAL as ID:SECRET or a token" },
              { "from-warehouse", "NAME", "the warehouse to ask it for" },
              { "from-prefix", "PREFIX", "the prefix of its routes, if it does not tell" },
              { "from-token-uri", "URL", "where to get its token (default: its /v1/oauth/tokens)" },
              { "from-scope", "SCOPE", "that token's scope (default: catalog)" },
              { "from-sigv4", "NAME",
                "sign with AWS keys and this name (default: by Amazon's host)" },
              { "from-region", "REGION", "the region to sign for (default: by Amazon's host)" },
              { "from-ca-file", "FILE", "the authority that signed its certificate" },
              { "dry-run", NULL, "only check what would be taken" }, REMOTE_FLAGS),
    .run = run_import,
};
