#include "wire/dial.h"

#include "support/clock.h"
#include "wire/head.h"
#include "wire/parser.h"
#include "wire/tls.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#define DIAL_LIMIT (10 * SECOND)

enum dial_state { DIAL_STARTING, DIAL_RESOLVING, DIAL_CONNECTING, DIAL_TUNNELLING, DIAL_SECURING };

struct dial {
    struct event_base *base;
    const struct url *url, *via;
    struct addresses *addresses;
    enum dial_state state;
    size_t first, tried;
    int64_t deadline;
    struct event *timer;
    struct resolution *resolution;
    struct stream *stream;
    struct parser parser; /* of the proxy's answer */
    struct error problem;
    dial_handler *handler;
    void *context;
};

void dial_cancel(struct dial *dial)
{
    if (!dial)
        return;
    resolve_cancel(dial->resolution);
    parser_release(&dial->parser);
    stream_free(dial->stream);
    event_free(dial->timer);
    free(dial);
}

/* Takes stream, which is NULL after a failure. */
static void finish(struct dial *dial, struct stream *stream)
{
    if (!stream && dial->via)
        error_format(&dial->problem, "through the proxy %s: %s", dial->via->authority,
                     dial->problem.message);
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
    while (dial->tried < addresses->list.count) {
        const struct address *address =
            &addresses->list.items[(dial->first + dial->tried++) % addresses->list.count];
        dial->stream = stream_connect(dial->base, (const struct sockaddr *)&address->storage,
                                      address->len, &watcher, dial);
        if (dial->stream) {
            /* A silent address must leave time for the others. */
            set_timer(dial, dial->tried < addresses->list.count ? 2 : 1);
            return;
        }
        note_failure(dial, strerror(errno));
    }
    addresses->outdated = true;
    finish(dial, NULL);
}

static void secure(struct dial *dial)
{
    dial->state = DIAL_SECURING;
    stream_secure(dial->stream, tls_client_new(dial->url->host));
}

static void ask_for_tunnel(struct dial *dial)
{
    struct buffer head = { 0 };
    dial->state = DIAL_TUNNELLING;
    parser_start(&dial->parser, PARSE_REPLY_TO_HEAD);
    head_add_connect(&head, dial->url, dial->via);
    stream_send(dial->stream, head.data, head.len);
    buffer_release(&head);
}

static void on_ready(void *context)
{
    struct dial *dial = context;
    struct stream *stream = dial->stream;
    dial->addresses->best = dial->first + dial->tried - 1;
    if (dial->url->secure && dial->state == DIAL_CONNECTING) {
        set_timer(dial, 1);
        (dial->via ? ask_for_tunnel : secure)(dial);
        return;
    }
    dial->stream = NULL;
    finish(dial, stream);
}

static void on_failure(void *context, const char *problem)
{
    struct dial *dial = context;
    if (dial->state == DIAL_CONNECTING) {
        note_failure(dial, problem);
        try_next(dial);
    } else {
        error_format(&dial->problem, "%s", problem ? problem : "it closed the connection");
        finish(dial, NULL);
    }
}

static void on_proxy_answer(void *context, const char *data, size_t len)
{
    struct dial *dial = context;
    struct bytes input = { data, len };
    enum parser_step step = parser_next(&dial->parser, &input);
    if (step == PARSED_BAD) {
        on_failure(dial, "its answer is not HTTP");
    } else if (step == PARSED_HEAD && dial->parser.message->status / 100 == 2) {
        secure(dial);
    } else if (step == PARSED_HEAD) {
        error_format(&dial->problem, "it answered %d", dial->parser.message->status);
        finish(dial, NULL);
    }
}

static void on_drained(void *context)
{
    (void)context;
}

static const struct stream_watcher watcher = { on_ready, on_proxy_answer, on_drained, on_failure };

static void connect_to_best(struct dial *dial)
{
    dial->state = DIAL_CONNECTING;
    dial->first = dial->addresses->best;
    try_next(dial);
}

static void on_resolved(void *context, const struct address_list *found, const char *problem)
{
    struct dial *dial = context;
    dial->resolution = NULL;
    if (!found) {
        on_failure(dial, problem);
        return;
    }
    *dial->addresses = (struct addresses){ .list = *found };
    connect_to_best(dial);
}

static void begin(struct dial *dial)
{
    const struct url *next = dial->via ? dial->via : dial->url;
    struct address_list found;
    dial->deadline = clock_now() + DIAL_LIMIT;
    dial->state = DIAL_RESOLVING;
    if (dial->addresses->list.count && !dial->addresses->outdated)
        connect_to_best(dial);
    else if (resolve_at_once(next->host, next->port, &found))
        on_resolved(dial, &found, NULL);
    else if ((dial->resolution = resolve_start(dial->base, next->host, next->port, on_resolved,
                                               dial, &dial->problem)))
        set_timer(dial, 1);
    else
        finish(dial, NULL);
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
    case DIAL_RESOLVING:
        on_failure(dial, "looking up its name timed out");
        break;
    case DIAL_TUNNELLING:
    case DIAL_CONNECTING:
        on_failure(dial, "the connection timed out");
        break;
    case DIAL_SECURING:
        on_failure(dial, "the TLS handshake timed out");
        break;
    }
}

struct dial *dial_start(struct event_base *base, const struct url *url, const struct url *via,
                        struct addresses *addresses, dial_handler *handler, void *context)
{
    struct dial *dial = xmalloc(sizeof(*dial));
    *dial = (struct dial){
        .base = base,
        .url = url,
        .via = via,
        .addresses = addresses,
        .timer = allocated(evtimer_new(base, on_timer, dial)),
        .handler = handler,
        .context = context,
    };
    event_active(dial->timer, EV_TIMEOUT, 0);
    return dial;
}
