#include "wire/client.h"

#include "support/clock.h"
#include "wire/dial.h"
#include "wire/head.h"
#include "wire/parser.h"
#include "wire/tls.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { IDLE_CAP = 256, BODY_SLICE = 128 << 10 };

/* A server may close an idle connection just as a write is sent, and nobody could then say whether
 * it ran. Servers wait longer than this before they do. */
#define WRITE_IDLE_LIMIT SECOND
/* After this long, a close may have come that the event loop has not yet seen. */
#define UNCHECKED_IDLE_LIMIT (20 * MILLISECOND)

struct origin {
    struct event_base *base;
    struct url url;
    struct url via; /* zeroed if the way is direct */
    struct addresses addresses;
    LIST_HEAD(, link) idle; /* the last used first */
    size_t idle_count;
    LIST_HEAD(, fetch) fetches;
    struct buffer head; /* where each request's head is put together */
};

/* A connection to the origin. */
struct link {
    struct origin *origin;
    struct stream *stream;
    struct parser parser;
    struct fetch *fetch; /* NULL while idle */
    int64_t idle_since;
    LIST_ENTRY(link) entry;
};

enum fetch_state {
    FETCH_WAITING,
    FETCH_DELIVERING, /* a handler may be running, so a cancel must not free it */
    FETCH_CANCELLED,
};

struct fetch {
    struct origin *origin;
    const struct message *request;
    enum fetch_state state;
    struct dial *dial;
    struct link *link;
    size_t body_sent;
    bool sent, paused;
    bool may_repeat; /* a read on a pooled connection that has shown no sign of life */
    bool has_head;
    const struct fetch_watcher *watcher;
    void *context;
    LIST_ENTRY(fetch) entry;
};

static void link_free(struct link *link)
{
    if (!link)
        return;
    stream_free(link->stream);
    parser_release(&link->parser);
    free(link);
}

static struct link *leave_pool(struct link *link)
{
    LIST_REMOVE(link, entry);
    link->origin->idle_count--;
    return link;
}

static void join_pool(struct link *link)
{
    link->fetch = NULL;
    link->idle_since = clock_now();
    stream_resume(link->stream);
    LIST_INSERT_HEAD(&link->origin->idle, link, entry);
    link->origin->idle_count++;
}

/* NULL if no idle connection will do. */
static struct link *take_from_pool(struct origin *origin, bool is_read)
{
    int64_t now = clock_now();
    for (struct link *link = LIST_FIRST(&origin->idle), *next; link; link = next) {
        next = LIST_NEXT(link, entry);
        int64_t idled = now - leave_pool(link)->idle_since;
        if (idled <= UNCHECKED_IDLE_LIMIT ||
            ((is_read || idled <= WRITE_IDLE_LIMIT) && stream_quiet(link->stream)))
            return link;
        link_free(link);
    }
    return NULL;
}

static void fetch_free(struct fetch *fetch)
{
    LIST_REMOVE(fetch, entry);
    dial_cancel(fetch->dial);
    link_free(fetch->link);
    free(fetch);
}

static void finish(struct fetch *fetch, enum fetch_result result, const char *problem)
{
    const struct fetch_watcher *watcher = fetch->watcher;
    void *context = fetch->context;
    fetch_free(fetch);
    watcher->done(context, result, problem);
}

static void fail(struct fetch *fetch, const char *what, const char *cause)
{
    struct error problem;
    error_format(&problem, "%s %s: %s", what, fetch->origin->url.text, cause);
    finish(fetch, fetch->sent ? FETCH_BROKEN : FETCH_UNSENT, problem.message);
}

static void send_body(struct fetch *fetch)
{
    const struct buffer *body = &fetch->request->body;
    struct stream *stream = fetch->link->stream;
    do {
        size_t left = body->len - fetch->body_sent;
        size_t len = left < BODY_SLICE ? left : BODY_SLICE;
        stream_queue(stream, buffer_text(body) + fetch->body_sent, len);
        fetch->body_sent += len;
    } while (fetch->body_sent < body->len && !stream_full(stream));
}

static bool method_expects_body(const char *method)
{
    return text_equal(method, "POST") || text_equal(method, "PUT") || text_equal(method, "PATCH");
}

static void write_head(struct origin *origin, const struct message *request)
{
    struct buffer *out = &origin->head;
    const struct url *url = &origin->url;
    bool to_proxy = origin->via.host && !url->secure;
    buffer_clear(out);
    head_add_request_line(out, request->method, to_proxy ? url->text : url->prefix,
                          request->target);
    head_add_header(out, "Host", url->authority);
    if (to_proxy && origin->via.authorization)
        head_add_header(out, "Proxy-Authorization", origin->via.authorization);
    head_add_headers(out, request, "Host");
    if (url->authorization && !message_header(request, "Authorization"))
        head_add_header(out, "Authorization", url->authorization);
    if (request->body.len || method_expects_body(request->method))
        head_add_length(out, request->body.len);
    buffer_add_text(out, "\r\n");
}

static void send_request(struct fetch *fetch, struct link *link)
{
    struct origin *origin = fetch->origin;
    link->fetch = fetch;
    fetch->link = link;
    fetch->sent = true;
    fetch->body_sent = 0;
    parser_start(&link->parser,
                 text_equal(fetch->request->method, "HEAD") ? PARSE_REPLY_TO_HEAD : PARSE_REPLY);
    if (fetch->paused)
        stream_pause(link->stream);
    write_head(origin, fetch->request);
    stream_queue(link->stream, origin->head.data, origin->head.len);
    send_body(fetch);
}

static void complete(struct fetch *fetch, size_t surplus)
{
    struct link *link = fetch->link;
    bool all_sent = fetch->body_sent == fetch->request->body.len && !stream_backlog(link->stream) &&
                    !stream_full(link->stream);
    if (link->parser.keep_alive && all_sent && !surplus && fetch->origin->idle_count < IDLE_CAP) {
        fetch->link = NULL;
        join_pool(link);
    }
    finish(fetch, FETCH_DONE, NULL);
}

/* Hands over what the input holds, and gives the step at which it stopped. */
static enum parser_step deliver(struct fetch *fetch, struct bytes *input)
{
    struct parser *parser = &fetch->link->parser;
    while (fetch->state != FETCH_CANCELLED) {
        enum parser_step step = parser_next(parser, input);
        if (step == PARSED_HEAD) {
            struct message *head = parser->message;
            parser->message = NULL;
            fetch->has_head = true;
            fetch->watcher->head(fetch->context, head, parser->length);
        } else if (step == PARSED_BODY) {
            fetch->watcher->data(fetch->context, parser->piece.data, parser->piece.len);
        } else {
            return step;
        }
    }
    return PARSED_NOTHING;
}

static void on_data(void *context, const char *data, size_t len)
{
    struct link *link = context;
    struct fetch *fetch = link->fetch;
    if (!fetch) {
        link_free(leave_pool(link));
        return;
    }
    struct bytes input = { data, len };
    fetch->may_repeat = false;
    fetch->state = FETCH_DELIVERING;
    enum parser_step step = deliver(fetch, &input);
    if (fetch->state == FETCH_CANCELLED)
        fetch_free(fetch);
    else if (step == PARSED_END)
        complete(fetch, input.len);
    else if (step == PARSED_BAD)
        fail(fetch, "a malformed reply came from", link->parser.problem);
    else
        fetch->state = FETCH_WAITING;
}

static void on_drained(void *context)
{
    struct link *link = context;
    if (link->fetch)
        send_body(link->fetch);
}

static void dial_for(struct fetch *fetch);

static void on_ended(void *context, const char *problem)
{
    struct link *link = context;
    struct fetch *fetch = link->fetch;
    if (!fetch) {
        link_free(leave_pool(link));
    } else if (fetch->may_repeat) {
        fetch->link = NULL;
        link_free(link);
        dial_for(fetch);
    } else if (!problem && parser_ends_at_close(&link->parser)) {
        finish(fetch, FETCH_DONE, NULL);
    } else {
        fail(fetch, fetch->has_head ? "only part of a reply came from" : "no reply came from",
             problem ? problem : "it closed the connection");
    }
}

static void on_dialled(void *context, struct stream *stream, const char *problem)
{
    static const struct stream_watcher watcher = { .data = on_data,
                                                   .drained = on_drained,
                                                   .ended = on_ended };
    struct fetch *fetch = context;
    fetch->dial = NULL;
    if (!stream) {
        fail(fetch, "cannot connect to", problem);
        return;
    }
    struct link *link = xcalloc(1, sizeof(*link));
    link->origin = fetch->origin;
    link->stream = stream;
    stream_watch(stream, &watcher, link);
    send_request(fetch, link);
}

static void dial_for(struct fetch *fetch)
{
    struct origin *origin = fetch->origin;
    fetch->may_repeat = false;
    fetch->dial = dial_start(origin->base, &origin->url, origin->via.host ? &origin->via : NULL,
                             &origin->addresses, on_dialled, fetch);
}

static struct fetch *start(struct origin *origin, const struct message *request, bool is_read,
                           const struct fetch_watcher *watcher, void *context)
{
    struct fetch *fetch = xmalloc(sizeof(*fetch));
    *fetch = (struct fetch){ .origin = origin,
                             .request = request,
                             .may_repeat = is_read,
                             .watcher = watcher,
                             .context = context };
    LIST_INSERT_HEAD(&origin->fetches, fetch, entry);
    struct link *link = take_from_pool(origin, is_read);
    if (link)
        send_request(fetch, link);
    else
        dial_for(fetch);
    return fetch;
}

struct fetch *fetch_start(struct origin *origin, const struct message *request,
                          const struct fetch_watcher *watcher, void *context)
{
    bool is_read = text_equal(request->method, "GET") || text_equal(request->method, "HEAD");
    return start(origin, request, is_read, watcher, context);
}

struct fetch *fetch_start_write(struct origin *origin, const struct message *request,
                                const struct fetch_watcher *watcher, void *context)
{
    return start(origin, request, false, watcher, context);
}

void fetch_pause(struct fetch *fetch)
{
    fetch->paused = true;
    if (fetch->link)
        stream_pause(fetch->link->stream);
}

void fetch_resume(struct fetch *fetch)
{
    fetch->paused = false;
    if (fetch->link)
        stream_resume(fetch->link->stream);
}

void fetch_cancel(struct fetch *fetch)
{
    if (fetch->state == FETCH_WAITING)
        fetch_free(fetch);
    else
        fetch->state = FETCH_CANCELLED;
}

struct origin *origin_new_via(struct event_base *base, const struct url *url, const struct url *via)
{
    struct origin *origin = xcalloc(1, sizeof(*origin));
    origin->base = base;
    url_copy(&origin->url, url);
    if (via)
        url_copy(&origin->via, via);
    if (url->secure)
        tls_load_trust();
    return origin;
}

struct origin *origin_new(struct event_base *base, const char *url, struct error *err)
{
    struct url parsed;
    if (!url_parse(url, &parsed, err))
        return NULL;
    struct origin *origin = origin_new_via(base, &parsed, NULL);
    url_release(&parsed);
    return origin;
}

void origin_free(struct origin *origin)
{
    if (!origin)
        return;
    for (struct fetch *fetch = LIST_FIRST(&origin->fetches), *next; fetch; fetch = next) {
        next = LIST_NEXT(fetch, entry);
        fetch_free(fetch);
    }
    origin_flush(origin);
    url_release(&origin->via);
    url_release(&origin->url);
    buffer_release(&origin->head);
    free(origin);
}

const char *origin_url(const struct origin *origin)
{
    return origin->url.text;
}

const struct url *origin_address(const struct origin *origin)
{
    return &origin->url;
}

const struct url *origin_via(const struct origin *origin)
{
    return origin->via.host ? &origin->via : NULL;
}

const char *origin_host(const struct origin *origin)
{
    return origin->url.host;
}

struct event_base *origin_base(const struct origin *origin)
{
    return origin->base;
}

bool origin_is_loopback(const struct origin *origin)
{
    return url_is_loopback(&origin->url);
}

void origin_flush(struct origin *origin)
{
    for (struct link *link = LIST_FIRST(&origin->idle), *next; link; link = next) {
        next = LIST_NEXT(link, entry);
        link_free(leave_pool(link));
    }
}
