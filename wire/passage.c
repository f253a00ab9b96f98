#include "wire/passage.h"

#include "support/text.h"
#include "wire/client.h"
#include "wire/dial.h"
#include "wire/head.h"
#include "wire/tunnel.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/queue.h>

struct passages {
    struct event_base *base;
    void (*unreachable)(void *context, const char *problem);
    void *context;
    LIST_HEAD(, passage) all;
};

struct passage {
    struct passages *passages;
    struct exchange *exchange; /* NULL once it has ended */
    struct message *request;
    struct event *over; /* frees the passage from outside any handler */
    LIST_ENTRY(passage) entry;

    /* A CONNECT. */
    struct url next; /* the host, or the further proxy */
    struct addresses addresses;
    struct buffer onward; /* the CONNECT for a further proxy */
    struct dial *dial;
    struct tunnel *tunnel;

    /* Any other request. */
    struct origin *origin;
    struct fetch *fetch;
};

static void passage_free(struct passage *passage)
{
    LIST_REMOVE(passage, entry);
    dial_cancel(passage->dial);
    tunnel_free(passage->tunnel);
    origin_free(passage->origin);
    url_release(&passage->next);
    buffer_release(&passage->onward);
    message_free(passage->request);
    event_free(passage->over);
    free(passage);
}

static void on_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    passage_free(context);
}

static void end(void *context)
{
    struct passage *passage = context;
    dial_cancel(passage->dial);
    tunnel_free(passage->tunnel);
    if (passage->fetch)
        fetch_cancel(passage->fetch);
    passage->dial = NULL;
    passage->tunnel = NULL;
    passage->fetch = NULL;
    passage->exchange = NULL;
    event_active(passage->over, EV_TIMEOUT, 0);
}

static void refuse(struct passage *passage, const char *problem)
{
    struct error text;
    error_format(&text, "retrytrap: %s", problem);
    struct message *reply = reply_new_error(502, text.message);
    exchange_reply(passage->exchange, reply);
    message_free(reply);
    passage->passages->unreachable(passage->passages->context, problem);
    end(passage);
}

static void on_dialled(void *context, struct stream *far, const char *problem)
{
    struct passage *passage = context;
    struct buffer *onward = &passage->onward;
    passage->dial = NULL;
    if (!far) {
        struct error text;
        error_format(&text, "cannot connect to %s%s%s: %s", passage->request->target,
                     onward->len ? " through the proxy " : "",
                     onward->len ? passage->next.authority : "", problem);
        refuse(passage, text.message);
        return;
    }
    /* A further proxy's answer, whatever it is, serves as ours. */
    if (!onward->len)
        exchange_grant(passage->exchange);
    struct stream *near = exchange_take_stream(passage->exchange, onward);
    passage->exchange = NULL;
    passage->tunnel = tunnel_new(near, far, end, passage);
    stream_send(far, buffer_text(onward), onward->len);
    buffer_release(onward);
}

static void start_tunnel(struct passage *passage, const struct url *to, const struct url *via)
{
    if (via)
        head_add_connect(&passage->onward, to, via);
    url_copy(&passage->next, via ? via : to);
    passage->next.secure = false; /* any TLS is the client's own */
    passage->dial = dial_start(passage->passages->base, &passage->next, NULL, &passage->addresses,
                               on_dialled, passage);
}

static void on_head(void *context, struct message *head, int64_t length)
{
    struct passage *passage = context;
    exchange_begin(passage->exchange, head, length);
    message_free(head);
}

static void on_data(void *context, const char *data, size_t len)
{
    struct passage *passage = context;
    if (!exchange_write(passage->exchange, data, len))
        fetch_pause(passage->fetch);
}

static void on_done(void *context, enum fetch_result result, const char *problem)
{
    struct passage *passage = context;
    passage->fetch = NULL;
    if (result == FETCH_UNSENT) {
        refuse(passage, problem);
        return;
    }
    (result == FETCH_DONE ? exchange_end : exchange_close)(passage->exchange);
    end(passage);
}

static void start_fetch(struct passage *passage, const struct url *to, const struct url *via)
{
    static const struct fetch_watcher watcher = { on_head, on_data, on_done };
    passage->origin = origin_new_via(passage->passages->base, to, via);
    passage->fetch = fetch_start(passage->origin, passage->request, &watcher, passage);
}

static void on_drained(void *context)
{
    struct passage *passage = context;
    fetch_resume(passage->fetch);
}

void passage_start(struct passages *passages, struct exchange *exchange, struct message *request,
                   const struct url *to, const struct url *via)
{
    static const struct exchange_watcher watcher = { end, on_drained };
    struct passage *passage = xcalloc(1, sizeof(*passage));
    passage->passages = passages;
    passage->exchange = exchange;
    passage->request = request;
    passage->over = allocated(evtimer_new(passages->base, on_over, passage));
    LIST_INSERT_HEAD(&passages->all, passage, entry);
    exchange_watch(exchange, &watcher, passage);
    (text_equal(request->method, "CONNECT") ? start_tunnel : start_fetch)(passage, to, via);
}

struct passages *passages_new(struct event_base *base,
                              void (*unreachable)(void *context, const char *problem),
                              void *context)
{
    struct passages *passages = xmalloc(sizeof(*passages));
    *passages = (struct passages){ .base = base, .unreachable = unreachable, .context = context };
    return passages;
}

void passages_free(struct passages *passages)
{
    if (!passages)
        return;
    for (struct passage *each = LIST_FIRST(&passages->all), *next; each; each = next) {
        next = LIST_NEXT(each, entry);
        passage_free(each);
    }
    free(passages);
}
