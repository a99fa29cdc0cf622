#include <inttypes.h>
#include <sys/param.h>

#include "bergd/base/clock.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/names.h"
#include "output.h"
#include "remote.h"

#define FIRST_POLL_MS 50
#define MAX_POLL_MS SECOND_MS

/* A job outlasts a restart of the daemon, and so does this command. */
#define OUTAGE_MS (30 * SECOND_MS)

static const char *const counters[] = { "tables",  "views",   "files",
                                        "missing", "damaged", "unchecked" };

static const char *describe_work(struct arena *arena, const json_t *report)
{
    return arena_printf(arena, "%s of %s and %s",
                        count_of(arena, member_int(report, "files"), "file"),
                        count_of(arena, member_int(report, "tables"), "table"),
                        count_of(arena, member_int(report, "views"), "view"));
}

static bool is_over(const json_t *job)
{
    const char *state = member_text(job, "state");

    return !text_equal(state, "waiting") && !text_equal(state, "running");
}

/* Replaces *job with its latest state, until it is over. */
static bool await_job(struct remote *remote, const char *route, json_t **job, struct error *err)
{
    struct deadline patience = deadline_in(OUTAGE_MS);

    for (int64_t ms = FIRST_POLL_MS; !is_over(*job); ms = MIN(2 * ms, MAX_POLL_MS)) {
        SCOPED_ARENA(scratch);
        json_auto_t *next = NULL;

        print_progress(arena_printf(&scratch, "Checked %s",
                                    describe_work(&scratch, json_object_get(*job, "report"))));
        if (!deadline_pause(patience, ms))
            return false;
        if (remote_call(remote, route, NULL, &next, err)) {
            patience = deadline_in(OUTAGE_MS);
            json_decref(*job);
            *job = TAKE(next);
        } else if (err->code != ERR_UNAVAILABLE) {
            return false;
        }
    }
    return true;
}

static bool add_report(json_t *total, const char *warehouse, const json_t *report,
                       struct error *err)
{
    size_t i;
    json_t *problem;

    for (i = 0; i < ARRAY_LEN(counters); i++)
        member_set_int(total, counters[i],
                       member_int(total, counters[i]) + member_int(report, counters[i]));
    json_array_foreach (json_object_get(report, "problems"), i, problem) {
        if (!fields_check(problem,
                          FIELDS(REQUIRED("problem", STRING), REQUIRED("file", STRING),
                                 REQUIRED("detail", STRING)),
                          err))
            return false;
        member_set_text(problem, "warehouse", warehouse);
        json_array_append(json_object_get(total, "problems"), problem);
    }
    return true;
}

static bool verify_warehouse(struct arena *arena, struct remote *remote, const char *warehouse,
                             const char *names, json_t *total, struct error *err)
{
    json_auto_t *body = json_pack("{s:o}", "path", names_to_json(names));
    json_auto_t *job = NULL;

    if (!remote_call(remote, warehouse_route(arena, warehouse, "verify"), body, &job, err))
        return false;
    const char *route = arena_printf(arena, "jobs/%" PRId64, member_int(job, "id"));
    bool over = await_job(remote, warehouse_route(arena, warehouse, route), &job, err);
    const json_t *report = json_object_get(job, "report");
    const char *failure = member_text(report, "error");

    print_progress("");
    if (over && !text_equal(member_text(job, "state"), "done"))
        return error_set(err, ERR_UNAVAILABLE, "cannot verify warehouse %s: %s", warehouse,
                         failure ? failure : "the job failed");
    return over && add_report(total, warehouse, report, err);
}

static void print_report(struct arena *arena, const json_t *total)
{
    const json_t *problems = json_object_get(total, "problems");
    int64_t missing = member_int(total, "missing");
    int64_t damaged = member_int(total, "damaged");
    int64_t unchecked = member_int(total, "unchecked");
    int64_t unlisted = missing + damaged + unchecked - (int64_t)json_array_size(problems);
    size_t i;
    const json_t *problem;

    json_array_foreach (problems, i, problem)
        print_line(stdout, "%-9s %s: %s (%s)", member_text(problem, "problem"),
                   path_spell(arena, path_of(arena, problem)), member_text(problem, "file"),
                   member_text(problem, "detail"));
    if (unlisted > 0)
        printf("...and %" PRId64 " more.\n", unlisted);
    printf("%s: %" PRId64 " missing, %" PRId64 " damaged, %" PRId64 " unchecked.\n",
           describe_work(arena, total), missing, damaged, unchecked);
}

static enum exit_status verify(const struct invocation *invocation, struct error *err)
{
    struct arena *arena = invocation->arena;
    json_t *total = json_keep(arena, json_pack("{s:b, s:[]}", "ok", false, "problems"));
    struct target target;
    struct remote *remote;
    struct strings warehouses;

    if (!target_parse(arena, invocation->operand, &target, err) ||
        !remote_open(invocation, target.path, &remote, err))
        return EXIT_BAD_INPUT;
    if (!remote_warehouses(remote, &target, &warehouses, err))
        return EXIT_FAILED;
    for (size_t i = 0; i < warehouses.count; i++) {
        if (!verify_warehouse(arena, remote, warehouses.items[i], target.names, total, err))
            return EXIT_FAILED;
    }
    bool ok = member_int(total, "missing") == 0 && member_int(total, "damaged") == 0;

    *err = (struct error){ 0 }; /* of an outage that has passed */
    json_object_set_new(total, "ok", json_boolean(ok));
    if (!print_json(invocation, total))
        print_report(arena, total);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const struct command verify_command = {
    .name = "verify",
    .operand = "[PATH]",
    .summary = "Check that every file that the metadata names exists",
    .flags = FLAGS(REMOTE_FLAGS),
    .run = verify,
};
