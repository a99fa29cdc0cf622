/* A bearer token, a request for one, and on further lines a JWT's claims and an issuer's key. */
#include "auth/jwk.h"
#include "caller.h"

static void check_jwt(struct arena *arena, const struct strings *lines, struct error *err)
{
    struct jwt jwt;

    if (!jwt_has_shape(lines->items[0]) || !jwt_parse(arena, lines->items[0], &jwt, err) || lines->count < 3)
        return;
    json_t *claims = json_keep(arena, json_loads(lines->items[1], 0, NULL));
    const json_t *key = json_keep(arena, json_loads(lines->items[2], 0, NULL));

    if (json_is_object(claims))
        jwt.claims = claims;
    jwt_check_times(&jwt, MINUTE_MS, err);
    jwt_strings(arena, &jwt, "realm.groups");
    if (jwk_is_usable(key))
        jwk_verifies(key, &jwt);
}

static void fuzz(struct arena *arena, struct slice input, struct error *err)
{
    struct auth *auth = auth_for_fuzzing(arena);
    struct strings lines = text_split(arena, text_of(arena, input), '\n');
    struct pairs headers = { 0 };
    struct pairs form = { 0 };
    struct auth_request request = request_for_fuzzing(arena, &headers);
    const struct principal *caller;

    if (form_parse(arena, lines.items[0], &form))
        require(!auth_grant_token(auth, &request, &form, &(struct oauth_outcome){ 0 }, err));
    pairs_add(arena, &headers, "authorization", arena_printf(arena, "Bearer %s", lines.items[0]));
    require(!auth_identify(auth, &request, &caller, err));
    headers.items[0].value = lines.items[0];
    require(!auth_grant_token(auth, &request, &form, &(struct oauth_outcome){ 0 }, err));
    check_jwt(arena, &lines, err);
}
