#include "proxy/http.h"

#include "proxy/live_call.h"
#include "proxy/model_calls.h"

#include <stdlib.h>
#include <string.h>

struct plain_http_call {
    struct live_call live;
    struct route *route;
    struct exchange *exchange; /* NULL once the agent's side has ended */
    struct fetch *fetch;       /* NULL unless the tool's side is under way */
    struct model_call *model;  /* in place of `fetch`, for a model call */
    struct message *reply;     /* as far as it has come; of a plain read, only the head */
    int64_t length;            /* that its head promised */
    bool direct;
    bool streams; /* the agent gets the reply as it comes */
};

static struct plain_http_call *http_of(struct live_call *live)
{
    return (struct plain_http_call *)live;
}

static struct exchange *take_exchange(struct plain_http_call *http)
{
    struct exchange *exchange = http->exchange;
    http->exchange = NULL;
    return exchange;
}

/* A plain read is only passed on, unless the relay wants its reply. */
static bool keeps_reply(const struct plain_http_call *http)
{
    return http->live.call->tool->role != ROLE_READ || !http->direct;
}

static struct fetch *fetch_of(const struct plain_http_call *http)
{
    return http->model ? model_call_fetch(http->model) : http->fetch;
}

static void cancel(struct plain_http_call *http)
{
    if (http->model)
        model_call_cancel(http->model);
    if (http->fetch)
        fetch_cancel(http->fetch);
}

/* The real host of a read that the mock could answer in its place; else NULL. */
static struct real_host *captured_host(const struct plain_http_call *http)
{
    return text_equal(http->live.request->method, "POST") ? NULL : http->route->captured;
}

static void note_reached(struct plain_http_call *http, struct real_host *real)
{
    struct error text;
    real->reach = HOST_REACHED;
    error_format(&text, "GET and HEAD requests went to the real %s", origin_host(real->origin));
    relay_remark(http->route->relay, text.message);
}

/* A host that has never answered is the mock's for the whole run, so that episodes stay alike. */
static bool falls_back(struct plain_http_call *http, const char *problem)
{
    struct real_host *real = captured_host(http);
    if (!real || real->reach == HOST_REACHED)
        return false;
    struct error text;
    real->reach = HOST_UNREACHABLE;
    error_format(&text, "the mock answered reads too, with nothing but what it had made: %s",
                 problem);
    relay_remark(http->route->relay, text.message);
    live_call_use_mock(&http->live);
    return true;
}

static void on_head(void *context, struct message *head, int64_t length)
{
    struct plain_http_call *http = context;
    route_keep_location_inside(http->route, head, http->route->url,
                               http->live.call->tool->role == ROLE_WRITE);
    if (captured_host(http))
        note_reached(http, captured_host(http));
    http->reply = head;
    http->length = length;
    http->streams = http->direct &&
                    (http->live.call->tool->role == ROLE_READ || !reply_is_gathered(head, length));
    if (http->streams && http->exchange)
        exchange_begin(http->exchange, head, length);
}

static void on_done(void *context, enum fetch_result result, const char *problem)
{
    struct plain_http_call *http = context;
    struct message *reply = http->reply;
    http->reply = NULL;
    http->fetch = NULL;
    http->model = NULL;
    if (result == FETCH_UNSENT && falls_back(http, problem))
        return;
    if (reply)
        route_notice_links(http->route, reply);
    if (reply && http->direct && http->exchange) {
        if (!http->streams) {
            exchange_begin(http->exchange, reply, http->length);
            exchange_write(http->exchange, reply->body.data, reply->body.len);
        }
        (result == FETCH_DONE ? exchange_end : exchange_close)(take_exchange(http));
    }
    if (result == FETCH_DONE)
        live_call_replied(&http->live, reply);
    else
        live_call_failed(&http->live, result == FETCH_UNSENT ? DELIVERY_UNSENT : DELIVERY_BROKEN,
                         reply, problem);
}

static void on_data(void *context, const char *data, size_t len)
{
    struct plain_http_call *http = context;
    if (keeps_reply(http) && !buffer_add_capped(&http->reply->body, data, len, BODY_CAP)) {
        cancel(http);
        on_done(http, FETCH_BROKEN,
                "the reply to a write or lookup is over 64 MiB, too large to record; if the call "
                "is a plain read, declare it as one in a contract");
        return;
    }
    if (http->streams && http->exchange && !exchange_write(http->exchange, data, len) &&
        fetch_of(http))
        fetch_pause(fetch_of(http));
}

static void forward(struct live_call *live, bool direct)
{
    static const struct fetch_watcher watcher = { on_head, on_data, on_done };
    struct plain_http_call *http = http_of(live);
    struct message *request = live->shortened ? live->shortened : live->request;
    http->direct = direct;
    /* These replies have to be read, and to be made stale, so they must come plain and whole. */
    if (keeps_reply(http))
        message_remove_header(request, "Accept-Encoding");
    if (live->about_fault) {
        message_remove_header(live->request, "If-None-Match");
        message_remove_header(live->request, "If-Modified-Since");
    }
    if ((http->model = live_call_ask_model(live, http->route->upstream, &watcher, http)))
        return;
    http->fetch = (live->call->tool->role == ROLE_WRITE ? fetch_start_write : fetch_start)(
        http->route->upstream, request, &watcher, http);
}

static void answer(struct live_call *live, const struct message *reply)
{
    exchange_reply(take_exchange(http_of(live)), reply);
}

static void fail(struct live_call *live, enum symptom symptom, const struct message *reply)
{
    struct exchange *exchange = take_exchange(http_of(live));
    if (reply && symptom == SYMPTOM_CLOSE) {
        exchange_begin(exchange, reply, -1);
        exchange_write(exchange, reply->body.data, reply->body.len);
    }
    if (reply && symptom != SYMPTOM_CLOSE)
        (symptom == SYMPTOM_TRUNCATE ? exchange_truncate : exchange_reply)(exchange, reply);
    else
        (symptom == SYMPTOM_RESET ? exchange_reset : exchange_close)(exchange);
}

static void destroy(struct live_call *live)
{
    struct plain_http_call *http = http_of(live);
    cancel(http);
    if (http->exchange)
        exchange_close(http->exchange);
    message_free(http->reply);
    free(http);
}

static void on_drained(void *context)
{
    struct plain_http_call *http = context;
    if (fetch_of(http))
        fetch_resume(fetch_of(http));
}

static void on_gone(void *context)
{
    struct plain_http_call *http = context;
    http->exchange = NULL;
    on_drained(http);
    live_call_abandoned(&http->live, http->streams ? http->reply : NULL);
}

void http_offer(struct route *route, struct exchange *exchange, struct message *request)
{
    static const struct transport transport = { forward, answer, fail, NULL, destroy };
    static const struct exchange_watcher watcher = { on_gone, on_drained };
    struct plain_http_call *http = xmalloc(sizeof(*http));
    *http = (struct plain_http_call){
        .live = { .transport = &transport, .request = request, .mocked = !route->upstream },
        .route = route,
        .exchange = exchange,
    };
    exchange_watch(exchange, &watcher, http);
    relay_offer(route->relay, &http->live);
}
