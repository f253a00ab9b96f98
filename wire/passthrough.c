#include "wire/passthrough.h"

#include "support/text.h"
#include "wire/client.h"
#include "wire/dial.h"
#include "wire/head.h"
#include "wire/tunnel.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/queue.h>

struct passthroughs {
    struct event_base *base;
    void (*unreachable)(void *context, const char *problem);
    void *context;
    LIST_HEAD(, passthrough) all;
};

struct passthrough {
    struct passthroughs *passthroughs;
    struct exchange *exchange; /* NULL once it has ended */
    struct message *request;
    struct event *over; /* frees the passthrough from outside any handler */
    LIST_ENTRY(passthrough) entry;

    /* A tunnel. */
    struct stream *near; /* in place of an exchange, until the tunnel has it */
    struct url next;     /* the host, or the further proxy */
    struct url via;      /* a further proxy that the dial itself deals with */
    char *name;          /* for a message */
    struct addresses addresses;
    struct buffer onward; /* what is sent first */
    struct dial *dial;
    struct tunnel *tunnel;

    /* Any other request. */
    struct origin *origin;
    struct fetch *fetch;
};

static void passthrough_free(struct passthrough *passthrough)
{
    LIST_REMOVE(passthrough, entry);
    dial_cancel(passthrough->dial);
    tunnel_free(passthrough->tunnel);
    origin_free(passthrough->origin);
    stream_free(passthrough->near);
    url_release(&passthrough->next);
    url_release(&passthrough->via);
    free(passthrough->name);
    buffer_release(&passthrough->onward);
    message_free(passthrough->request);
    event_free(passthrough->over);
    free(passthrough);
}

static void on_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    passthrough_free(context);
}

static void end(void *context)
{
    struct passthrough *passthrough = context;
    dial_cancel(passthrough->dial);
    tunnel_free(passthrough->tunnel);
    stream_free(passthrough->near);
    passthrough->near = NULL;
    if (passthrough->fetch)
        fetch_cancel(passthrough->fetch);
    passthrough->dial = NULL;
    passthrough->tunnel = NULL;
    passthrough->fetch = NULL;
    passthrough->exchange = NULL;
    event_active(passthrough->over, EV_TIMEOUT, 0);
}

static void refuse(struct passthrough *passthrough, const char *problem)
{
    struct error text;
    error_format(&text, "retrytrap: %s", problem);
    struct message *reply = reply_new_error(502, text.message);
    if (passthrough->exchange)
        exchange_reply(passthrough->exchange, reply);
    message_free(reply);
    passthrough->passthroughs->unreachable(passthrough->passthroughs->context, problem);
    end(passthrough);
}

static void on_dialled(void *context, struct stream *far, const char *problem)
{
    struct passthrough *passthrough = context;
    struct buffer *onward = &passthrough->onward;
    passthrough->dial = NULL;
    if (!far) {
        struct error text;
        error_format(&text, "cannot connect to %s: %s", passthrough->name, problem);
        refuse(passthrough, text.message);
        return;
    }
    /* A further proxy's answer, whatever it is, serves as ours. */
    if (!onward->len && passthrough->exchange)
        exchange_grant(passthrough->exchange);
    struct stream *near = passthrough->exchange
                              ? exchange_take_stream(passthrough->exchange, onward)
                              : passthrough->near;
    passthrough->exchange = NULL;
    passthrough->near = NULL;
    passthrough->tunnel = tunnel_new(near, far, end, passthrough);
    stream_resume(near);
    stream_send(far, buffer_text(onward), onward->len);
    buffer_release(onward);
}

static void start_dial(struct passthrough *passthrough, const struct url *to, const struct url *via)
{
    char *address = url_address_new(to);
    passthrough->name =
        xformat("%s%s%s", address, via ? " through the proxy " : "", via ? via->authority : "");
    free(address);
    passthrough->dial = dial_start(passthrough->passthroughs->base, &passthrough->next,
                                   passthrough->via.host ? &passthrough->via : NULL,
                                   &passthrough->addresses, on_dialled, passthrough);
}

static void start_websocket(struct passthrough *passthrough, const struct url *to,
                            const struct url *via)
{
    const struct message *request = passthrough->request;
    struct buffer *out = &passthrough->onward;
    bool asks_proxy = via && !to->secure;
    head_add_request_line(out, request->method, asks_proxy ? to->text : to->prefix,
                          request->target);
    head_add_header(out, "Host", to->authority);
    head_add_headers(out, request, "Host");
    if (to->authorization && !message_header(request, "Authorization"))
        head_add_header(out, "Authorization", to->authorization);
    if (asks_proxy && via->authorization)
        head_add_header(out, "Proxy-Authorization", via->authorization);
    buffer_add_text(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
    url_copy(&passthrough->next, to);
    if (via)
        url_copy(&passthrough->via, via);
    start_dial(passthrough, to, via);
}

static void start_tunnel(struct passthrough *passthrough, const struct url *to,
                         const struct url *via)
{
    if (via)
        head_add_connect(&passthrough->onward, to, via);
    url_copy(&passthrough->next, via ? via : to);
    passthrough->next.secure = false; /* any TLS is the client's own */
    start_dial(passthrough, to, via);
}

static void on_head(void *context, struct message *head, int64_t length)
{
    struct passthrough *passthrough = context;
    exchange_begin(passthrough->exchange, head, length);
    message_free(head);
}

static void on_data(void *context, const char *data, size_t len)
{
    struct passthrough *passthrough = context;
    if (!exchange_write(passthrough->exchange, data, len))
        fetch_pause(passthrough->fetch);
}

static void on_done(void *context, enum fetch_result result, const char *problem)
{
    struct passthrough *passthrough = context;
    passthrough->fetch = NULL;
    if (result == FETCH_UNSENT) {
        refuse(passthrough, problem);
        return;
    }
    (result == FETCH_DONE ? exchange_end : exchange_close)(passthrough->exchange);
    end(passthrough);
}

static void start_fetch(struct passthrough *passthrough, const struct url *to,
                        const struct url *via)
{
    static const struct fetch_watcher watcher = { on_head, on_data, on_done };
    passthrough->origin = origin_new_via(passthrough->passthroughs->base, to, via);
    passthrough->fetch =
        fetch_start(passthrough->origin, passthrough->request, &watcher, passthrough);
}

static void on_drained(void *context)
{
    struct passthrough *passthrough = context;
    fetch_resume(passthrough->fetch);
}

static struct passthrough *passthrough_new(struct passthroughs *passthroughs)
{
    struct passthrough *passthrough = xcalloc(1, sizeof(*passthrough));
    passthrough->passthroughs = passthroughs;
    passthrough->over = allocated(evtimer_new(passthroughs->base, on_over, passthrough));
    LIST_INSERT_HEAD(&passthroughs->all, passthrough, entry);
    return passthrough;
}

/* These two run only if the stream is broken, and so cannot be paused. */
static void on_early(void *context, const char *data, size_t len)
{
    struct passthrough *passthrough = context;
    buffer_add(&passthrough->onward, data, len);
}

static void on_left(void *passthrough, const char *problem)
{
    (void)problem;
    end(passthrough);
}

void passthrough_join(struct passthroughs *passthroughs, struct stream *stream,
                      const struct buffer *early, const struct url *to)
{
    static const struct stream_watcher watcher = { .data = on_early, .ended = on_left };
    struct passthrough *passthrough = passthrough_new(passthroughs);
    passthrough->near = stream;
    stream_watch(stream, &watcher, passthrough);
    stream_pause(stream);
    buffer_add(&passthrough->onward, buffer_text(early), early->len);
    start_tunnel(passthrough, to, NULL);
}

void passthrough_start(struct passthroughs *passthroughs, struct exchange *exchange,
                       struct message *request, const struct url *to, const struct url *via)
{
    static const struct exchange_watcher watcher = { end, on_drained };
    struct passthrough *passthrough = passthrough_new(passthroughs);
    passthrough->exchange = exchange;
    passthrough->request = request;
    exchange_watch(exchange, &watcher, passthrough);
    (text_equal(request->method, "CONNECT") ? start_tunnel
     : request_is_websocket(request)        ? start_websocket
                                            : start_fetch)(passthrough, to, via);
}

struct passthroughs *passthroughs_new(struct event_base *base,
                                      void (*unreachable)(void *context, const char *problem),
                                      void *context)
{
    struct passthroughs *passthroughs = xmalloc(sizeof(*passthroughs));
    *passthroughs =
        (struct passthroughs){ .base = base, .unreachable = unreachable, .context = context };
    return passthroughs;
}

void passthroughs_free(struct passthroughs *passthroughs)
{
    if (!passthroughs)
        return;
    for (struct passthrough *each = LIST_FIRST(&passthroughs->all), *next; each; each = next) {
        next = LIST_NEXT(each, entry);
        passthrough_free(each);
    }
    free(passthroughs);
}
