/* An HTTP/1.1 server on plain libevent events. It reads each request whole, answers `Expect`,
 * refuses malformed or oversized requests by itself, and hands the rest over one at a time per
 * connection. The caller then has every way to answer, the broken ones too.
 *
 * No handler runs inside an exchange_ function, and any of them may be called from a handler. */
#pragma once

#include "support/error.h"
#include "support/message.h"

struct event_base;
struct server;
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

struct exchange_watcher {
    /* The client hung up. The exchange has ended and must not be used again. */
    void (*gone)(void *context);
    /* There is room again after exchange_write returned false. May be NULL. */
    void (*drained)(void *context);
};
/* Needed by any exchange that outlives its handler. Borrows watcher. */
void exchange_watch(struct exchange *exchange, const struct exchange_watcher *watcher,
                    void *context);

/* Starts a streamed reply with head's status and headers. `length` is that of the body to come
 * (or, after HEAD, of the one not sent), or -1 if unknown. */
void exchange_begin(struct exchange *exchange, const struct message *head, int64_t length);
/* Always takes the bytes; false asks the caller to stop until `drained`. */
bool exchange_write(struct exchange *exchange, const void *data, size_t len);

/* Each of these ends the exchange. */
void exchange_end(struct exchange *exchange);
void exchange_reply(struct exchange *exchange, const struct message *reply);
/* Sends the head and half the body, promising more, then closes. A reply that can have no body
 * (204, 304, any to HEAD) stops after its status line, with a reset. */
void exchange_truncate(struct exchange *exchange, const struct message *reply);
/* Closes in good order after what was written so far, leaving the reply unsent or unfinished. */
void exchange_close(struct exchange *exchange);
/* Closes with a TCP reset. */
void exchange_reset(struct exchange *exchange);
