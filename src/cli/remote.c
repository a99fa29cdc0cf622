/* Signs in to a catalog and sends it requests, for the commands. */
#include "remote.h"

#include <assert.h>

#include "bergd/access/clients.h"
#include "bergd/auth/grants.h"
#include "bergd/base/fields.h"
#include "bergd/base/json.h"
#include "bergd/base/names.h"
#include "bergd/base/url.h"
#include "bergd/http/certificate.h"
#include "bergd/net/client.h"
#include "bergd/storage/aws_signer.h"
#include "bergd/storage/storage.h"

#define TIMEOUT_MS (10 * MINUTE_MS)
#define MAX_REPLY_BYTES ((size_t)4 << 30)
#define MAX_FOREIGN_BYTES ((size_t)256 << 20)
#define FIRST_PAUSE_MS 250
#define THROTTLED_MS (10 * SECOND_MS)

struct remote {
    struct arena *arena;
    struct net_client *client;
    const char *uri;
    const char *pinned_key;
    bool direct;
    const char *client_id; /* NULL if the token is fixed, or there is none */
    const char *client_secret;
    const char *token;
    const struct foreign_catalog *foreign; /* NULL if it is bergd */
    struct aws_signer *signer;             /* NULL unless it wants SigV4 */
    long last_status;
    bool is_down;
};

static const char *variable_of(const struct remote *remote)
{
    return remote->foreign ? remote->foreign->variable : "BERGD_CREDENTIAL";
}

bool remote_read_uri(struct arena *arena, const char *text, const char **ret, struct error *err)
{
    return clients_read_uri(arena, text, ret, err) ||
           error_set(err, ERR_INVALID, "--%s", err->message);
}

static bool read_credential(struct remote *remote, struct error *err)
{
    char *credential = arena_strdup(remote->arena, getenv(variable_of(remote)));

    if (!credential || !*credential)
        return true;
    if (text_has_control(credential))
        return error_set(err, ERR_INVALID, "$%s holds a control character", variable_of(remote));
    if (strchr(credential, ':')) {
        remote->client_id = strsep(&credential, ":");
        remote->client_secret = credential;
    } else {
        remote->token = credential;
    }
    return true;
}

static bool choose_admin(struct remote *remote, const struct config *config, const char *path,
                         struct error *err)
{
    for (size_t i = 0; i < config->principal_count; i++) {
        const struct principal *who = &config->principals[i];

        if (grants_cover(who, RIGHT_ADMIN, path) &&
            (who->token || who->client_id || text_equal(who->name, ANONYMOUS_PRINCIPAL))) {
            remote->token = who->token;
            remote->client_id = who->token ? NULL : who->client_id;
            remote->client_secret = who->client_secret;
            return true;
        }
    }
    return error_set(err, ERR_INVALID,
                     "the file has no principal with a secret and admin = %s; add one, or use "
                     "--uri and $BERGD_CREDENTIAL",
                     *path ? path_spell(remote->arena, path) : "*");
}

/* The certificate is for a public name, so on this machine the daemon is known by its key. */
static bool locate(struct remote *remote, const struct server_config *server, struct error *err)
{
    struct address address = server->listen;
    struct certificate *certificate;

    if (text_equal(address.host, "0.0.0.0"))
        address.host = "127.0.0.1";
    if (text_equal(address.host, "::"))
        address.host = "::1";
    remote->uri = server_url(remote->arena, server, &address);
    remote->direct = true;
    if (!server->tls_cert)
        return true;
    if (!certificate_load(remote->arena, server->tls_cert, server->tls_key, &certificate, err))
        return false;
    remote->pinned_key = certificate_pin(certificate, remote->arena);
    return true;
}

bool remote_open(const struct invocation *invocation, const char *path, struct remote **ret,
                 struct error *err)
{
    struct arena *arena = invocation->arena;
    struct remote *remote = ARENA_NEW(arena, struct remote, 1);
    const char *uri = pairs_get(&invocation->flags, "uri");
    const char *ca_file = pairs_get(&invocation->flags, "ca-file");
    const struct config *config;

    *remote = (struct remote){ .arena = arena, .client = net_client_new(arena, ca_file) };
    *ret = remote;
    if (uri)
        return remote_read_uri(arena, uri, &remote->uri, err) && read_credential(remote, err);
    if (ca_file)
        return error_set(err, ERR_INVALID, "--ca-file goes with --uri");
    return config_load(arena, invocation->config_path, store_kinds, &config, err) &&
           choose_admin(remote, config, path, err) && locate(remote, &config->server, err);
}

static bool choose_sign_in(struct remote *remote, struct error *err)
{
    const struct foreign_catalog *catalog = remote->foreign;
    struct aws_scope scope = { 0 };
    struct url url;

    if (url_parse(remote->arena, remote->uri, &url))
        scope = aws_scope_of_catalog(remote->arena, url.host);
    if (catalog->signing_name)
        scope.service = catalog->signing_name;
    if (catalog->region)
        scope.region = catalog->region;
    if (!scope.service && !scope.region)
        return read_credential(remote, err);
    if (!scope.service || !scope.region)
        return error_set(err, ERR_INVALID,
                         "--from-sigv4 and --from-region go together, unless the host is Amazon's");
    if (catalog->token_uri || catalog->scope)
        return error_set(err, ERR_INVALID,
                         "--from-token-uri and --from-scope have no use with SigV4");
    return aws_signer_open(remote->arena, scope, &remote->signer, err);
}

bool remote_open_foreign(struct arena *arena, const struct foreign_catalog *catalog,
                         struct remote **ret, struct error *err)
{
    struct foreign_catalog *copy = ARENA_NEW(arena, struct foreign_catalog, 1);
    struct remote *remote = *ret = ARENA_NEW(arena, struct remote, 1);

    *copy = *catalog;
    *remote = (struct remote){ .arena = arena,
                               .client = net_client_new(arena, catalog->ca_file),
                               .foreign = copy };
    if (catalog->token_uri && !url_parse(arena, catalog->token_uri, &(struct url){ 0 }))
        return error_set(err, ERR_INVALID,
                         "--from-token-uri must be an address, with no user name");
    return (clients_read_uri(arena, catalog->uri, &remote->uri, err) ||
            error_prefix(err, "--from")) &&
           choose_sign_in(remote, err);
}

bool remote_is_down(const struct remote *remote)
{
    return remote->is_down;
}

long remote_last_status(const struct remote *remote)
{
    return remote->last_status;
}

bool remote_is_signed(const struct remote *remote)
{
    return remote->signer != NULL;
}

struct message {
    const char *url;
    const char *body; /* NULL for a GET */
    const char *content_type;
    long status;
};

static enum error_code code_of(long status)
{
    switch (status) {
    case 404:
        return ERR_NO_FILE;
    case 405:
    case 406:
    case 501:
        return ERR_NO_METHOD;
    case 409:
        return ERR_EXISTS;
    default:
        return status >= 500 ? ERR_UNAVAILABLE : ERR_INVALID;
    }
}

/* Another catalog may quote the credentials that it refuses. */
static bool quotes_a_secret(const struct remote *remote, const struct pairs *headers,
                            const char *message)
{
    const char *const secrets[] = { remote->token, remote->client_secret,
                                    pairs_get(headers, AWS_TOKEN_HEADER) };

    for (size_t i = 0; remote->foreign && i < ARRAY_LEN(secrets); i++) {
        if (secrets[i] && *secrets[i] && strstr(message, secrets[i]))
            return true;
    }
    return false;
}

/* Amazon's gateway has a shape of its own, and goes on to quote the request with its token. */
static const char *amazons_message(struct arena *arena, const json_t *body)
{
    const char *text = member_text(body, member_exists(body, "message") ? "message" : "Message");

    return text ? arena_strndup(arena, text, strcspn(text, "\n")) : NULL;
}

static bool describe_refusal(const struct remote *remote, const struct pairs *headers,
                             const struct buf *reply, struct error *err)
{
    SCOPED_ARENA(scratch);
    long status = remote->last_status;
    json_auto_t *body = json_loadb(buf_slice(reply).data, reply->len, 0, NULL);
    const char *message = member_text(json_object_get(body, "error"), "message");

    if (!message)
        message = member_text(body, "error_description");
    if (!message && remote->signer)
        message = amazons_message(&scratch, body);
    if (!message && !remote->foreign)
        return error_set(err, ERR_UNAVAILABLE, "%s answered %ld, and not as bergd does",
                         remote->uri, status);
    if (!message || quotes_a_secret(remote, headers, message))
        error_set(err, code_of(status), "%s answered %ld", remote->uri, status);
    else
        error_set(err, code_of(status), "%s", message);
    if (remote->signer)
        return (status == 401 || status == 403) &&
               error_prefix(err, "the source refuses the AWS keys");
    if (status == 401 && remote->direct)
        return error_set(err, err->code, "%s; does the daemon run with this file?", err->message);
    return status == 401 && error_set(err, err->code, "%s; set $%s to ID:SECRET or a token",
                                      err->message, variable_of(remote));
}

static bool exchange(struct remote *remote, struct message *message, struct buf *reply,
                     struct error *err)
{
    SCOPED_ARENA(scratch);
    struct slice body = slice_of(message->body ? message->body : "");
    struct net_request request = {
        .method = message->body ? "POST" : "GET",
        .url = message->url,
        .body = message->body ? ROPE_OF(body) : NULL,
        .max_reply_bytes = remote->foreign ? MAX_FOREIGN_BYTES : MAX_REPLY_BYTES,
        .deadline = deadline_in(remote->foreign ? 2 * MINUTE_MS : TIMEOUT_MS),
        .direct = remote->direct,
        .patient = true,
        .pinned_key = remote->pinned_key,
    };

    remote->last_status = 0;
    if (remote->signer && !aws_signer_sign_get(remote->signer, &scratch, message->url,
                                               request.deadline, &request.headers, err))
        return false;
    if (message->body)
        pairs_add(&scratch, &request.headers, "Content-Type", message->content_type);
    if (remote->token)
        pairs_add(&scratch, &request.headers, "Authorization",
                  arena_printf(&scratch, "Bearer %s", remote->token));
    remote->is_down = !net_send(remote->client, &request, &message->status, reply, err);
    if (remote->is_down && remote->foreign)
        return error_prefix(err, "cannot reach %s", remote->uri);
    if (remote->is_down)
        return error_prefix(err, "cannot reach bergd at %s, and this command needs it running",
                            remote->uri);
    remote->last_status = message->status;
    return message->status == 200 || describe_refusal(remote, &request.headers, reply, err);
}

/* Another catalog may throttle a run of loads, as Amazon's do. It gets only GETs from here. */
static bool exchange_patiently(struct remote *remote, struct message *message, struct buf *reply,
                               struct error *err)
{
    struct deadline deadline = deadline_in(THROTTLED_MS);

    for (int64_t pause_ms = FIRST_PAUSE_MS; !exchange(remote, message, reply, err); pause_ms *= 2) {
        if (!remote->foreign || remote->last_status != 429 || !deadline_pause(deadline, pause_ms))
            return false;
    }
    return true;
}

static bool parse_reply(const struct remote *remote, const struct buf *reply, json_t **ret,
                        struct error *err)
{
    *ret = json_loadb(buf_slice(reply).data, reply->len, 0, NULL);
    return json_is_object(*ret) ||
           error_set(err, ERR_CORRUPT, "%s does not answer as %s does", remote->uri,
                     remote->foreign ? "a REST catalog" : "bergd");
}

static bool sign_in(struct remote *remote, struct error *err)
{
    struct arena *arena = remote->arena;
    const struct foreign_catalog *foreign = remote->foreign;
    struct message message = {
        .url = foreign && foreign->token_uri
                   ? foreign->token_uri
                   : arena_printf(arena, "%s/v1/oauth/tokens", remote->uri),
        .body = arena_printf(
            arena, "grant_type=client_credentials&client_id=%s&client_secret=%s&scope=%s",
            percent_encode(arena, remote->client_id, ""),
            percent_encode(arena, remote->client_secret, ""),
            percent_encode(arena, foreign && foreign->scope ? foreign->scope : "catalog", "")),
        .content_type = "application/x-www-form-urlencoded",
    };
    json_auto_t *grant = NULL;
    SCOPED_BUF(reply);

    remote->token = NULL;
    if (!exchange(remote, &message, &reply, err) || !parse_reply(remote, &reply, &grant, err))
        return false;
    remote->token = arena_strdup(arena, member_text(grant, "access_token"));
    return (remote->token && !text_has_control(remote->token)) ||
           error_set(err, ERR_CORRUPT, "%s gave no token", remote->uri);
}

bool remote_fetch(struct remote *remote, const char *route, const json_t *body, struct buf *reply,
                  struct error *err)
{
    SCOPED_ARENA(scratch);
    struct message message = { arena_printf(&scratch, "%s%s%s", remote->uri,
                                            *route == '/' ? "" : "/bergd/v1/", route),
                               body ? json_to_text(&scratch, body) : NULL, "application/json", 0 };

    assert(!body || !remote->signer);
    if (remote->token || !remote->client_id) {
        if (exchange_patiently(remote, &message, reply, err))
            return true;
        /* A long job can outlast a token. */
        if (message.status != 401 || !remote->client_id)
            return false;
    }
    return sign_in(remote, err) && exchange_patiently(remote, &message, reply, err);
}

bool remote_call(struct remote *remote, const char *route, const json_t *body, json_t **ret,
                 struct error *err)
{
    SCOPED_BUF(reply);

    return remote_fetch(remote, route, body, &reply, err) && parse_reply(remote, &reply, ret, err);
}

bool target_parse(struct arena *arena, const char *text, struct target *ret, struct error *err)
{
    *ret = (struct target){ NULL, "", "" };
    if (!text)
        return true;
    if (!path_parse(arena, text, &ret->path, err))
        return false;
    const char *separator = strchrnul(ret->path, NAME_SEPARATOR);

    ret->warehouse = arena_strndup(arena, ret->path, (size_t)(separator - ret->path));
    ret->names = *separator ? separator + 1 : "";
    return true;
}

bool remote_warehouses(struct remote *remote, const struct target *target, struct strings *ret,
                       struct error *err)
{
    json_auto_t *reply = NULL;
    size_t i;
    const json_t *item;

    *ret = (struct strings){ 0 };
    if (target->warehouse) {
        strings_add(remote->arena, ret, target->warehouse);
        return true;
    }
    if (!remote_call(remote, "warehouses", NULL, &reply, err))
        return false;
    json_array_foreach (json_object_get(reply, "warehouses"), i, item) {
        if (member_text(item, "name"))
            strings_add(remote->arena, ret, arena_strdup(remote->arena, member_text(item, "name")));
    }
    return ret->count > 0 || error_set(err, ERR_FORBIDDEN, "you have a grant in no warehouse");
}

char *warehouse_route(struct arena *arena, const char *warehouse, const char *rest)
{
    return arena_printf(arena, "%s/%s", percent_encode(arena, warehouse, ""), rest);
}

bool remote_gather(struct remote *remote, const struct target *target, const char *list,
                   json_t **ret, struct error *err)
{
    struct strings warehouses;

    *ret = json_keep(remote->arena, json_array());
    if (!remote_warehouses(remote, target, &warehouses, err))
        return false;
    for (size_t i = 0; i < warehouses.count; i++) {
        json_auto_t *reply = NULL;
        size_t j;
        json_t *item;

        if (!remote_call(remote, warehouse_route(remote->arena, warehouses.items[i], list), NULL,
                         &reply, err))
            return false;
        json_array_foreach (json_object_get(reply, list), j, item) {
            member_set_text(item, "warehouse", warehouses.items[i]);
            json_array_append(*ret, item);
        }
    }
    return true;
}
