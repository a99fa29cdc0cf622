#include "bergd/recover/verify.h"

#include "bergd/auth/grants.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/catalog/naming.h"
#include "census.h"

#define MAX_PROBLEMS 1000
#define MAX_ATTEMPTS 3
#define REPORT_INTERVAL_MS SECOND_MS
#define STORE_TIMEOUT_MS (10 * SECOND_MS)

struct run {
    const struct warehouse *warehouse;
    struct job job;
    const atomic_bool *stop;
    json_t *report;
    struct deadline next_report;
    bool interrupted;
};

static json_t *empty_report(struct arena *arena)
{
    return json_keep(arena,
                     json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:[]}", "tables", 0, "views", 0,
                               "files", 0, flaw_names[FLAW_MISSING], 0, flaw_names[FLAW_DAMAGED], 0,
                               flaw_names[FLAW_UNCHECKED], 0, "problems"));
}

bool verify_enqueue(const struct call *call, const char *names, struct job *ret, struct error *err)
{
    struct store *store = call->warehouse->catalog->store;
    const char *path = naming_path(call, names, NULL);
    bool exists;

    if (!grants_cover(call->caller, RIGHT_ADMIN, path))
        return grants_refuse(call->caller, RIGHT_ADMIN, path, err);
    if (!naming_find(store, path, &exists, err))
        return false;
    if (!exists)
        return error_set(err, ERR_NO_TABLE, "No namespace, table or view is at %s",
                         path_show(call->arena, path));
    *ret = (struct job){ .warehouse = call->warehouse->config->name,
                         .kind = VERIFY_JOB,
                         .path = names,
                         .report = json_to_text(call->arena, empty_report(call->arena)) };
    return store_add_job(store, call->deadline, ret, err);
}

static bool save(struct run *run, enum job_state state, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct job job = run->job;

    job.state = state;
    job.report = json_to_text(&scratch, run->report);
    run->next_report = deadline_in(REPORT_INTERVAL_MS);
    return store_update_job(run->warehouse->catalog->store, deadline_in(STORE_TIMEOUT_MS), &job,
                            err);
}

static bool beat(void *context, struct error *err)
{
    struct run *run = context;
    bool due = deadline_left_ms(run->next_report) <= 0;

    run->interrupted = *run->stop || (due && !store_leads(run->warehouse->catalog->store));
    if (run->interrupted)
        return error_set(err, ERR_UNAVAILABLE, "this node no longer does the background work");
    return !due || save(run, JOB_RUNNING, err);
}

static void add_count(json_t *report, const char *name, int64_t count)
{
    member_set_int(report, name, member_int(report, name) + count);
}

static void add_census(json_t *report, const struct entry *entry, const struct census *census)
{
    json_t *problems = json_object_get(report, "problems");

    add_count(report, entry->kind == KIND_VIEW ? "views" : "tables", 1);
    add_count(report, "files", census->files);
    for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
        add_count(report, flaw_names[flaw], census->flawed[flaw]);
    for (size_t i = 0; i < census->finding_count; i++) {
        const struct finding *finding = &census->findings[i];
        /* Files that were only passed over must not crowd out those that are lost. */
        size_t room = finding->flaw == FLAW_UNCHECKED ? MAX_PROBLEMS / 2 : MAX_PROBLEMS;

        if (json_array_size(problems) >= room)
            continue;
        json_t *problem = ident_to_json(&entry->ident);

        member_set_text(problem, "problem", flaw_names[finding->flaw]);
        member_set_text(problem, "file", finding->file);
        member_set_text(problem, "detail", finding->detail);
        json_array_append_new(problems, problem);
    }
}

/* A client that expires snapshots deletes files of the version that we began with. */
static bool verify_entry(struct run *run, struct entry entry, struct error *err)
{
    SCOPED_ARENA(arena);
    struct census census;

    for (int attempt = 1;; attempt++) {
        int64_t version = entry.version;

        if (!beat(run, err) || !census_take(run->warehouse, &arena, &entry, entry.metadata_location,
                                            (struct pulse){ beat, run }, &census, err))
            return error_prefix(err, "%s", ident_show(&arena, &entry.ident));
        if (census.flawed[FLAW_MISSING] == 0 || attempt == MAX_ATTEMPTS)
            break;
        if (!store_find_entry_by_id(run->warehouse->catalog->store, &arena, entry.id, &entry, err))
            return err->code == ERR_NO_TABLE;
        if (entry.state != ENTRY_LIVE)
            return true;
        if (entry.version == version)
            break;
    }
    add_census(run->report, &entry, &census);
    return true;
}

static bool visit_entry(void *context, const struct entry *entry, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct run *run = context;

    return !names_within(names_join(&scratch, entry->ident.ns, entry->ident.name), run->job.path) ||
           verify_entry(run, *entry, err);
}

bool verify_run(const struct warehouse *warehouse, const struct job *job, const atomic_bool *stop,
                struct error *err)
{
    SCOPED_ARENA(arena);
    struct run run = { warehouse, *job, stop, empty_report(&arena), deadline_in(0), false };

    if (store_visit_entries(warehouse->catalog->store, job->warehouse, ENTRY_LIVE, visit_entry,
                            &run, err))
        return save(&run, JOB_DONE, err);
    member_set_text(run.report, "error", err->message);
    return !run.interrupted && save(&run, JOB_FAILED, err);
}
