/* Verifies an issuer's token, and gives its user the grants of each principal that fits. */
#include "oidc.h"

#include "bergd/base/fields.h"
#include "bergd/base/pattern.h"

#define MAX_SUBJECT_BYTES 255

static struct keystore *find_keystore(const struct auth *auth, const char *url)
{
    for (size_t i = 0; i < auth->config->issuer_count; i++) {
        if (text_equal(auth->config->issuers[i].url, url))
            return &auth->keystores[i];
    }
    return NULL;
}

/* Turns the reason why a token is not genuine into the answer. */
static bool refuse(struct attempt *attempt, struct error *err)
{
    if (err->code == ERR_UNAVAILABLE)
        return false;
    attempt->guess = GUESS_WRONG;
    return error_wrap(err, ERR_UNAUTHENTICATED, "The token is not valid");
}

static bool have_one_in_common(const struct strings *a, const struct strings *b)
{
    for (size_t i = 0; i < a->count; i++) {
        if (strings_contain(b, a->items[i]))
            return true;
    }
    return false;
}

static bool lists_user(const struct principal *principal, const char *subject,
                       const struct strings *groups)
{
    return patterns_match(&principal->subjects, subject) ||
           have_one_in_common(&principal->groups, groups);
}

static bool has_claim(const struct jwt *jwt, const struct required_claim *claim)
{
    SCOPED_ARENA(scratch);
    struct strings values = jwt_values(&scratch, jwt, claim->name);

    for (size_t i = 0; i < values.count; i++) {
        if (patterns_match(&claim->patterns, values.items[i]))
            return true;
    }
    return false;
}

/* The name of the first that the principal requires and the token lacks, or NULL. */
static const char *unmet_claim(const struct principal *principal, const struct jwt *jwt)
{
    for (size_t i = 0; i < principal->claim_count; i++) {
        if (!has_claim(jwt, &principal->claims[i]))
            return principal->claims[i].name;
    }
    return NULL;
}

static void add_grants(struct arena *arena, struct principal *user, const struct principal *from)
{
    for (size_t right = 0; right < RIGHT_COUNT; right++) {
        for (size_t i = 0; i < from->grants[right].count; i++)
            strings_add(arena, &user->grants[right], from->grants[right].items[i]);
    }
}

bool oidc_is_subject(const char *subject)
{
    return *subject && strlen(subject) <= MAX_SUBJECT_BYTES && !text_has_control(subject);
}

bool oidc_find_subject(struct auth *auth, const struct auth_request *request,
                       const struct issuer_config *issuer, const char *subject,
                       const struct principal **ret, struct error *err)
{
    struct principal *user = ARENA_NEW(request->arena, struct principal, 1);
    struct principal_list principals;

    *ret = NULL;
    if (!principals_of_issuer(auth, request, issuer->name, &principals, err))
        return false;
    user->name = arena_printf(request->arena, "%s:%s", issuer->name, subject);
    for (size_t i = 0; i < principals.count; i++) {
        if (principals.items[i]->claim_count == 0 &&
            patterns_match(&principals.items[i]->subjects, subject)) {
            add_grants(request->arena, user, principals.items[i]);
            *ret = user;
        }
    }
    return true;
}

/* A user holds the grants of every principal that lists them, under a name of their own. */
static bool make_user(struct arena *arena, const struct principal_list *principals,
                      const struct issuer_config *issuer, const struct jwt *jwt,
                      const struct principal **ret, struct error *err)
{
    struct strings subjects = jwt_strings(arena, jwt, issuer->subject_claim);
    struct strings groups = jwt_strings(arena, jwt, issuer->groups_claim);
    const char *subject = subjects.count == 1 ? subjects.items[0] : "";
    struct principal *user = ARENA_NEW(arena, struct principal, 1);
    const char *unmet = NULL;
    bool listed = false;

    if (!oidc_is_subject(subject))
        return error_set(err, ERR_UNAUTHENTICATED,
                         "The token's \"%s\" must be a name of at most %d bytes",
                         issuer->subject_claim, MAX_SUBJECT_BYTES);
    user->name = arena_printf(arena, "%s:%s", issuer->name, subject);
    for (size_t i = 0; i < principals->count; i++) {
        const struct principal *principal = principals->items[i];

        if (!lists_user(principal, subject, &groups))
            continue;
        unmet = unmet_claim(principal, jwt);
        if (!unmet) {
            add_grants(arena, user, principal);
            listed = true;
        }
    }
    /* The value that it wants is not for a stranger to learn. */
    if (!listed && unmet)
        return error_set(
            err, ERR_FORBIDDEN,
            "No principal admits %s: the token's \"%s\" is missing, or is not as required",
            user->name, unmet);
    if (!listed) {
        strings_add(arena, &groups, NULL);
        return error_set(
            err, ERR_FORBIDDEN,
            "No principal lists %s, by subject or by a group in the token's \"%s\", which has [%s]",
            user->name, issuer->groups_claim, words_join(arena, groups.items));
    }
    *ret = user;
    return true;
}

static bool check_audience(struct arena *arena, const struct issuer_config *issuer,
                           const struct jwt *jwt, struct error *err)
{
    struct strings audiences = jwt_strings(arena, jwt, issuer->audience_claim);

    return have_one_in_common(&audiences, &issuer->audiences) ||
           error_set(err, ERR_UNAUTHENTICATED,
                     "The token is meant for another service: its \"%s\" lacks the audience of "
                     "issuer %s",
                     issuer->audience_claim, issuer->name);
}

bool oidc_identify(struct attempt *attempt, const char *token, struct error *err)
{
    const struct config *config = attempt->auth->config;
    struct arena *arena = attempt->request->arena;
    struct principal_list principals;
    struct jwt jwt;

    if (!jwt_parse(arena, token, &jwt, err))
        return refuse(attempt, err);
    struct keystore *keys = find_keystore(attempt->auth, member_text(jwt.claims, "iss"));

    if (!keys) {
        error_set(err, ERR_UNAUTHENTICATED, "no [issuer] section has its \"iss\" as url");
        return refuse(attempt, err);
    }
    if (!keystore_verify(keys, &jwt, attempt->request->deadline, err))
        return refuse(attempt, err);
    return check_audience(arena, keys->issuer, &jwt, err) &&
           jwt_check_times(&jwt, config->server.max_clock_skew_ms, err) &&
           principals_of_issuer(attempt->auth, attempt->request, keys->issuer->name, &principals,
                                err) &&
           make_user(arena, &principals, keys->issuer, &jwt, &attempt->caller, err);
}
