#include "wire/connection.h"

#include "support/text.h"
#include "wire/tls.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum {
    AHEAD_CAP = 1 << 20,
    /* Enough for the largest request; it stops a drain from following an endless sender. */
    DRAIN_READS_CAP = 1 << 14,
};

static void keep_ahead(struct connection *connection, struct bytes input)
{
    buffer_drop(&connection->ahead, connection->ahead_used);
    connection->ahead_used = 0;
    buffer_add(&connection->ahead, input.data, input.len);
    if (connection->ahead.len > AHEAD_CAP)
        stream_pause(connection->stream);
}

void connection_abandon(struct connection *connection)
{
    if (connection->state != CONNECTION_ANSWERING)
        return;
    const struct exchange *exchange = &connection->exchange;
    /* Requests behind this one are still handled, but a reply to one would pass for this one's. */
    stream_shut(connection->stream);
    connection_continue(connection);
    if (exchange->watcher)
        exchange->watcher->gone(exchange->context);
}

static void open_exchange(struct connection *connection)
{
    const struct parser *parser = &connection->parser;
    connection->state = CONNECTION_ANSWERING;
    connection->exchange = (struct exchange){
        .connection = connection,
        .to_head = parser->message && strcmp(parser->message->method, "HEAD") == 0,
        .http_1_0 = parser->http_1_0,
        .keep_alive = parser->keep_alive,
    };
}

static void refuse(struct connection *connection, int status, const char *reason)
{
    struct error refusal;
    error_format(&refusal, "retrytrap refused a request: %s", reason);
    if (connection->server->refusals++ == 0)
        error_format(&connection->server->first_refusal, "%s", reason);
    struct message *reply = reply_new_error(status, refusal.message);
    open_exchange(connection);
    connection->exchange.keep_alive = false;
    exchange_reply(&connection->exchange, reply);
    message_free(reply);
}

static bool refuse_body(struct connection *connection)
{
    struct error reason;
    error_format(&reason, "its body is larger than %zu MiB", BODY_CAP >> 20);
    refuse(connection, 413, reason.message);
    return false;
}

static bool may_connect(const struct connection *connection)
{
    return connection->tls && connection->security == SECURITY_NONE &&
           (!connection->tunnel || connection->unproven);
}

/* True once the request is whole. */
static bool read_request(struct connection *connection, struct bytes *input)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct parser *parser = &connection->parser;
    if (connection->security == SECURITY_UNUSED)
        connection->security = SECURITY_USED;
    for (;;) {
        switch (parser_next(parser, input)) {
        case PARSED_NOTHING:
            return false;
        case PARSED_HEAD:
            if (text_equal(parser->message->method, "CONNECT") && !may_connect(connection)) {
                refuse(connection, 501, "CONNECT is not supported here");
                return false;
            }
            if (parser->length > (int64_t)BODY_CAP)
                return refuse_body(connection);
            if (parser->expects_continue && parser->length)
                stream_send(connection->stream, go_on, sizeof(go_on) - 1);
            break;
        case PARSED_BODY:
            if (!buffer_add_capped(&parser->message->body, parser->piece.data, parser->piece.len,
                                   BODY_CAP))
                return refuse_body(connection);
            break;
        case PARSED_END:
            return true;
        case PARSED_BAD:
            if (connection->unproven)
                connection->server->mute(connection->server->context, connection->tunnel,
                                         SERVER_NOT_HTTP);
            refuse(connection, parser->status, parser->problem);
            return false;
        }
    }
}

static void hand_over(struct connection *connection)
{
    /* A reset of this exchange must not drop the reply before it. */
    stream_flush(connection->stream);
    open_exchange(connection);
    connection->unproven = false;
    struct message *request = connection->parser.message;
    connection->parser.message = NULL;
    parser_start(&connection->parser, PARSE_REQUEST);
    connection->server->handler(connection->server->context, &connection->exchange, request);
}

/* Looks at the client's first bytes. True if they begin a handshake. */
static bool start_tls(struct connection *connection, struct bytes input)
{
    connection->security = SECURITY_NONE;
    if (*input.data != TLS_HANDSHAKE_RECORD || connection->hung_up)
        return false;
    connection->security = SECURITY_SHAKING_HANDS;
    stream_secure(connection->stream, tls_server_new(connection->tls, input.data, input.len));
    connection_forget_ahead(connection);
    return true;
}

static void read_ahead(struct connection *connection)
{
    struct bytes input = { connection->ahead.data + connection->ahead_used,
                           connection->ahead.len - connection->ahead_used };
    if (connection->security == SECURITY_UNDECIDED && start_tls(connection, input))
        return;
    bool whole = read_request(connection, &input);
    if (connection->state != CONNECTION_READING)
        return;
    connection->ahead_used = connection->ahead.len - input.len;
    if (!input.len)
        connection_forget_ahead(connection);
    if (whole)
        hand_over(connection);
}

/* A client that does not read its replies gets no more of them. */
static bool wants_request(const struct connection *connection)
{
    if (connection->state != CONNECTION_READING)
        return false;
    return !stream_full(connection->stream) ||
           (connection->hung_up && !stream_backlog(connection->stream));
}

/* Does one thing that needs no new input. False if there is none. */
static bool step(struct connection *connection)
{
    if (connection->state == CONNECTION_ANSWERING && connection->hung_up)
        connection_abandon(connection);
    else if (wants_request(connection) && connection->ahead.len)
        read_ahead(connection);
    else if (wants_request(connection) && connection->hung_up)
        connection_close(connection);
    else
        return false;
    return true;
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct connection *connection = context;
    if (connection->state == CONNECTION_CLOSED || (what & EV_TIMEOUT))
        connection_free(connection);
    else if (connection->state == CONNECTION_CLOSING)
        connection_linger(connection); /* running the event has stopped its timer */
    else if (step(connection))
        connection_wake(connection);
}

static void on_data(void *context, const char *data, size_t len)
{
    struct connection *connection = context;
    struct bytes input = { data, len };
    if (connection->state == CONNECTION_CLOSING)
        return;
    if (connection->ahead.len || !wants_request(connection)) {
        keep_ahead(connection, input);
    } else if (connection->security == SECURITY_UNDECIDED && start_tls(connection, input)) {
        return;
    } else if (read_request(connection, &input)) {
        if (input.len)
            keep_ahead(connection, input);
        hand_over(connection);
    }
}

static void on_drained(void *context)
{
    struct connection *connection = context;
    struct exchange *exchange = &connection->exchange;
    if (connection->state == CONNECTION_CLOSING) {
        connection_linger(connection);
    } else if (connection->state == CONNECTION_READING) {
        connection_wake(connection);
    } else if (exchange->throttled && !stream_full(connection->stream)) {
        exchange->throttled = false;
        if (exchange->watcher && exchange->watcher->drained)
            exchange->watcher->drained(exchange->context);
    }
}

static void on_secured(void *context)
{
    struct connection *connection = context;
    connection->security = SECURITY_UNUSED;
}

static void report_if_mute(const struct connection *connection, const char *problem)
{
    const struct server *server = connection->server;
    if (connection->security == SECURITY_SHAKING_HANDS || connection->security == SECURITY_UNUSED)
        server->mute(server->context,
                     connection->tunnel ? connection->tunnel
                                        : stream_server_name(connection->stream),
                     connection->security == SECURITY_UNUSED ? NULL : problem);
}

static void on_ended(void *context, const char *problem)
{
    struct connection *connection = context;
    report_if_mute(connection, problem);
    connection->hung_up = true;
    if (connection->state == CONNECTION_CLOSING)
        connection_linger(connection);
    else if (step(connection))
        connection_wake(connection);
}

static struct connection *connection_new(struct server *server, struct stream *stream)
{
    static const struct stream_watcher watcher = {
        .ready = on_secured, .data = on_data, .drained = on_drained, .ended = on_ended
    };
    struct connection *connection = xcalloc(1, sizeof(*connection));
    connection->server = server;
    connection->security = server->tls ? SECURITY_UNDECIDED : SECURITY_NONE;
    connection->tls = server->tls;
    connection->stream = stream;
    stream_watch(stream, &watcher, connection);
    connection->wake = allocated(event_new(server->base, -1, 0, on_wake, connection));
    parser_start(&connection->parser, PARSE_REQUEST);
    TAILQ_INSERT_TAIL(&server->connections, connection, entry);
    return connection;
}

void connection_open(struct server *server, int fd)
{
    connection_new(server, stream_new(server->base, fd, NULL, NULL));
}

void server_adopt(struct server *server, struct stream *stream, const struct buffer *early,
                  const char *address, SSL_CTX *tls)
{
    struct connection *connection = connection_new(server, stream);
    connection->tunnel = xstrdup(address);
    connection->tls = tls;
    connection->unproven = true;
    keep_ahead(connection, (struct bytes){ buffer_text(early), early->len });
    connection_wake(connection);
}

void connection_drain(struct connection *connection)
{
    for (int reads = 0; reads < DRAIN_READS_CAP; reads++) {
        while (step(connection))
            continue;
        if (!connection->stream || !stream_poll(connection->stream))
            return;
    }
}

void connection_free(struct connection *connection)
{
    TAILQ_REMOVE(&connection->server->connections, connection, entry);
    if (connection->stream)
        stream_flush(connection->stream);
    stream_free(connection->stream);
    event_free(connection->wake);
    parser_release(&connection->parser);
    buffer_release(&connection->ahead);
    free(connection->tunnel);
    free(connection);
}
