#include "wire/dial.h"

#include "support/clock.h"
#include "wire/tls.h"

#include <errno.h>
#include <event2/event.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIAL_LIMIT (10 * SECOND)

struct address {
    struct sockaddr_storage storage;
    socklen_t len;
};

enum dial_state { DIAL_STARTING, DIAL_CONNECTING, DIAL_SECURING };

struct dial {
    struct event_base *base;
    const struct url *url;
    struct addresses *addresses;
    enum dial_state state;
    size_t first, tried;
    int64_t deadline;
    struct event *timer;
    struct stream *stream;
    struct error problem;
    dial_handler *handler;
    void *context;
};

void addresses_release(struct addresses *addresses)
{
    free(addresses->list);
    *addresses = (struct addresses){ 0 };
}

/* Gives getaddrinfo's result. */
static int add_addresses(struct addresses *addresses, const char *host, int port)
{
    struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
    struct addrinfo *found = NULL;
    char service[16];
    snprintf(service, sizeof(service), "%d", port);
    int result = getaddrinfo(host, service, &hints, &found);
    if (result != 0)
        return result;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        struct address *address = ARRAY_PUSH(addresses->list, addresses->count);
        memcpy(&address->storage, each->ai_addr, each->ai_addrlen);
        address->len = each->ai_addrlen;
    }
    freeaddrinfo(found);
    return 0;
}

static bool look_up(struct dial *dial)
{
    const struct url *url = dial->url;
    struct addresses found = { 0 };
    /* localhost is both loopback addresses and no other, whatever the resolver would say. */
    bool local = text_equal(url->host, "localhost");
    int result = add_addresses(&found, local ? "127.0.0.1" : url->host, url->port);
    if (result != 0)
        return error_set(&dial->problem, "the name %s was not found (%s)", url->host,
                         gai_strerror(result));
    if (local)
        add_addresses(&found, "::1", url->port);
    addresses_release(dial->addresses);
    *dial->addresses = found;
    return true;
}

void dial_cancel(struct dial *dial)
{
    if (!dial)
        return;
    stream_free(dial->stream);
    event_free(dial->timer);
    free(dial);
}

/* Takes stream, which is NULL after a failure. */
static void finish(struct dial *dial, struct stream *stream)
{
    struct dial ended = *dial;
    dial_cancel(dial);
    ended.handler(ended.context, stream, stream ? NULL : ended.problem.message);
}

static void set_timer(struct dial *dial, int share)
{
    int64_t left = dial->deadline - clock_now();
    struct timeval limit = clock_timeval(left > 0 ? left / share : 0);
    event_del(dial->timer);
    event_add(dial->timer, &limit);
}

/* Keeps the first address's failure: later ones are often of a family this machine lacks. */
static void note_failure(struct dial *dial, const char *problem)
{
    if (!dial->problem.message[0])
        error_format(&dial->problem, "%s", problem);
}

static const struct stream_watcher watcher;

static void try_next(struct dial *dial)
{
    struct addresses *addresses = dial->addresses;
    stream_free(dial->stream);
    dial->stream = NULL;
    while (dial->tried < addresses->count) {
        const struct address *address =
            &addresses->list[(dial->first + dial->tried++) % addresses->count];
        dial->stream = stream_connect(dial->base, (const struct sockaddr *)&address->storage,
                                      address->len, &watcher, dial);
        if (dial->stream) {
            /* A silent address must leave time for the others. */
            set_timer(dial, dial->tried < addresses->count ? 2 : 1);
            return;
        }
        note_failure(dial, strerror(errno));
    }
    addresses->outdated = true;
    finish(dial, NULL);
}

static void on_ready(void *context)
{
    struct dial *dial = context;
    struct stream *stream = dial->stream;
    dial->addresses->best = dial->first + dial->tried - 1;
    if (dial->url->secure && dial->state == DIAL_CONNECTING) {
        dial->state = DIAL_SECURING;
        set_timer(dial, 1);
        stream_secure(stream, tls_client_new(dial->url->host));
        return;
    }
    dial->stream = NULL;
    finish(dial, stream);
}

static void on_failure(void *context, const char *problem)
{
    struct dial *dial = context;
    if (dial->state == DIAL_SECURING) {
        error_format(&dial->problem, "%s", problem);
        finish(dial, NULL);
    } else {
        note_failure(dial, problem);
        try_next(dial);
    }
}

static const struct stream_watcher watcher = { .ready = on_ready, .ended = on_failure };

static void begin(struct dial *dial)
{
    if ((!dial->addresses->count || dial->addresses->outdated) && !look_up(dial)) {
        finish(dial, NULL);
        return;
    }
    dial->state = DIAL_CONNECTING;
    dial->first = dial->addresses->best;
    dial->deadline = clock_now() + DIAL_LIMIT;
    /* The loop's idea of the time is from before the lookup. */
    event_base_update_cache_time(dial->base);
    try_next(dial);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct dial *dial = context;
    switch (dial->state) {
    case DIAL_STARTING:
        begin(dial);
        break;
    case DIAL_CONNECTING:
        on_failure(dial, "the connection timed out");
        break;
    case DIAL_SECURING:
        on_failure(dial, "the TLS handshake timed out");
        break;
    }
}

struct dial *dial_start(struct event_base *base, const struct url *url, struct addresses *addresses,
                        dial_handler *handler, void *context)
{
    struct dial *dial = xmalloc(sizeof(*dial));
    *dial = (struct dial){
        .base = base,
        .url = url,
        .addresses = addresses,
        .timer = allocated(evtimer_new(base, on_timer, dial)),
        .handler = handler,
        .context = context,
    };
    event_active(dial->timer, EV_TIMEOUT, 0);
    return dial;
}
