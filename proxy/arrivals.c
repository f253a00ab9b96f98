#include "proxy/arrivals.h"

#include "proxy/destinations.h"
#include "support/clock.h"
#include "wire/opening.h"
#include "wire/stream.h"

#include <event2/event.h>
#include <stdlib.h>

/* A client that is silent for so long waits for the server's greeting, which HTTP has none of. */
#define GREETING_WAIT (2 * SECOND)

struct arrivals {
    struct relay *relay;
    struct network *network;
    struct gateway *gateway;
    struct server *server;
    mail_handler *mail;
    void *context;
    TAILQ_HEAD(, arrival) held;
};

struct arrival {
    struct arrivals *arrivals;
    struct stream *stream;
    struct url to;
    struct buffer early;
    struct event *silence; /* NULL where HTTP is expected: a pool's spare connection is silent */
    TAILQ_ENTRY(arrival) link;
};

/* Leaves the stream alone. */
static void arrival_free(struct arrival *arrival)
{
    TAILQ_REMOVE(&arrival->arrivals->held, arrival, link);
    if (arrival->silence) {
        event_free(arrival->silence);
        relay_server_busy(arrival->arrivals->relay, false);
    }
    url_release(&arrival->to);
    buffer_release(&arrival->early);
    free(arrival);
}

static void take_as_other(struct arrival *arrival)
{
    gateway_take_other(arrival->arrivals->gateway, arrival->stream, &arrival->early, &arrival->to);
    arrival_free(arrival);
}

static void take_as_http(struct arrival *arrival)
{
    struct network *network = arrival->arrivals->network;
    SSL_CTX *tls = certificates_server(network->certificates, arrival->to.host, true);
    char *address = url_address_new(&arrival->to);
    server_adopt(arrival->arrivals->server, arrival->stream, &arrival->early, address,
                 tls ? tls : network->tls);
    free(address);
    arrival_free(arrival);
}

static void read_opening(struct arrival *arrival)
{
    struct opening opening = opening_of(buffer_text(&arrival->early), arrival->early.len);
    if (opening.kind == OPENING_UNFINISHED)
        return;
    destination_rename(&arrival->to, opening.host);
    /* To look inside would break a protocol that the user has allowed. */
    bool may_be_other = opening.kind == OPENING_BARE_TLS && arrival->silence &&
                        destination_is_open(arrival->arrivals->network, &arrival->to) &&
                        !network_host(arrival->arrivals->network, arrival->to.host);
    (opening.kind == OPENING_OTHER || may_be_other ? take_as_other : take_as_http)(arrival);
}

static void on_data(void *context, const char *data, size_t len)
{
    struct arrival *arrival = context;
    buffer_add(&arrival->early, data, len);
    read_opening(arrival);
}

/* It has said nothing, and may have given up on a greeting. */
static void on_ended(void *context, const char *problem)
{
    (void)problem;
    struct arrival *arrival = context;
    if (arrival->silence)
        gateway_note_other(arrival->arrivals->gateway, &arrival->to);
    stream_free(arrival->stream);
    arrival_free(arrival);
}

static void on_silence(evutil_socket_t fd, short what, void *arrival)
{
    (void)fd, (void)what;
    take_as_other(arrival);
}

static void await_greeting(struct arrival *arrival)
{
    struct relay *relay = arrival->arrivals->relay;
    struct timeval wait = clock_timeval(GREETING_WAIT);
    arrival->silence = allocated(evtimer_new(relay_settings(relay)->base, on_silence, arrival));
    evtimer_add(arrival->silence, &wait);
    /* The agent's own timeout must not be skipped to meanwhile. */
    relay_server_busy(relay, true);
}

void arrivals_adopt(struct arrivals *arrivals, struct stream *stream, const struct buffer *early,
                    const struct url *to)
{
    static const struct stream_watcher watcher = { .data = on_data, .ended = on_ended };
    enum usage usage = destination_usage(arrivals->network, to);
    if (usage == USAGE_SMTP || usage == USAGE_SMTPS) {
        arrivals->mail(arrivals->context, stream, early, to, usage == USAGE_SMTPS);
        return;
    }
    if (usage == USAGE_OTHER) {
        gateway_take_other(arrivals->gateway, stream, early, to);
        return;
    }
    struct arrival *arrival = xmalloc(sizeof(*arrival));
    *arrival = (struct arrival){ .arrivals = arrivals, .stream = stream };
    url_copy(&arrival->to, to);
    TAILQ_INSERT_TAIL(&arrivals->held, arrival, link);
    stream_watch(stream, &watcher, arrival);
    if (usage != USAGE_HTTP && !gateway_had_call(arrivals->gateway, to))
        await_greeting(arrival);
    on_data(arrival, buffer_text(early), early->len);
}

struct arrivals *arrivals_new(struct relay *relay, struct network *network, struct gateway *gateway,
                              struct server *server, mail_handler *mail, void *context)
{
    struct arrivals *arrivals = xmalloc(sizeof(*arrivals));
    *arrivals = (struct arrivals){ .relay = relay,
                                   .network = network,
                                   .gateway = gateway,
                                   .server = server,
                                   .mail = mail,
                                   .context = context };
    TAILQ_INIT(&arrivals->held);
    return arrivals;
}

void arrivals_drain(struct arrivals *arrivals)
{
    for (struct arrival *each = TAILQ_FIRST(&arrivals->held), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        stream_poll(each->stream);
    }
}

void arrivals_free(struct arrivals *arrivals)
{
    if (!arrivals)
        return;
    for (struct arrival *each = TAILQ_FIRST(&arrivals->held), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        on_ended(each, NULL);
    }
    free(arrivals);
}
