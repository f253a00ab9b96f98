/* MCP over Streamable HTTP, the server's side. A request to the server may outlive
 * the call that it carried, since a stream goes on after the response in it. */
#include "proxy/mcp_http_internal.h"

#include "support/clock.h"
#include "wire/lines.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_RESUMES = 1000 };
/* Between resumes, if the server names no wait. */
#define RESUME_PAUSE (100 * MILLISECOND)

struct upstream_request {
    struct mcp_http *mcp;
    struct client_request *client; /* NULL for a deferred DELETE */
    enum upstream_kind kind;
    struct http_call *call;
    struct message *request, *reply;
    struct fetch *fetch;
    struct sse sse;
    int64_t length; /* that the reply's head promised */
    bool gathers;   /* the agent gets the reply once it is whole */
    bool streams;   /* the reply is server-sent events */
    bool filters;   /* they are passed on one by one, since a withheld one may be among them */
    bool answered;  /* a response has come */
    bool redirected;
    bool is_other; /* the relay knows it by relay_other_request */
    LIST_ENTRY(upstream_request) link;
};

static struct exchange *direct_exchange(const struct upstream_request *upstream)
{
    return upstream->kind == UPSTREAM_DIRECT && upstream->client ? upstream->client->exchange
                                                                 : NULL;
}

static bool is_get(const struct upstream_request *upstream)
{
    return text_equal(upstream->request->method, "GET");
}

/* The agent waits for the head of this stream, and for nothing after it. */
static bool subscribes(const struct upstream_request *upstream)
{
    return text_equal(message_header(upstream->request, "Mcp-Method"), "subscriptions/listen");
}

static void upstream_request_free(struct upstream_request *upstream)
{
    LIST_REMOVE(upstream, link);
    if (upstream->is_other)
        relay_other_request(upstream->mcp->session.relay, false);
    if (upstream->fetch)
        fetch_cancel(upstream->fetch);
    if (upstream->call)
        upstream->call->upstream = NULL;
    if (upstream->client)
        client_request_unref(upstream->client);
    message_free(upstream->request);
    message_free(upstream->reply);
    sse_release(&upstream->sse);
    free(upstream);
}

static struct http_call *take_call(struct upstream_request *upstream)
{
    struct http_call *call = upstream->call;
    if (call)
        call->upstream = NULL;
    upstream->call = NULL;
    return call;
}

static void pass_bytes(struct upstream_request *upstream, const char *data, size_t len)
{
    if (direct_exchange(upstream) && !exchange_write(direct_exchange(upstream), data, len))
        fetch_pause(upstream->fetch);
}

/* The server asks the agent something in the middle of a call whose stream we are reading. */
static void pass_question(struct upstream_request *upstream, const json_t *message)
{
    if (upstream->client->exchange)
        client_request_deliver(upstream->client, message);
    else
        mcp_session_unheard(&upstream->mcp->session);
}

static struct upstream_request *send_adopt(struct mcp_http *mcp, struct client_request *client,
                                           enum upstream_kind kind, struct http_call *call,
                                           struct message *request);

/* Sends each DELETE whose session has no write open any more. */
static void send_deferred_deletes(struct mcp_http *mcp)
{
    size_t kept = 0;
    for (size_t i = 0; i < mcp->deferred_delete_count; i++) {
        struct message *deferred_delete = mcp->deferred_deletes[i];
        if (mcp_session_has_open_write(&mcp->session,
                                       message_header(deferred_delete, MCP_SESSION_HEADER)))
            mcp->deferred_deletes[kept++] = deferred_delete;
        else
            send_adopt(mcp, NULL, UPSTREAM_READ, NULL, deferred_delete);
    }
    mcp->deferred_delete_count = kept;
}

static void take_response(struct upstream_request *upstream, struct mcp_call *call,
                          json_t *response)
{
    struct http_call *http = (struct http_call *)call;
    if (upstream->kind == UPSTREAM_READ && mcp_call_is_direct(call))
        client_request_deliver(http->client, response);
    if (http->upstream) {
        http->upstream->answered = true;
        take_call(http->upstream);
    }
    mcp_call_responded(call, response, 0);
    send_deferred_deletes(upstream->mcp);
}

/* False if the agent must not get this message. */
static bool take_message(struct upstream_request *upstream, json_t *message)
{
    struct mcp_session *session = &upstream->mcp->session;
    bool is_response = mcp_is_response(message);
    if (upstream->kind == UPSTREAM_LISTING) {
        if (is_response && !upstream->answered) {
            upstream->answered = true;
            mcp_session_listed(session, message);
        }
        return false;
    }
    /* In the reply to a call's own POST even an error with no id is its response. */
    if (upstream->call && is_response && is_get(upstream) &&
        !mcp_same_id(upstream->call->call.json, message))
        return false;
    struct mcp_call *call =
        upstream->call && is_response
            ? &upstream->call->call
            : mcp_session_find(session, message, client_request_scope(upstream->client));
    if (call && (upstream->call || upstream->filters)) {
        /* Also to an agent that lost the stream by itself, and has resumed it. */
        bool passes = call->live.treatment == TREAT_PASS;
        upstream->answered = true;
        if (mcp_call_awaits_server(call))
            take_response(upstream, call, message);
        return passes;
    }
    if (upstream->kind != UPSTREAM_READ || upstream->answered)
        return true;
    if (mcp_is_request(message))
        pass_question(upstream, message);
    else if (!upstream->call || !mcp_call_is_faulted(&upstream->call->call))
        client_request_deliver(upstream->client, message);
    return true;
}

static bool take_messages(struct upstream_request *upstream, const struct buffer *text)
{
    json_t *batch = mcp_parse(text->data, text->len);
    bool passes = true;
    for (size_t i = 0; i < mcp_count(batch); i++)
        passes &= take_message(upstream, mcp_at(batch, i));
    json_decref(batch);
    return passes;
}

static void on_event(void *context, const struct sse *event)
{
    struct upstream_request *upstream = context;
    if (take_messages(upstream, &event->data) && upstream->filters)
        pass_bytes(upstream, event->raw.data, event->raw.len);
}

static bool is_read(const struct upstream_request *upstream)
{
    return upstream->client && (upstream->kind != UPSTREAM_DIRECT || upstream->call ||
                                upstream->filters || upstream->gathers);
}

static void on_head(void *context, struct message *head, int64_t length)
{
    struct upstream_request *upstream = context;
    if (upstream->is_other && subscribes(upstream)) {
        upstream->is_other = false;
        relay_other_request(upstream->mcp->session.relay, false);
    }
    upstream->reply = head;
    upstream->streams = message_has_type(head, "text/event-stream");
    upstream->filters = upstream->streams && upstream->kind == UPSTREAM_DIRECT && is_get(upstream);
    route_keep_location_inside(upstream->mcp->route, head, route_mcp_base(upstream->mcp->route),
                               upstream->call);
    upstream->length = length;
    upstream->gathers = upstream->call && !upstream->streams && reply_is_gathered(head, length);
    if (direct_exchange(upstream) && !upstream->gathers) {
        exchange_begin(direct_exchange(upstream), head, upstream->filters ? -1 : length);
        upstream->client->streaming = true;
    }
}

static bool gave_id(const struct upstream_request *upstream)
{
    return upstream->sse.last_id && *upstream->sse.last_id;
}

static void resume_later(struct upstream_request *upstream, struct http_call *call)
{
    if (upstream->sse.retry)
        call->retry = upstream->sse.retry;
    if (gave_id(upstream)) {
        free(call->resume_id);
        call->resume_id = xstrdup(upstream->sse.last_id);
    }
    if (upstream->kind != UPSTREAM_DIRECT || !mcp_call_is_direct(&call->call))
        upstream_request_resume(call);
}

/* The upstream request has ended and its call has had no response. */
static void settle_unanswered(struct upstream_request *upstream, enum fetch_result result,
                              const char *problem)
{
    struct http_call *call = take_call(upstream);
    struct live_call *live = &call->call.live;
    int status = upstream->reply ? upstream->reply->status : 0;
    if (is_get(upstream) && (status >= 300 || !upstream->streams)) {
        /* This status is about the resume. It does not say that the call never ran. */
        live_call_failed(live, DELIVERY_BROKEN, NULL,
                         problem
                             ? problem
                             : "the MCP server ended its reply to a tool call with no response, "
                               "and would not resume it");
    } else if (status >= 300) {
        if (upstream->kind == UPSTREAM_READ && mcp_call_is_direct(&call->call)) {
            json_t *response = mcp_response_new(call->call.json, upstream->reply, NULL);
            client_request_deliver(call->client, response);
            json_decref(response);
        }
        /* A redirect is sent again to its new place, and that is no retry. */
        struct message *reply = message_copy(upstream->reply);
        if (status == 307 || status == 308)
            reply_set_kind(reply, REPLY_NEEDS_INPUT);
        live_call_replied(live, reply);
    } else if (upstream->streams && (gave_id(upstream) || call->resume_id) &&
               call->resumes++ < MOST_RESUMES) {
        resume_later(upstream, call);
    } else {
        if (!problem)
            problem = status == 202
                          ? "the MCP server answers over the old HTTP+SSE transport, which "
                            "retrytrap does not read; use Streamable HTTP or stdio"
                          : "the MCP server ended its reply to a tool call with no response";
        live_call_failed(live, result == FETCH_UNSENT ? DELIVERY_UNSENT : DELIVERY_BROKEN, NULL,
                         problem);
    }
}

static void end_direct(struct upstream_request *upstream, enum fetch_result result,
                       const char *problem)
{
    struct exchange *exchange = direct_exchange(upstream);
    if (!upstream->reply)
        relay_problem(upstream->mcp->route->relay, problem);
    if (!exchange)
        return;
    upstream->client->exchange = NULL;
    if (upstream->reply) {
        if (upstream->gathers) {
            exchange_begin(exchange, upstream->reply, upstream->length);
            exchange_write(exchange, upstream->reply->body.data, upstream->reply->body.len);
        }
        (result == FETCH_DONE ? exchange_end : exchange_close)(exchange);
        return;
    }
    struct message *error = reply_new_error(502, problem);
    exchange_reply(exchange, error);
    message_free(error);
}

/* The agent follows its own redirects, but a listing is ours. False if there is none to follow. */
static bool follow_redirect(struct upstream_request *upstream)
{
    const struct route *route = upstream->mcp->route;
    bool moved =
        upstream->reply && (upstream->reply->status == 307 || upstream->reply->status == 308);
    const char *target = moved ? message_header(upstream->reply, "Location") : NULL;
    if (target && text_starts(target, route->url))
        target += strlen(route->url);
    if (!target || *target != '/' || upstream->redirected)
        return false;
    struct message *request = message_copy(upstream->request);
    request->target = message_keep(request, target, strlen(target));
    route_aim_at_mcp(route, request);
    send_adopt(upstream->mcp, upstream->client, UPSTREAM_LISTING, NULL, request)->redirected = true;
    return true;
}

static void on_done(void *context, enum fetch_result result, const char *problem)
{
    struct upstream_request *upstream = context;
    upstream->fetch = NULL;
    if (upstream->kind == UPSTREAM_DIRECT)
        end_direct(upstream, result, problem);
    /* An HTTP error says more about a call than the JSON-RPC error inside it. */
    if (result == FETCH_DONE && is_read(upstream) && !upstream->streams &&
        upstream->reply->status < 300)
        take_messages(upstream, &upstream->reply->body);
    if (upstream->kind == UPSTREAM_LISTING && !upstream->answered && !follow_redirect(upstream))
        mcp_session_listed(&upstream->mcp->session, NULL);
    if (upstream->call)
        settle_unanswered(upstream, result, problem);
    send_deferred_deletes(upstream->mcp);
    upstream_request_free(upstream);
}

static void on_data(void *context, const char *data, size_t len)
{
    struct upstream_request *upstream = context;
    if (!upstream->filters && !upstream->gathers)
        pass_bytes(upstream, data, len);
    if (!is_read(upstream) ||
        (upstream->streams ? sse_feed(&upstream->sse, data, len, on_event, upstream)
                           : buffer_add_capped(&upstream->reply->body, data, len, BODY_CAP)))
        return;
    fetch_cancel(upstream->fetch);
    upstream->streams = false;
    on_done(upstream, FETCH_BROKEN,
            "the MCP server sent a message of over 64 MiB, which is the limit");
}

static struct upstream_request *send_adopt(struct mcp_http *mcp, struct client_request *client,
                                           enum upstream_kind kind, struct http_call *call,
                                           struct message *request)
{
    static const struct fetch_watcher watcher = { on_head, on_data, on_done };
    struct upstream_request *upstream = xmalloc(sizeof(*upstream));
    *upstream = (struct upstream_request){
        .mcp = mcp, .client = client, .kind = kind, .call = call, .request = request
    };
    if (client)
        client->users++;
    if (call)
        call->upstream = upstream;
    LIST_INSERT_HEAD(&mcp->upstream_requests, upstream, link);
    /* A GET is a stream that stays open, and that nobody waits for. */
    if ((upstream->is_other = !call && !is_get(upstream)))
        relay_other_request(mcp->session.relay, true);
    /* Without this header a server may choose any coding (RFC 9110, section 12.5.3). */
    message_set_header(request, "Accept-Encoding", "identity");
    upstream->fetch = fetch_start(mcp->route->upstream, request, &watcher, upstream);
    return upstream;
}

/* In 2026-07-28 these headers repeat parts of the body, and must agree with it. */
static void forget_body_headers(struct message *request)
{
    message_remove_header(request, "Mcp-Name");
    for (size_t i = request->header_count; i-- > 0;)
        if (i < request->header_count && !strncasecmp(request->headers[i].name, "Mcp-Param-", 10))
            message_remove_header(request, request->headers[i].name);
}

void upstream_request_start(struct client_request *client, enum upstream_kind kind,
                            struct http_call *call, const json_t *message)
{
    struct message *request = message_copy(client->request);
    if (message) {
        buffer_clear(&request->body);
        mcp_dump(&request->body, message);
    }
    if (kind == UPSTREAM_LISTING && message_header(request, "Mcp-Method")) {
        forget_body_headers(request);
        message_set_header(request, "Mcp-Method", "tools/list");
    }
    send_adopt(client->mcp, client, kind, call, request);
}

static void send_resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct http_call *call = context;
    if (!mcp_call_awaits_server(&call->call))
        return;
    struct message *request = message_copy(call->client->request);
    request->method = "GET";
    buffer_clear(&request->body);
    message_remove_header(request, "Content-Type");
    message_set_header(request, "Accept", "text/event-stream");
    message_set_header(request, "Last-Event-ID", call->resume_id);
    send_adopt(call->client->mcp, call->client, UPSTREAM_READ, call, request);
}

void upstream_request_resume(struct http_call *call)
{
    struct event_base *base = relay_settings(call->call.session->relay)->base;
    struct timeval wait =
        clock_timeval(call->retry || !call->resumption ? call->retry : RESUME_PAUSE);
    if (!call->resumption)
        call->resumption = allocated(evtimer_new(base, send_resume, call));
    evtimer_add(call->resumption, &wait);
}

void upstream_request_detach(struct upstream_request *upstream)
{
    take_call(upstream);
    upstream->answered = true;
    /* Only a read goes away before its response, and closing is how 2026-07-28 cancels one. */
    if (!direct_exchange(upstream))
        upstream_request_free(upstream);
}

void upstream_requests_agent_left(struct client_request *client)
{
    for (struct upstream_request *upstream = LIST_FIRST(&client->mcp->upstream_requests), *next;
         upstream; upstream = next) {
        next = LIST_NEXT(upstream, link);
        if (upstream->client == client && upstream->kind == UPSTREAM_DIRECT && !upstream->call)
            upstream_request_free(upstream);
        else if (upstream->client == client && upstream->fetch)
            fetch_resume(upstream->fetch);
    }
}

void upstream_requests_agent_ready(struct client_request *client)
{
    struct upstream_request *upstream;
    LIST_FOREACH (upstream, &client->mcp->upstream_requests, link)
        if (upstream->client == client && upstream->fetch)
            fetch_resume(upstream->fetch);
}

void upstream_requests_free(struct mcp_http *mcp)
{
    for (struct upstream_request *upstream = LIST_FIRST(&mcp->upstream_requests), *next; upstream;
         upstream = next) {
        next = LIST_NEXT(upstream, link);
        upstream->is_other = false; /* the relay has been freed */
        upstream_request_free(upstream);
    }
}
