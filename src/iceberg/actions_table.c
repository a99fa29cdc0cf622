/* The actions on a table's format version and encryption keys. */
#include <inttypes.h>

#include "action.h"
#include "snapshot.h"
#include "table.h"

static bool read_format_version(json_t *update, size_t max_type_depth, struct error *err)
{
    (void)max_type_depth;
    return format_version_check(member_int(update, "format-version"), err);
}

static bool upgrade_format_version(struct draft *draft, const json_t *update, struct error *err)
{
    int64_t from = draft_format_version(draft);
    int64_t to = member_int(update, "format-version");

    if (to < from)
        return error_set(err, ERR_INVALID, "Cannot downgrade v%" PRId64 " table to v%" PRId64, from,
                         to);
    member_set_int(draft->head, "format-version", to);
    draft->changed |= to != from;
    return true;
}

static bool read_key(json_t *update, size_t max_type_depth, struct error *err)
{
    (void)max_type_depth;
    return encryption_key_normalize(json_object_get(update, "encryption-key"), err);
}

static bool add_key(struct draft *draft, const json_t *update, struct error *err)
{
    json_t *key = json_object_get(update, "encryption-key");
    size_t i;
    const json_t *known;

    (void)err;
    if (!member_exists(draft->head, "encryption-keys"))
        json_object_set_new(draft->head, "encryption-keys", json_array());
    json_t *keys = json_object_get(draft->head, "encryption-keys");

    json_array_foreach (keys, i, known) {
        if (member_equal(known, key, "key-id"))
            return true;
    }
    json_array_append(keys, key);
    draft->changed = true;
    return true;
}

static bool remove_key(struct draft *draft, const json_t *update, struct error *err)
{
    (void)err;
    draft_remove_where(draft, "encryption-keys", "key-id", json_object_get(update, "key-id"));
    return true;
}

const struct action table_actions[] = {
    { "upgrade-format-version", FIELDS(REQUIRED("format-version", INT32)), read_format_version,
      upgrade_format_version },
    { "add-encryption-key", FIELDS(REQUIRED("encryption-key", OBJECT)), read_key, add_key },
    { "remove-encryption-key", FIELDS(REQUIRED("key-id", STRING)), NULL, remove_key },
    { 0 },
};
