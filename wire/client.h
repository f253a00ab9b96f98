/* An HTTP/1.1 client with a pool of connections per origin, over TCP or verified TLS.
 * It never sends a request twice, except a GET or HEAD whose pooled connection proved dead.
 *
 * No handler runs inside a fetch_ function, and any of them may be called from a handler. */
#pragma once

#include "support/error.h"
#include "support/message.h"
#include "wire/url.h"

struct event_base;
/* A base URL and the open connections to it. */
struct origin;
/* One request under way. */
struct fetch;

/* Parses http(s)://host[:port][/prefix]; touches no network. NULL and err on failure. */
struct origin *origin_new(struct event_base *base, const char *url, struct error *err);
/* The same from its parts, which are copied. `via` is an HTTP proxy to go through, or NULL. */
NEVER_NULL struct origin *origin_new_via(struct event_base *base, const struct url *url,
                                         const struct url *via);
/* Cancels its fetches. Not from inside a handler. */
void origin_free(struct origin *origin);
/* The base URL with no trailing slash and no credentials. */
const char *origin_url(const struct origin *origin);
/* The same in its parts, and the proxy that it is reached through or NULL. */
const struct url *origin_address(const struct origin *origin);
const struct url *origin_via(const struct origin *origin);
/* The name or address alone, without brackets or port. */
const char *origin_host(const struct origin *origin);
struct event_base *origin_base(const struct origin *origin);
/* Whether the host is localhost or a loopback address, judged without a DNS query. */
bool origin_is_loopback(const struct origin *origin);
/* Closes idle connections, as after the server was restarted. */
void origin_flush(struct origin *origin);

enum fetch_result {
    FETCH_DONE,
    FETCH_UNSENT, /* no byte of the request left this process */
    FETCH_BROKEN, /* it was sent, or may have been, and no whole reply came */
};

struct fetch_watcher {
    /* The final status and headers. The handler owns head. `length` is as exchange_begin takes
     * it. */
    void (*head)(void *context, struct message *head, int64_t length);
    void (*data)(void *context, const char *data, size_t len);
    /* Last, and exactly once unless cancelled; the fetch has ended. `problem` is NULL for
     * FETCH_DONE, else a sentence that names the origin and the cause. */
    void (*done)(void *context, enum fetch_result result, const char *problem);
};

/* Sends the request with the origin's Host and path prefix. Borrows watcher, and borrows request
 * until the fetch ends. */
NEVER_NULL struct fetch *fetch_start(struct origin *origin, const struct message *request,
                                     const struct fetch_watcher *watcher, void *context);
/* The same for a request that changes something, which is sent once even if it is a GET. */
NEVER_NULL struct fetch *fetch_start_write(struct origin *origin, const struct message *request,
                                           const struct fetch_watcher *watcher, void *context);
/* Stops and restarts reading the reply. What was already read is still handed over. */
void fetch_pause(struct fetch *fetch);
void fetch_resume(struct fetch *fetch);
/* Ends the fetch and closes its connection. No handler runs afterwards. */
void fetch_cancel(struct fetch *fetch);

/* For programs with nothing else to do: runs the origin's event loop until the whole reply is
 * there. NULL and err if it fails, exceeds BODY_CAP or takes longer than `timeout`. */
struct message *fetch_wait(struct origin *origin, const struct message *request, int64_t timeout,
                           struct error *err);
