/* `bergd undrop`: lists dropped tables, and brings one back. */
#include <inttypes.h>

#include "ask.h"
#include "bergd/base/clock.h"
#include "bergd/base/fields.h"
#include "bergd/base/names.h"
#include "output.h"

#define DROPPED_FIELDS                                                                             \
    FIELDS(REQUIRED("kind", STRING), REQUIRED("name", STRING), REQUIRED("id", INT64))

static bool collect(struct arena *arena, struct remote *remote, const struct target *target,
                    json_t *found, struct error *err)
{
    json_t *all;
    size_t i;
    json_t *item;

    if (!remote_gather(remote, target, "dropped", &all, err))
        return false;
    json_array_foreach (all, i, item) {
        if (!fields_check(item, DROPPED_FIELDS, err))
            return false;
        if (names_within(path_of(arena, item), target->path))
            json_array_append(found, item);
    }
    return true;
}

static bool list(const struct invocation *invocation, struct remote *remote,
                 const struct target *target, struct error *err)
{
    struct arena *arena = invocation->arena;
    json_t *found = json_array();
    json_auto_t *report = json_pack("{s:o}", "dropped", found);
    size_t i;
    const json_t *item;

    if (!collect(arena, remote, target, found, err))
        return false;
    if (print_json(invocation, report))
        return true;
    if (json_array_size(found) == 0)
        puts("There is nothing to undrop.");
    else
        printf("%8s  %-5s  %-20s  %-20s  %-6s  PATH\n", "ID", "KIND", "DROPPED", "KEPT UNTIL",
               "PURGE");
    json_array_foreach (found, i, item)
        print_line(stdout, "%8" PRId64 "  %-5s  %.19sZ  %.19sZ  %-6s  %s", member_int(item, "id"),
                   member_text(item, "kind"), clock_format(member_int(item, "dropped-ms")).text,
                   clock_format(member_int(item, "kept-until-ms")).text,
                   member_bool(item, "purge") ? "yes" : "no",
                   path_spell(arena, path_of(arena, item)));
    return true;
}

static bool set_ident(struct arena *arena, json_t *body, const char *member, const char *names,
                      struct error *err)
{
    struct ident ident = names_split(arena, names);

    if (!*ident.ns)
        return error_set(err, ERR_INVALID, "give a PATH such as warehouse/namespace/table");
    json_object_set_new(body, member, ident_to_json(&ident));
    return true;
}

static bool read_request(const struct invocation *invocation, const struct target *target,
                         json_t *body, struct error *err)
{
    const char *id_text = pairs_get(&invocation->flags, "id");
    const char *destination = pairs_get(&invocation->flags, "as");
    int64_t id;

    if (pairs_get(&invocation->flags, "list"))
        return (!id_text && !destination) ||
               error_set(err, ERR_INVALID, "--list takes neither --id nor --as");
    if (!target->warehouse)
        return error_set(err, ERR_INVALID, "PATH is missing; --list shows what can be undropped");
    if (id_text && !text_to_int64(id_text, &id))
        return error_set(err, ERR_INVALID, "--id takes a number that --list shows");
    if (id_text)
        member_set_int(body, "id", id);
    return set_ident(invocation->arena, body, "source", target->names, err) &&
           (!destination ||
            (target_read_new_name(invocation->arena, target, destination, &destination, err) &&
             set_ident(invocation->arena, body, "destination", destination, err)));
}

static bool bring_back(const struct invocation *invocation, struct remote *remote,
                       const struct target *target, const json_t *body, struct error *err)
{
    struct arena *arena = invocation->arena;
    json_auto_t *reply = NULL;

    if (!remote_call(remote, warehouse_route(arena, target->warehouse, "undrop"), body, &reply,
                     err) ||
        !fields_check(reply, DROPPED_FIELDS, err))
        return false;
    member_set_text(reply, "warehouse", target->warehouse);
    if (!print_json(invocation, reply))
        print_line(stdout, "The %s %s is back.", member_text(reply, "kind"),
                   path_spell(arena, path_of(arena, reply)));
    return true;
}

static enum exit_status undrop(const struct invocation *invocation, struct error *err)
{
    json_auto_t *body = json_object();
    struct target target;
    struct remote *remote;

    if (!target_parse(invocation->arena, invocation->operand, &target, err) ||
        !read_request(invocation, &target, body, err) ||
        !remote_open(invocation, target.path, &remote, err))
        return EXIT_BAD_INPUT;
    bool done = pairs_get(&invocation->flags, "list")
                    ? list(invocation, remote, &target, err)
                    : bring_back(invocation, remote, &target, body, err);

    return done ? EXIT_DONE : EXIT_FAILED;
}

const struct command undrop_command = {
    .name = "undrop",
    .operand = "[PATH]",
    .summary = "Bring back the latest table or view dropped at WAREHOUSE/NAMESPACE/NAME",
    .flags = FLAGS({ "list", NULL, "show what can be undropped, at or below PATH" },
                   { "id", "ID", "bring back this one, and not the latest" },
                   { "as", "NAME", "give it another name, or another PATH in its warehouse" },
                   REMOTE_FLAGS),
    .run = undrop,
};
