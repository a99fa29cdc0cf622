/* Recognizes a commit that has landed and is sent again. */
#include "replay.h"

#include "bergd/base/crypto.h"
#include "bergd/base/encoding.h"
#include "bergd/base/json.h"

/* It only has to differ from those of one table's other commits. */
#define DIGEST_BYTES 12

const char *replay_digest(struct arena *arena, const struct commit_part *parts, size_t count)
{
    SCOPED_BUF(text);
    bool adds_snapshots = false;

    for (size_t i = 0; i < count; i++)
        adds_snapshots |= parts[i].change && change_adds_snapshots(parts[i].change);
    if (!adds_snapshots)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        buf_printf(&text, "\n%s\n%s\n", parts[i].ident.ns, parts[i].ident.name);
        if (change_updates(parts[i].change))
            json_write(&text, change_updates(parts[i].change));
    }
    struct sha256 digest = sha256_of(ROPE_OF(buf_slice(&text)));

    return hex_encode(arena, digest.bytes, DIGEST_BYTES);
}

bool replay_is_in_effect(const struct commit_part *part, const struct metadata *table)
{
    const struct rebase *rebase = &part->rebase;

    return change_rest_is_in_effect(part->change, table) ||
           (rebase->is_append && !rebase->appends.has_other_updates &&
            appends_are_on_branch(&rebase->appends, table));
}
