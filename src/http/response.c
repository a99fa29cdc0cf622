/*
 * Gives a reply to libmicrohttpd, which sends one buffer together with the headers, but parts only
 * after them. That costs more than a copy, up to a few megabytes. So such a body is joined, while
 * slow readers do not hold too many, and any other goes in its parts through a corked socket.
 */
#include "response.h"

#include "socket.h"

#define MAX_JOINED_BYTES ((size_t)2 << 20)

static struct MHD_Response *join_parts(const struct rope *body)
{
    struct buf whole = { 0 };

    buf_reserve(&whole, body->len);
    for (size_t i = 0; i < body->count; i++)
        buf_append(&whole, body->parts[i].data, body->parts[i].len);
    return MHD_create_response_from_buffer(whole.len, whole.data, MHD_RESPMEM_MUST_FREE);
}

static struct MHD_Response *lend_parts(const struct rope *body, struct arena *arena)
{
    struct MHD_IoVec *parts = ARENA_NEW(arena, struct MHD_IoVec, body->count);

    for (size_t i = 0; i < body->count; i++)
        parts[i] = (struct MHD_IoVec){ body->parts[i].data, body->parts[i].len };
    return MHD_create_response_from_iovec(parts, (unsigned)body->count, NULL, NULL);
}

enum MHD_Result response_queue(struct exchange *exchange, struct MHD_Connection *connection,
                               struct budget *copies)
{
    const struct http_reply *reply = &exchange->reply;
    struct error ignored;

    exchange_drop_body(exchange); /* the client's next request must not find the budget held */
    exchange->copy.budget = copies;
    exchange->corked = reply->body.len > MAX_JOINED_BYTES ||
                       !lease_grow(&exchange->copy, reply->body.len, &ignored);
    if (exchange->corked)
        socket_cork(socket_of(connection), true);
    struct MHD_Response *response = must_allocate(
        exchange->corked ? lend_parts(&reply->body, &exchange->arena) : join_parts(&reply->body));
    enum MHD_Result result = MHD_YES;

    for (size_t i = 0; result == MHD_YES && i < reply->headers.count; i++)
        result = MHD_add_response_header(response, reply->headers.items[i].name,
                                         reply->headers.items[i].value);
    if (result == MHD_YES)
        result = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}
