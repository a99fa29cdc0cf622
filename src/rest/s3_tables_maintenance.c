/* The S3 Tables API's maintenance. A table's settings are its properties, and a bucket's its
 * overrides. */
#include <inttypes.h>

#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/catalog/entries.h"
#include "bergd/catalog/properties.h"
#include "bergd/catalog/warehouses.h"
#include "bergd/maintain/status.h"
#include "reply.h"
#include "s3_tables.h"

#define COMPACTION "icebergCompaction"
#define EXPIRY "icebergSnapshotManagement"
#define ORPHANS "icebergUnreferencedFileRemoval"

#define MIB (INT64_C(1) << 20)
#define MAX_DAYS 3650

/* A number of Amazon's, and the table property that it is. */
struct number_setting {
    const char *member;
    const char *property;
    int64_t unit;
};

static const struct number_setting file_size = { "targetFileSizeMB", "write.target-file-size-bytes",
                                                 MIB };
static const struct number_setting min_snapshots = { "minSnapshotsToKeep",
                                                     "history.expire.min-snapshots-to-keep", 1 };
static const struct number_setting max_age = { "maxSnapshotAgeHours",
                                               "history.expire.max-snapshot-age-ms", HOUR_MS };

static int64_t in_units(int64_t value, int64_t unit)
{
    return value / unit + (value % unit > 0);
}

/* Takes over `settings`. */
static json_t *describe(const char *type, bool is_on, json_t *settings)
{
    return json_pack("{s:s, s:{s:o}}", "status", is_on ? "enabled" : "disabled", "settings", type,
                     settings);
}

/* Sets the type's settings, or NULL. */
static bool read_value(const struct request *request, const char *type, bool *ret_on, json_t **ret,
                       struct error *err)
{
    json_t *value = json_object_get(request->body, "value");

    if (!fields_check(request->body, FIELDS(REQUIRED("value", OBJECT)), err) ||
        !fields_check(value, FIELDS(OPTIONAL("status", STRING), OPTIONAL("settings", OBJECT)),
                      err) ||
        (member_exists(value, "status") &&
         !member_normalize_word(value, "status", WORDS("enabled", "disabled"), err)))
        return false;
    const json_t *settings = json_object_get(value, "settings");

    *ret_on = !text_equal(member_text(value, "status"), "disabled");
    *ret = json_object_get(settings, type);
    if (json_object_size(settings) > json_is_object(*ret))
        return error_set(err, ERR_INVALID, "settings must have only the object %s", type);
    return !*ret_on || request->call.warehouse->config->maintenance ||
           error_set(err, ERR_INVALID,
                     "Maintenance is off in this warehouse; set maintenance = on in its section of "
                     "the INI file");
}

/* Sets 0 if it is absent. */
static bool read_number(const json_t *settings, const char *member, int64_t max, int64_t *ret,
                        struct error *err)
{
    *ret = member_int(settings, member);
    return !member_exists(settings, member) || (*ret >= 1 && *ret <= max) ||
           error_set(err, ERR_INVALID, "%s must be from 1 to %" PRId64, member, max);
}

bool s3_get_bucket_maintenance(struct request *request, struct http_reply *reply, struct error *err)
{
    const struct warehouse_config *config = request->call.warehouse->config;
    struct arena *arena = request->call.arena;
    json_t *days = json_pack("{s:I, s:I}", "unreferencedDays",
                             (json_int_t)in_units(config->orphan_age_ms, DAY_MS), "nonCurrentDays",
                             (json_int_t)in_units(config->purge_delay_ms, DAY_MS));

    (void)err;
    return reply_json(arena, reply,
                      json_pack("{s:s, s:{s:o}}", "tableBucketARN",
                                s3_tables_bucket_arn(arena, config->name), "configuration", ORPHANS,
                                describe(ORPHANS, config->maintenance && !config->keeps_orphans,
                                         days)));
}

bool s3_put_orphan_removal(struct request *request, struct http_reply *reply, struct error *err)
{
    json_t *settings = NULL;
    bool is_on = false;
    int64_t orphan_days;
    int64_t purge_days;

    (void)reply;
    return read_value(request, ORPHANS, &is_on, &settings, err) &&
           read_number(settings, "unreferencedDays", MAX_DAYS, &orphan_days, err) &&
           read_number(settings, "nonCurrentDays", MAX_DAYS, &purge_days, err) &&
           warehouse_override(&request->call,
                              &(struct warehouse_overrides){ purge_days * DAY_MS,
                                                             orphan_days * DAY_MS, !is_on },
                              err);
}

static bool is_scheduled(const struct call *call, const struct metadata *table, const char *step)
{
    return call->warehouse->config->maintenance && !own_property_is_off(table, SWITCH_PROPERTY) &&
           !own_property_is_off(table, arena_printf(call->arena, SWITCH_PROPERTY ".%s", step));
}

static json_t *number_of(const struct metadata *table, const struct number_setting *setting,
                         int64_t fallback)
{
    metadata_number(table, setting->property, 0, &fallback, &(struct error){ 0 });
    return json_pack("{s:I}", setting->member, (json_int_t)in_units(fallback, setting->unit));
}

bool s3_get_table_maintenance(struct request *request, struct http_reply *reply, struct error *err)
{
    const struct call *call = &request->call;
    const struct warehouse_config *config = call->warehouse->config;
    struct entry_info info;

    if (!catalog_load(call, KIND_TABLE, &request->ident, &info, err))
        return false;
    json_t *compaction = number_of(info.metadata, &file_size, DEFAULT_FILE_BYTES);
    json_t *expiry = number_of(info.metadata, &min_snapshots, config->min_snapshots);

    member_set_text(compaction, "strategy", "auto");
    json_object_update_new(expiry, number_of(info.metadata, &max_age, config->max_snapshot_age_ms));
    return reply_json(
        call->arena, reply,
        json_pack("{s:s, s:{s:o, s:o}}", "tableARN", s3_tables_table_arn(call, info.id),
                  "configuration", COMPACTION,
                  describe(COMPACTION, is_scheduled(call, info.metadata, "compact"), compaction),
                  EXPIRY, describe(EXPIRY, is_scheduled(call, info.metadata, "expire"), expiry)));
}

static bool check_strategy(const struct metadata *table, const char *strategy, struct error *err)
{
    bool is_sorted = json_array_size(json_object_get(metadata_sort_order(table), "fields")) > 0;

    return !strategy || text_equal(strategy, "auto") ||
           text_equal(strategy, is_sorted ? "sort" : "binpack") ||
           error_set(err, ERR_INVALID,
                     "No strategy but auto is supported by bergd, which sorts a table if it has a "
                     "sort order");
}

/* A number that is left out stays as it is, so that a change of status shortens no retention. */
static bool put_settings(struct request *request, const char *type, const char *step,
                         const struct number_setting *const *numbers, struct error *err)
{
    const struct call *call = &request->call;
    json_t *properties = json_object();
    json_auto_t *commit = json_pack("{s:[{s:s, s:o}]}", "updates", "action", "set-properties",
                                    "updates", properties);
    json_t *settings = NULL;
    bool is_on = false;
    struct entry_info info;

    if (!read_value(request, type, &is_on, &settings, err) ||
        !catalog_load(call, KIND_TABLE, &request->ident, &info, err) ||
        !check_strategy(info.metadata, member_text(settings, "strategy"), err))
        return false;
    if (is_on && own_property_is_off(info.metadata, SWITCH_PROPERTY))
        return error_set(err, ERR_INVALID,
                         "The table has " SWITCH_PROPERTY "=off; remove that property first");
    member_set_text(properties, arena_printf(call->arena, SWITCH_PROPERTY ".%s", step),
                    is_on ? "on" : "off");
    for (; *numbers; numbers++) {
        int64_t number;

        if (!read_number(settings, (*numbers)->member, INT32_MAX, &number, err))
            return false;
        if (number > 0)
            member_set_text(properties, (*numbers)->property,
                            arena_printf(call->arena, "%" PRId64, number * (*numbers)->unit));
    }
    return catalog_commit(call, KIND_TABLE, &request->ident, commit, &info, err);
}

bool s3_put_compaction(struct request *request, struct http_reply *reply, struct error *err)
{
    (void)reply;
    return put_settings(request, COMPACTION, "compact",
                        (const struct number_setting *[]){ &file_size, NULL }, err);
}

bool s3_put_expiry(struct request *request, struct http_reply *reply, struct error *err)
{
    (void)reply;
    return put_settings(request, EXPIRY, "expire",
                        (const struct number_setting *[]){ &min_snapshots, &max_age, NULL }, err);
}

static json_t *describe_job(const json_t *state, const char *step, bool is_on)
{
    const json_t *own = json_object_get(state, step);
    const char *failure =
        member_text(own, member_exists(own, "undone") && !member_exists(own, "error") ? "note"
                                                                                      : "error");

    if (!failure)
        failure = member_text(json_object_get(state, "table"), "error");
    return json_pack("{s:s, s:s*}", "status",
                     !is_on    ? "Disabled"
                     : failure ? "Failed"
                     : own     ? "Successful"
                               : "Not_Yet_Run",
                     "failureMessage", is_on ? failure : NULL);
}

bool s3_get_maintenance_status(struct request *request, struct http_reply *reply, struct error *err)
{
    const struct call *call = &request->call;
    struct entry_info info;
    struct entry entry;
    struct entry_times times;
    const json_t *state;

    if (!catalog_load(call, KIND_TABLE, &request->ident, &info, err) ||
        !catalog_find_row(call, KIND_TABLE, &request->ident, &entry, &times, err) ||
        !maintain_find_state(call, entry.id, &state, err))
        return false;
    const struct metadata *table = info.metadata;
    bool may_delete = !entry.unmanaged && metadata_allows_gc(table);

    return reply_json(
        call->arena, reply,
        json_pack("{s:s, s:{s:o, s:o, s:o}}", "tableARN", s3_tables_table_arn(call, entry.id),
                  "status", COMPACTION,
                  describe_job(state, "compact",
                               !entry.unmanaged && is_scheduled(call, table, "compact")),
                  EXPIRY,
                  describe_job(state, "expire", may_delete && is_scheduled(call, table, "expire")),
                  ORPHANS,
                  describe_job(state, "orphans",
                               may_delete && !call->warehouse->config->keeps_orphans &&
                                   is_scheduled(call, table, "orphans"))));
}
