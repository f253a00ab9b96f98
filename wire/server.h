/* An HTTP/1.1 server on plain libevent events. It reads each request whole, answers `Expect`,
 * refuses malformed or oversized requests by itself, and hands the rest over one at a time per
 * connection. The caller then has every way to answer, the broken ones too.
 *
 * No handler runs inside an exchange_ function, and any of them may be called from a handler. */
#pragma once

#include "support/error.h"
#include "support/message.h"

#include <openssl/types.h>

struct event_base;
struct server;
struct stream;
/* One request that awaits its reply. */
struct exchange;

/* Owns request from here on, and must end the exchange, now or later. */
typedef void server_handler(void *context, struct exchange *exchange, struct message *request);

/* Listens on a numeric address; port 0 takes a free one. NULL and err on failure. */
struct server *server_new(struct event_base *base, const char *address, int port,
                          server_handler *handler, void *context, struct error *err);
int server_port(const struct server *server);
/* Requests refused as malformed or too large; if there were any, *reason lends the first cause. */
size_t server_refusals(const struct server *server, const char **reason);
/* Accepts and reads all that has already arrived, without waiting, so that a request which a
 * client sent just before it exited is still handled. */
void server_drain(struct server *server);
/* Closes every connection; each open exchange gets `gone`. Not from inside a handler. */
void server_free(struct server *server);

/* A TLS client went away without having sent a request. `host` is the one it wanted, as
 * host[:port], or NULL. `problem` says how the handshake failed, or is NULL if it was completed. */
typedef void server_mute_handler(void *context, const char *host, const char *problem);
/* Lets clients send CONNECT, which is otherwise refused, and start TLS, at once or in a tunnel that
 * is looked into. Borrows tls. */
void server_act_as_proxy(struct server *server, SSL_CTX *tls, server_mute_handler *mute);

/* For a proxy: owns a stream that was bound for `address`, and reads it as a tunnel that is looked
 * into. `early` is what was read from it so far. Borrows tls. If what comes is no request, `mute`
 * hears of it with this problem. */
#define SERVER_NOT_HTTP "it does not speak HTTP/1"
void server_adopt(struct server *server, struct stream *stream, const struct buffer *early,
                  const char *address, SSL_CTX *tls);

struct exchange_watcher {
    /* The client hung up. The exchange has ended and must not be used again. */
    void (*gone)(void *context);
    /* There is room again after exchange_write returned false. May be NULL. */
    void (*drained)(void *context);
};
/* Needed by any exchange that outlives its handler. Borrows watcher. */
void exchange_watch(struct exchange *exchange, const struct exchange_watcher *watcher,
                    void *context);

/* Whether the request came over TLS. */
bool exchange_is_secure(const struct exchange *exchange);
/* The host:port of the tunnel that the request came through, or NULL. */
const char *exchange_tunnel(const struct exchange *exchange);
/* Tells the sender of a CONNECT that its tunnel is open. One of the next two must follow. */
void exchange_grant(struct exchange *exchange);
/* Ends a CONNECT. What the client sends next is read as requests, over TLS if it starts that. */
void exchange_look_inside(struct exchange *exchange, const char *host);
/* Ends a CONNECT and gives its stream to the caller, who must watch it. What the client has already
 * sent is added to `early`. */
struct stream *exchange_take_stream(struct exchange *exchange, struct buffer *early);

/* Starts a streamed reply with head's status and headers. `length` is that of the body to come
 * (or, after HEAD, of the one not sent), or -1 if unknown. */
void exchange_begin(struct exchange *exchange, const struct message *head, int64_t length);
/* Always takes the bytes; false asks the caller to stop until `drained`. */
bool exchange_write(struct exchange *exchange, const void *data, size_t len);

/* Each of these ends the exchange. */
/* What is unsent goes out when this turn of the event loop ends, or when the server is freed. */
void exchange_end(struct exchange *exchange);
/* Writes at once. */
void exchange_reply(struct exchange *exchange, const struct message *reply);
/* Sends the head and half the body, promising more, then closes. A reply that can have no body
 * (204, 304, any to HEAD) stops after its status line, with a reset. */
void exchange_truncate(struct exchange *exchange, const struct message *reply);
/* Closes in good order after what was written so far, leaving the reply unsent or unfinished.
 * Where that would pass for the end of the body, as in HTTP/1.0, it resets. */
void exchange_close(struct exchange *exchange);
/* Closes with a TCP reset. */
void exchange_reset(struct exchange *exchange);
