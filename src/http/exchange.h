/* One request and its reply, from the request line until the last byte is sent. */
#pragma once

#include <microhttpd.h>

#include "bergd/http/server.h"

struct exchange_limits {
    size_t max_header_bytes;
    size_t max_body_bytes;
    int64_t upload_timeout_ms;
};

struct exchange {
    struct arena arena;
    struct lease lease;
    struct exchange_limits limits;
    struct deadline arrival_deadline;
    struct http_request request;
    struct http_reply reply;
    struct buf body;
    struct error refusal;
    bool begun;    /* its headers have been read */
    bool admitted; /* it counts as under way */
    bool expects_body;
    bool body_unread; /* it was answered before its body */
};

/* `target` is the second word of the request line, untouched. */
struct exchange *exchange_new(const char *target, const struct exchange_limits *limits,
                              struct budget *budget);
void exchange_free(struct exchange *exchange);

/* Takes in the headers. A request that breaks a limit or is framed two ways gets a refusal. */
void exchange_begin(struct exchange *exchange, struct MHD_Connection *connection,
                    const char *method);

/* Takes in a piece of the body. False if the upload has taken too long, and must be cut off. */
bool exchange_receive(struct exchange *exchange, struct slice piece);

/* Completes `request` for the handler. */
void exchange_finish_request(struct exchange *exchange);

/* Queues `reply` without copying its body. */
enum MHD_Result exchange_send(struct exchange *exchange, struct MHD_Connection *connection);
