/* Clients differ in the names that they read, so most facts are given under several. */
#include "bergd/access/settings.h"

#include <inttypes.h>

#include "bergd/auth/grants.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/location.h"
#include "vend.h"

static json_t *store_settings(const struct s3_config *s3)
{
    const char *endpoint = s3_config_public_endpoint(s3);
    json_t *settings = json_object();

    if (endpoint)
        member_set_text(settings, "s3.endpoint", endpoint);
    if (endpoint && !s3->path_style)
        member_set_text(settings, "s3.force-virtual-addressing", "true");
    member_set_text(settings, "s3.path-style-access", s3->path_style ? "true" : "false");
    member_set_text(settings, "s3.region", s3->region);
    member_set_text(settings, "client.region", s3->region);
    return settings;
}

json_t *access_defaults(const struct warehouse_config *warehouse)
{
    json_t *defaults = warehouse->uses_s3 ? store_settings(&warehouse->s3) : json_object();

    /* PyIceberg and DuckDB ask for keys unless told not to. This makes Java do the same. */
    if (warehouse->s3.vending != VENDING_NONE)
        member_set_text(defaults, "header.X-Iceberg-Access-Delegation", "vended-credentials");
    return defaults;
}

struct delegation access_offered(const struct warehouse_config *warehouse,
                                 const struct principal *principal)
{
    const struct s3_config *s3 = &warehouse->s3;
    const struct s3_keys *pair = vend_fixed_pair(warehouse, principal);
    bool writes = grants_reach(principal, RIGHT_WRITE, warehouse->name);

    return (struct delegation){
        .keys = s3->vending == VENDING_STS || pair == &s3->write_keys || (pair && !writes),
        .signing = s3->remote_signing,
    };
}

/* Relative to the client's own `uri`, so that it holds behind any proxy. */
static const char *table_route(const struct call *call, const struct ident *ident, const char *last)
{
    return arena_printf(call->arena, "v1/%s/namespaces/%s/tables/%s/%s",
                        call->warehouse->config->name, percent_encode(call->arena, ident->ns, ""),
                        percent_encode(call->arena, ident->name, ""), last);
}

static json_t *key_settings(const struct call *call, const struct ident *ident,
                            const struct s3_keys *keys)
{
    json_t *settings = json_keep(call->arena, store_settings(&call->warehouse->config->s3));

    member_set_text(settings, "s3.access-key-id", keys->access_key);
    member_set_text(settings, "s3.secret-access-key", keys->secret_key);
    if (keys->session_token) {
        const char *route = table_route(call, ident, "credentials");

        member_set_text(settings, "s3.session-token", keys->session_token);
        member_set_text(settings, "s3.session-token-expires-at-ms",
                        arena_printf(call->arena, "%" PRId64, keys->expires_ms));
        member_set_text(settings, "client.refresh-credentials-endpoint", route);
        member_set_text(settings, "credentials.uri", route); /* the timer in Java's S3FileIO */
    }
    return settings;
}

static json_t *signing_settings(const struct call *call, const struct ident *ident)
{
    json_t *settings = json_keep(call->arena, store_settings(&call->warehouse->config->s3));
    const char *route = table_route(call, ident, "sign");

    member_set_text(settings, "s3.remote-signing-enabled", "true");
    member_set_text(settings, "s3.signer.endpoint", route); /* Java to 1.11, and PyIceberg */
    member_set_text(settings, "signer.endpoint", route);    /* Java from 1.11 */
    member_set_text(settings, "s3.signer", "S3V4RestSigner");
    member_set_text(settings, "py-io-impl", "pyiceberg.io.fsspec.FsspecFileIO");
    /* s3fs shares one client, and so one signer, among all tables whose settings are equal. */
    member_set_text(settings, "client.session-token",
                    arena_printf(call->arena, "unused: %s at %s", call->caller->name, route));
    return settings;
}

/* The same keys for each of the first `count` grounds, since DuckDB uses them nowhere else. */
static json_t *list_credentials(const struct call *call, const struct grounds *grounds,
                                size_t count, json_t *settings)
{
    json_t *list = json_keep(call->arena, json_array());

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{s:s, s:O}", "prefix",
                                              location_trim(call->arena, grounds->items[i].prefix),
                                              "config", settings));
    return list;
}

bool access_table_settings(const struct call *call, struct keycache *cache,
                           const struct entry_info *table, struct delegation wanted, json_t **ret,
                           struct error *err)
{
    const struct s3_config *s3 = &call->warehouse->config->s3;
    bool vends = wanted.keys && s3->vending != VENDING_NONE;
    bool signs = wanted.signing && s3->remote_signing;
    struct grounds grounds = { 0 };
    struct s3_keys keys = { 0 };

    *ret = NULL;
    if (table->kind == KIND_TABLE && (vends || signs) &&
        !catalog_grounds_of(call, table, &grounds, err))
        return false;
    if (grounds.count == 0)
        return true;
    if (vends && !vend_keys(call, cache, table, &grounds, &keys, err))
        return false;
    if (keys.access_key) {
        json_t *settings = key_settings(call, &table->ident, &keys);

        *ret = json_keep(call->arena,
                         json_pack("{s:O, s:O}", "config", settings, "storage-credentials",
                                   list_credentials(call, &grounds, grounds.count, settings)));
    } else if (signs) {
        *ret = json_keep(call->arena,
                         json_pack("{s:O}", "config", signing_settings(call, &table->ident)));
    }
    return true;
}

bool access_table_credentials(const struct call *call, struct keycache *cache,
                              const struct ident *ident, json_t **ret, struct error *err)
{
    struct entry_info table;
    struct grounds grounds;
    struct s3_keys keys = { 0 };

    if (!catalog_load(call, KIND_TABLE, ident, &table, err)) {
        if (err->code != ERR_NO_TABLE)
            return false;
        table = (struct entry_info){ .kind = KIND_TABLE, .ident = *ident };
    }
    if (!catalog_grounds_of(call, &table, &grounds, err) ||
        (grounds.count > 0 && !vend_keys(call, cache, &table, &grounds, &keys, err)))
        return false;
    /* Java's refresher refuses more than one. */
    *ret = keys.access_key ? list_credentials(call, &grounds, 1, key_settings(call, ident, &keys))
                           : json_keep(call->arena, json_array());
    return true;
}
