#include "events.h"

#include "bergd/base/json.h"

void event_on_entry(struct txn *txn, const char *type, const struct entry *entry,
                    const char *new_location, json_t *detail)
{
    SCOPED_ARENA(scratch);
    const char *detail_text = detail ? json_to_text(&scratch, json_keep(&scratch, detail)) : NULL;

    txn->last_event_id = txn_insert(
        txn,
        "INSERT INTO events (time_ms, warehouse, principal, type, ns, name, entry_id, uuid,"
        " old_location, new_location, detail) VALUES (?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?)",
        ARGS(INT(clock_now_ms()), TEXT(entry->warehouse), TEXT(txn->author->principal), TEXT(type),
             TEXT(entry->ident.ns), TEXT(entry->ident.name), INT(entry->id), TEXT(entry->uuid),
             TEXT(entry->metadata_location), TEXT(new_location), TEXT(detail_text)));
}

void event_on_namespace(struct txn *txn, const char *type, const char *ns, json_t *detail)
{
    struct entry subject = { .warehouse = txn->author->warehouse, .ident.ns = ns };

    event_on_entry(txn, type, &subject, NULL, detail);
}
