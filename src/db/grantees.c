/* Keeps the latest "grantee" lines of each warehouse, and stores those that agree. */
#include "grantees.h"

#include "bergd/base/names.h"
#include "dump_format.h"

void grantees_note_line(json_t *grantees, const char *kind, json_t *row)
{
    const char *warehouse = member_text(row, "warehouse");

    if (text_equal(kind, "remove-access"))
        json_object_set_new(grantees, warehouse, json_array());
    else if (text_equal(kind, "grantee"))
        json_array_append(json_object_get(grantees, warehouse), row);
}

static json_t *latest_of(const json_t *principals, const json_t *row)
{
    SCOPED_ARENA(scratch);

    return json_object_get(principals, text_lower(&scratch, member_text(row, "principal")));
}

static void find_latest(json_t *grantees, json_t *principals)
{
    const char *warehouse;
    json_t *rows;
    size_t i;
    json_t *row;

    json_object_foreach (grantees, warehouse, rows) {
        json_array_foreach (rows, i, row) {
            SCOPED_ARENA(scratch);
            const json_t *known = latest_of(principals, row);

            if (!known || member_int(row, "changed-ms") > member_int(known, "changed-ms"))
                json_object_set(principals, text_lower(&scratch, member_text(row, "principal")),
                                row);
        }
    }
}

void grantees_store(struct txn *txn, json_t *grantees, struct arena *arena,
                    struct strings *warnings)
{
    json_auto_t *principals = json_object();
    const char *key;
    json_t *rows;
    size_t i;
    json_t *row;

    find_latest(grantees, principals);
    json_object_foreach (principals, key, row)
        line_apply(txn, line_kind_named("principal"), row);
    json_object_foreach (grantees, key, rows) {
        json_array_foreach (rows, i, row) {
            const json_t *latest = latest_of(principals, row);

            if (member_equal(row, latest, "principal") && member_equal(row, latest, "issuer") &&
                member_equal(row, latest, "definition"))
                line_apply(txn, line_kind_named("grant"), row);
            else
                strings_add(
                    arena, warnings,
                    arena_printf(
                        arena,
                        "principal %s does not get its %s grant on %s back, because the journal of "
                        "warehouse %s has other credentials for it; rotate its secret, and grant "
                        "it again",
                        member_text(row, "principal"), member_text(row, "right"),
                        path_show(arena, names_join(arena, key, member_text(row, "names"))),
                        member_text(latest, "warehouse")));
        }
    }
}
