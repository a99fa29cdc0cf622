/* The job of `bergd adopt`. */
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/maintain/jobs.h"
#include "bergd/store/adoption.h"
#include "rivals.h"

#define EMPTY_REPORT "{\"tables\":0,\"adopted\":0,\"failed\":0,\"unlisted\":0,\"results\":[]}"
#define STORE_TIMEOUT_MS (20 * SECOND_MS)
#define MAX_ATTEMPTS 100

bool adopt_enqueue(const struct call *call, const char *names, json_t *request, struct job *ret,
                   struct error *err)
{
    if (!fields_check(request, FIELDS(OPTIONAL("dry-run", BOOL), OPTIONAL("force", BOOL)), err))
        return false;
    json_auto_t *options = json_pack("{s:b, s:b}", "dry-run", member_bool(request, "dry-run"),
                                     "force", member_bool(request, "force"));

    *ret = (struct job){ .kind = ADOPT_JOB,
                         .path = names,
                         .options = json_to_text(call->arena, options),
                         .report = EMPTY_REPORT };
    return job_enqueue(call, ret, err);
}

/* The asker may have no right to know of a table outside the job's path. */
static bool check_no_borrower(const struct job_run *run, struct arena *arena,
                              const struct entry *entry, struct error *err)
{
    struct entries borrowers;

    if (!store_find_borrowers(run->warehouse->catalog->store, arena, entry->id, &borrowers, err))
        return false;
    if (borrowers.count == 0)
        return true;
    const struct entry *other = borrowers.items;
    bool is_known = text_equal(other->warehouse, entry->warehouse) &&
                    names_within(other->ident.ns, run->job->path);

    return error_set(err, ERR_FORBIDDEN,
                     "%s was registered from it, and may use its files; drop that first",
                     is_known ? ident_show(arena, &other->ident) : "another table");
}

/*
 * Adds the prefixes that it comes to own to `result`, which stays empty if there is nothing to
 * adopt. A table that was made among other files takes those over only if it is asked for by name.
 */
static bool try_adopt(const struct job_run *run, struct arena *arena, const struct entry *entry,
                      json_t *result, struct error *err)
{
    struct store *store = run->warehouse->catalog->store;
    struct store_author author = { entry->warehouse, run->job->principal,
                                   deadline_in(STORE_TIMEOUT_MS), NULL };
    struct strings gained = { 0 };
    struct held_claims claims;

    if (entry->state != ENTRY_LIVE || (!entry->spared && !job_names(run, entry)))
        return true;
    if (!store_claims_of(store, arena, entry, &claims, err))
        return false;
    for (size_t i = 0; i < claims.count; i++) {
        if (!claims.items[i].claim.owned && !claims.items[i].claim.shared)
            strings_add(arena, &gained, claims.items[i].claim.prefix);
    }
    if (!entry->spared && gained.count == 0)
        return true;
    if (!job_check_not_held(run->warehouse, err) || !check_no_borrower(run, arena, entry, err) ||
        (!member_bool(run->options, "dry-run") && !store_adopt(store, &author, entry, err)))
        return false;
    json_object_set_new(result, "prefixes", json_from_strings(&gained));
    return true;
}

/* Once, and not for each attempt, or a busy table would always have moved on meanwhile. */
static bool check_no_rival(struct job_run *run, const struct entry *entry, struct error *err)
{
    return !entry->spared || member_bool(run->options, "force") ||
           rivals_check_none(run->warehouse, entry, job_pulse(run), err);
}

static bool adopt_table(struct job_run *run, const struct entry *listed, json_t *result,
                        struct error *err)
{
    SCOPED_ARENA(arena);
    struct entry entry = *listed;

    if (!check_no_rival(run, listed, err))
        return false;
    for (int attempt = 1; !try_adopt(run, &arena, &entry, result, err); attempt++) {
        if (err->code != ERR_STALE || attempt == MAX_ATTEMPTS ||
            !store_find_entry_by_id(run->warehouse->catalog->store, &arena, entry.id, &entry, err))
            return false;
        /* The word was given for the table as it was. */
        if (entry.registered && !text_equal(entry.metadata_location, listed->metadata_location))
            return error_set(err, ERR_CONFLICT, "it was registered anew meanwhile");
    }
    return true;
}

static bool adopt_entry(struct job_run *run, const struct entry *listed, void *context,
                        struct error *err)
{
    json_auto_t *result = json_object();

    (void)context;
    if (listed->kind != KIND_TABLE)
        return true;
    if (!adopt_table(run, listed, result, err)) {
        if (err->code != ERR_FORBIDDEN)
            return err->code == ERR_NO_TABLE;
        member_set_text(result, "error", err->message);
    }
    member_add_int(run->report, "tables", 1);
    member_add_int(run->report, "adopted", member_exists(result, "prefixes"));
    member_add_int(run->report, "failed", member_exists(result, "error"));
    if (json_object_size(result) > 0)
        job_add_result(run, listed, result, member_exists(result, "error"));
    return true;
}

bool adopt_run(const struct warehouse *warehouse, const struct job *job, const atomic_bool *stop,
               struct error *err)
{
    json_auto_t *report = json_loads(EMPTY_REPORT, 0, NULL);

    return job_run(warehouse, job, stop, report, adopt_entry, NULL, err);
}
