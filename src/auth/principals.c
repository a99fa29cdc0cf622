/* Indexes the principals of the file, and caches those of the database until any of them changes.
 */
#include "principals.h"

#include <stdatomic.h>

#include "bergd/auth/stored_principal.h"
#include "bergd/base/cache.h"
#include "bergd/base/json.h"
#include "bergd/base/log.h"
#include "state.h"

#define CACHE_BYTES (64 << 20)
#define BYTES_EACH 4096
#define BYTES_OF_A_GRANT 256

/* One of `name` and `issuer` is NULL. */
struct question {
    const struct auth *auth;
    const char *name;
    const char *issuer;
};

struct answer {
    atomic_size_t refs;
    struct arena arena;
    const char *name; /* as in the question */
    const char *issuer;
    struct principal_list found;
};

static void release(void *data)
{
    struct answer *answer = data;

    if (--answer->refs == 0) {
        arena_release(&answer->arena);
        free(answer);
    }
}

static void *share(struct arena *arena, void *data)
{
    ((struct answer *)data)->refs++;
    return arena_defer(arena, release, data);
}

static void index_under(json_t *index, const char *key, size_t place)
{
    if (key)
        json_object_set_new_nocheck(index, key, json_integer((json_int_t)place));
}

void principals_init(struct principals *principals, struct arena *arena,
                     const struct config *config)
{
    static const struct cache_type type = { share, release, NULL };

    *principals = (struct principals){
        json_keep(arena, json_object()), json_keep(arena, json_object()),
        json_keep(arena, json_object()),
        cache_new(arena, &type, CACHE_BYTES, "time ran out while reading the principal")
    };
    for (size_t i = 0; i < config->principal_count; i++) {
        index_under(principals->by_name, config->principals[i].name, i);
        index_under(principals->by_client_id, config->principals[i].client_id, i);
        index_under(principals->by_token, config->principals[i].token, i);
    }
}

static const struct principal *in_file(const struct auth *auth, const json_t *index,
                                       const char *key)
{
    const json_t *place = key ? json_object_get(index, key) : NULL;

    return place ? &auth->config->principals[json_integer_value(place)] : NULL;
}

/* The file may have changed since the row was added, as by making its issuer a public one. */
static void add_row(const struct config *config, struct answer *answer,
                    const struct principal_row *row, const char *key)
{
    struct principal *principal = ARENA_NEW(&answer->arena, struct principal, 1);
    struct error err;

    *principal = stored_principal_read(&answer->arena, row, key);
    if (config_finish_principal(&answer->arena, config, principal, &err))
        ARENA_PUSH(&answer->arena, answer->found.items, answer->found.count, principal);
    else
        log_warning("principal %s lets nobody in: %s", row->name, err.message);
}

static bool load(void *context, const struct cache_value *old, struct cache_value *ret,
                 struct error *err)
{
    const struct question *question = context;
    const struct auth *auth = question->auth;
    struct answer *answer = xzalloc(sizeof(*answer));
    struct principal_rows rows;
    const char *key = NULL;
    struct error unread;

    (void)old;
    answer->refs = 1;
    if (!db_read_principals(auth->db, &answer->arena, question->name, question->issuer, &rows,
                            err)) {
        release(answer);
        return false;
    }
    if (rows.count > 0 &&
        !stored_secrets_key(&answer->arena, &auth->config->server, false, &key, &unread))
        log_error("added principals cannot use SigV4: %s", unread.message);
    answer->name = arena_strdup(&answer->arena, question->name);
    answer->issuer = arena_strdup(&answer->arena, question->issuer);
    *ret = (struct cache_value){ answer, BYTES_EACH, CACHE_FOR_EVER };
    for (size_t i = 0; i < rows.count; i++) {
        add_row(auth->config, answer, &rows.items[i], key);
        ret->weight += (i > 0) * BYTES_EACH + rows.items[i].grants.count * BYTES_OF_A_GRANT;
    }
    return true;
}

static bool ask(struct question question, const struct auth_request *request,
                struct principal_list *ret, struct error *err)
{
    struct db_epochs epochs;
    struct cache_value own;
    void *data;

    *ret = (struct principal_list){ 0 };
    if (!question.auth->db)
        return true;
    uint64_t id = question.name ? text_hash(question.name) : ~text_hash(question.issuer);

    if (!db_epochs(question.auth->db, &epochs, err) ||
        !cache_get(question.auth->principals.stored, request->arena,
                   (struct cache_key){ (int64_t)id, epochs.principals, 0 }, load, &question,
                   request->deadline, &data, err))
        return false;
    const struct answer *answer = data;

    /* Anyone can find another name with the same hash. */
    if (!text_equal(answer->name, question.name) || !text_equal(answer->issuer, question.issuer)) {
        if (!deadline_check(request->deadline, err) || !load(&question, NULL, &own, err))
            return false;
        answer = arena_defer(request->arena, release, own.data);
    }
    *ret = answer->found;
    return true;
}

static bool find_stored(const struct auth *auth, const struct auth_request *request,
                        const char *name, const struct principal **ret, struct error *err)
{
    struct principal_list found = { 0 };

    if (name && stored_principal_check_name(name, &(struct error){ 0 }) &&
        !in_file(auth, auth->principals.by_name, name) &&
        !ask((struct question){ auth, name, NULL }, request, &found, err))
        return false;
    *ret = found.count > 0 ? found.items[0] : NULL;
    return true;
}

bool principal_named(struct auth *auth, const struct auth_request *request, const char *name,
                     const struct principal **ret, struct error *err)
{
    *ret = in_file(auth, auth->principals.by_name, name);
    return *ret || find_stored(auth, request, name, ret, err);
}

bool principal_with_client_id(struct auth *auth, const struct auth_request *request, const char *id,
                              const struct principal **ret, struct error *err)
{
    *ret = in_file(auth, auth->principals.by_client_id, id);
    return *ret || find_stored(auth, request, id, ret, err);
}

/* The index is a hash table with a random seed, so its timing tells nothing of a token's bytes. */
const struct principal *principal_with_token(const struct auth *auth, const char *token)
{
    return in_file(auth, auth->principals.by_token, token);
}

bool principals_of_issuer(struct auth *auth, const struct auth_request *request, const char *issuer,
                          struct principal_list *ret, struct error *err)
{
    struct principal_list stored;

    *ret = (struct principal_list){ 0 };
    if (!ask((struct question){ auth, NULL, issuer }, request, &stored, err))
        return false;
    for (size_t i = 0; i < auth->config->principal_count; i++) {
        if (text_equal(auth->config->principals[i].issuer, issuer))
            ARENA_PUSH(request->arena, ret->items, ret->count, &auth->config->principals[i]);
    }
    for (size_t i = 0; i < stored.count; i++)
        ARENA_PUSH(request->arena, ret->items, ret->count, stored.items[i]);
    return true;
}
