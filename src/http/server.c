/* libmicrohttpd with a thread per connection, a count of connections, and a drain of our own. */
#include <sys/resource.h>
#include <sys/socket.h>

#include "bergd/base/file.h"
#include "bergd/base/lock.h"
#include "exchange.h"
#include "socket.h"
#include "tls.h"

/* Connections past the limit are accepted only to be told so. Past these, they are just closed. */
#define SURPLUS_CONNECTIONS 256
#define SURPLUS_IDLE_SECONDS 2U
#define IDLE_SECONDS 120U
#define UNSCREENED_BYTES 65536
#define STACK_BYTES ((size_t)2 << 20)

struct http_server {
    struct http_options options;
    struct MHD_Daemon *daemon;
    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t drained;
    struct exchange_limits limits;
    struct certificate *certificate;
    size_t connections;
    size_t under_way;
    bool draining;
};

/* What is kept for each connection. */
struct peer {
    bool counted; /* else it is surplus */
    struct certificate *certificate;
};

static void set_idle_timeout(struct MHD_Connection *connection, unsigned seconds)
{
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, seconds);
}

static struct peer *peer_open(struct http_server *server, struct MHD_Connection *connection)
{
    struct peer *peer = xmalloc(sizeof(*peer));
    SCOPED_LOCK(&server->mutex);

    peer->counted = server->connections < server->options.max_connections;
    peer->certificate = certificate_ref(server->certificate);
    server->connections += peer->counted;
    if (!peer->counted)
        set_idle_timeout(connection, SURPLUS_IDLE_SECONDS);
    if (peer->certificate)
        tls_attach(connection, peer->certificate);
    return peer;
}

static void peer_close(struct http_server *server, struct MHD_Connection *connection,
                       struct peer *peer)
{
    if (peer->certificate)
        tls_detach(connection);
    certificate_unref(peer->certificate);

    SCOPED_LOCK(&server->mutex);
    server->connections -= peer->counted;
    free(peer);
}

/* Called before the connection's thread starts, and after it has ended. */
static void on_connection(void *server, struct MHD_Connection *connection, void **peer,
                          enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *peer = peer_open(server, connection);
    else
        peer_close(server, connection, TAKE(*peer));
}

/* The only callback that sees the target before libmicrohttpd decodes it. */
static void *on_request_line(void *context, const char *target, struct MHD_Connection *connection)
{
    struct http_server *server = context;
    SCOPED_LOCK(&server->mutex);

    (void)connection;
    return exchange_new(target ? target : "", &server->limits, server->options.budget);
}

static void admit(struct http_server *server, struct exchange *exchange,
                  struct MHD_Connection *connection)
{
    const struct peer *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    SCOPED_LOCK(&server->mutex);

    if (server->draining) {
        error_set(&exchange->refusal, ERR_UNAVAILABLE, "bergd is shutting down");
    } else if (!peer->counted) {
        error_set(&exchange->refusal, ERR_UNAVAILABLE,
                  "bergd already has max_connections, %zu, open", server->options.max_connections);
    } else {
        exchange->admitted = true;
        server->under_way++;
    }
}

/* A stranger's upload must not use up the memory that everyone's requests share. */
static bool receive(const struct http_server *server, struct exchange *exchange, struct slice piece)
{
    size_t before = exchange->body.len;
    struct error refusal;

    if (exchange->refusal.code == ERR_NONE && before <= UNSCREENED_BYTES &&
        before + piece.len > UNSCREENED_BYTES &&
        !server->options.screen(server->options.context, &exchange->request, &refusal))
        exchange->refusal = refusal;
    return exchange_receive(exchange, piece);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *decoded_path, const char *method, const char *version,
                                  const char *upload, size_t *upload_len, void **request_context)
{
    struct http_server *server = context;
    struct exchange *exchange = *request_context;

    (void)decoded_path;
    (void)version;
    if (!exchange->begun) {
        exchange_begin(exchange, connection, method);
        admit(server, exchange, connection);
        if (exchange->expects_body)
            set_idle_timeout(connection,
                             (unsigned)(exchange->limits.upload_timeout_ms / SECOND_MS + 1));
        /* A reply to the first call closes the connection, which only a refusal should. */
        if (exchange->refusal.code == ERR_NONE)
            return MHD_YES;
        exchange->body_unread = true;
    } else if (*upload_len > 0) {
        struct slice piece = { upload, *upload_len };

        *upload_len = 0;
        return receive(server, exchange, piece) ? MHD_YES : MHD_NO;
    }
    if (exchange->expects_body)
        set_idle_timeout(connection, IDLE_SECONDS);
    exchange_finish_request(exchange);
    server->options.handle(server->options.context, &exchange->request, &exchange->reply);
    return exchange_send(exchange, connection);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **request_context,
                         enum MHD_RequestTerminationCode outcome)
{
    struct http_server *server = context;
    struct exchange *exchange = TAKE(*request_context);

    if (!exchange)
        return;
    bool admitted = exchange->admitted;

    if (exchange->body_unread && outcome == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        socket_linger(
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    exchange_free(exchange);

    SCOPED_LOCK(&server->mutex);
    if (admitted && --server->under_way == 0)
        pthread_cond_signal(&server->drained);
}

static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void server_free(struct http_server *server)
{
    certificate_unref(server->certificate);
    free(server);
}

bool http_start(const struct http_options *options, struct http_server **ret, struct error *err)
{
    struct http_server *server = xzalloc(sizeof(*server));
    int fd;

    *server = (struct http_server){
        .options = *options,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .drained = PTHREAD_COND_INITIALIZER,
        .limits = { options->max_header_bytes, options->max_body_bytes,
                    options->upload_timeout_ms },
        .certificate = certificate_ref(options->certificate),
    };
    raise_descriptor_limit();
    if (!socket_listen(options->host, options->port, &fd, &server->options.port, err)) {
        server_free(server);
        return false;
    }
    /* With room to spare, headers past the limit get our error and not the library's HTML. */
    size_t connection_bytes = 2 * options->max_header_bytes + 16384;
    static const struct MHD_OptionItem no_options[] = { { MHD_OPTION_END, 0, NULL } };

    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
            (options->certificate ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(options->max_connections + SURPLUS_CONNECTIONS),
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, connection_bytes,
        MHD_OPTION_THREAD_STACK_SIZE, STACK_BYTES,
        MHD_OPTION_ARRAY, options->certificate ? tls_options : no_options,
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon) {
        error_errno(err, ERR_UNAVAILABLE, "cannot start the HTTP server");
        server_free(server);
        return false;
    }
    *ret = server;
    return true;
}

int http_port(const struct http_server *server)
{
    return server->options.port;
}

void http_set_limits(struct http_server *server, size_t max_body_bytes, int64_t upload_timeout_ms)
{
    SCOPED_LOCK(&server->mutex);

    server->limits.max_body_bytes = max_body_bytes;
    server->limits.upload_timeout_ms = upload_timeout_ms;
}

void http_set_certificate(struct http_server *server, struct certificate *certificate)
{
    SCOPED_LOCK(&server->mutex);
    struct certificate *previous = server->certificate;

    server->certificate = certificate_ref(certificate);
    certificate_unref(previous);
}

static void drain(struct http_server *server, struct deadline deadline)
{
    SCOPED_LOCK(&server->mutex);

    server->draining = true;
    while (server->under_way > 0 && deadline_wait(deadline, &server->drained, &server->mutex))
        continue;
}

void http_stop(struct http_server *server, struct deadline deadline)
{
    SCOPED_FD listener = MHD_quiesce_daemon(server->daemon);

    /* Newcomers are refused at once, not left in the backlog. Closing must wait for the threads. */
    shutdown(listener, SHUT_RDWR);
    drain(server, deadline);
    MHD_stop_daemon(server->daemon);
    server_free(server);
}
