/* A signed request: a line for its path, one for its query, and then headers as "name:value". */
#include "caller.h"

static void fuzz(struct arena *arena, struct slice input, struct error *err)
{
    struct auth *auth = auth_for_fuzzing(arena);
    struct strings lines = text_split(arena, text_of(arena, input), '\n');
    struct pairs headers = { 0 };
    struct auth_request request = request_for_fuzzing(arena, &headers);
    const struct principal *caller;

    for (size_t i = 2; i < lines.count; i++) {
        char *value = arena_strdup(arena, lines.items[i]);
        const char *name = strsep(&value, ":");

        pairs_add(arena, &headers, text_lower(arena, name), value ? value : "");
    }
    request.path = lines.items[0];
    request.query = lines.count > 1 ? lines.items[1] : "";
    auth_screen(auth, &request, err);
    require(!auth_identify(auth, &request, &caller, err));
}
