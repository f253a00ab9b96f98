/* The ways to answer a request, and what then becomes of its connection. */
#include "support/clock.h"
#include "wire/connection.h"
#include "wire/head.h"

#include <event2/event.h>
#include <stdio.h>

/* Closing a socket with unread input resets it, which can destroy the reply. So the client gets
 * this long to close first. */
#define LINGER (10 * SECOND)

void connection_wake(struct connection *connection)
{
    event_active(connection->wake, EV_READ, 0);
}

static void retire(struct connection *connection)
{
    stream_free(connection->stream);
    connection->stream = NULL;
    connection->state = CONNECTION_CLOSED;
    connection_wake(connection);
}

void connection_forget_ahead(struct connection *connection)
{
    buffer_release(&connection->ahead);
    connection->ahead_used = 0;
    stream_resume(connection->stream);
}

void connection_linger(struct connection *connection)
{
    struct timeval limit = clock_timeval(LINGER);
    if (stream_backlog(connection->stream))
        return;
    if (connection->hung_up)
        retire(connection);
    else
        event_add(connection->wake, &limit);
}

void connection_close(struct connection *connection)
{
    connection->state = CONNECTION_CLOSING;
    parser_release(&connection->parser);
    connection_forget_ahead(connection);
    stream_shut(connection->stream);
    connection_linger(connection);
}

void exchange_reset(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;
    stream_reset(connection->stream);
    connection->stream = NULL;
    retire(connection);
}

struct stream *exchange_take_stream(struct exchange *exchange, struct buffer *early)
{
    struct connection *connection = exchange->connection;
    struct stream *stream = connection->stream;
    buffer_add(early, buffer_text(&connection->ahead) + connection->ahead_used,
               connection->ahead.len - connection->ahead_used);
    connection_forget_ahead(connection);
    connection->stream = NULL;
    retire(connection);
    return stream;
}

void connection_continue(struct connection *connection)
{
    if (!connection->exchange.keep_alive) {
        connection_close(connection);
        return;
    }
    connection->state = CONNECTION_READING;
    if (connection->ahead.len || connection->hung_up)
        connection_wake(connection);
}

void exchange_watch(struct exchange *exchange, const struct exchange_watcher *watcher,
                    void *context)
{
    exchange->watcher = watcher;
    exchange->context = context;
}

bool exchange_is_secure(const struct exchange *exchange)
{
    return exchange->connection->security == SECURITY_USED;
}

const char *exchange_tunnel(const struct exchange *exchange)
{
    return exchange->connection->tunnel;
}

void exchange_grant(struct exchange *exchange)
{
    static const char granted[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    stream_send(exchange->connection->stream, granted, sizeof(granted) - 1);
}

void exchange_look_inside(struct exchange *exchange, const char *host)
{
    exchange->connection->tunnel = xstrdup(host);
    exchange->connection->security = SECURITY_UNDECIDED;
    exchange->keep_alive = true;
    connection_continue(exchange->connection);
}

static enum reply_framing choose_framing(const struct exchange *exchange, int status,
                                         int64_t length)
{
    if (exchange->to_head || !status_allows_body(status))
        return REPLY_NO_BODY;
    if (length >= 0)
        return REPLY_COUNTED;
    return exchange->http_1_0 ? REPLY_UNTIL_CLOSE : REPLY_CHUNKED;
}

static struct buffer *start_head(const struct exchange *exchange, int status)
{
    struct buffer *out = &exchange->connection->server->head;
    buffer_clear(out);
    head_add_status_line(out, status);
    return out;
}

void exchange_begin(struct exchange *exchange, const struct message *head, int64_t length)
{
    exchange->framing = choose_framing(exchange, head->status, length);
    exchange->unsent = exchange->framing == REPLY_COUNTED ? (uint64_t)length : 0;
    if (exchange->framing == REPLY_UNTIL_CLOSE)
        exchange->keep_alive = false;

    struct buffer *out = start_head(exchange, head->status);
    head_add_headers(out, head, NULL);
    if (exchange->framing == REPLY_CHUNKED)
        head_add_header(out, "Transfer-Encoding", "chunked");
    else if (length >= 0 && status_allows_body(head->status))
        head_add_length(out, (uint64_t)length);
    if (!exchange->keep_alive)
        head_add_header(out, "Connection", "close");
    else if (exchange->http_1_0)
        head_add_header(out, "Connection", "keep-alive");
    buffer_add_text(out, "\r\n");
    stream_queue(exchange->connection->stream, out->data, out->len);
}

static void write_chunk(struct stream *stream, const void *data, size_t len)
{
    char size[24];
    /* An empty chunk would end the body. */
    if (!len)
        return;
    stream_queue(stream, size, (size_t)snprintf(size, sizeof(size), "%zx\r\n", len));
    stream_queue(stream, data, len);
    stream_queue(stream, "\r\n", 2);
}

bool exchange_write(struct exchange *exchange, const void *data, size_t len)
{
    struct stream *stream = exchange->connection->stream;
    switch (exchange->framing) {
    case REPLY_NO_BODY:
        return true;
    case REPLY_COUNTED:
        /* Bytes past the promised length would be read as the next reply. */
        len = len < exchange->unsent ? len : (size_t)exchange->unsent;
        exchange->unsent -= len;
        stream_queue(stream, data, len);
        break;
    case REPLY_CHUNKED:
        write_chunk(stream, data, len);
        break;
    case REPLY_UNTIL_CLOSE:
        stream_queue(stream, data, len);
        break;
    }
    exchange->throttled |= stream_full(stream);
    return !exchange->throttled;
}

void exchange_end(struct exchange *exchange)
{
    static const char last_chunk[] = "0\r\n\r\n";
    if (exchange->framing == REPLY_CHUNKED)
        stream_queue(exchange->connection->stream, last_chunk, sizeof(last_chunk) - 1);
    if (exchange->unsent)
        connection_close(exchange->connection);
    else
        connection_continue(exchange->connection);
}

void exchange_reply(struct exchange *exchange, const struct message *reply)
{
    exchange_begin(exchange, reply, (int64_t)reply->body.len);
    exchange_write(exchange, reply->body.data, reply->body.len);
    stream_flush(exchange->connection->stream);
    exchange_end(exchange);
}

void exchange_truncate(struct exchange *exchange, const struct message *reply)
{
    size_t len = reply->body.len;
    if (choose_framing(exchange, reply->status, 0) == REPLY_NO_BODY) {
        /* Only the head can be cut. curl and Python take an orderly close for the end of a head,
         * so it takes a reset for them to notice. */
        const struct buffer *out = start_head(exchange, reply->status);
        stream_send(exchange->connection->stream, out->data, out->len);
        exchange_reset(exchange);
        return;
    }
    exchange_begin(exchange, reply, len ? (int64_t)len : 1);
    exchange_write(exchange, reply->body.data, len / 2);
    exchange_close(exchange);
}

void exchange_close(struct exchange *exchange)
{
    if (exchange->framing == REPLY_UNTIL_CLOSE)
        exchange_reset(exchange);
    else
        connection_close(exchange->connection);
}
