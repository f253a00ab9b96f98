#include "proxy/mcp_stdio.h"

#include "fixtures/mcp_tools.h"
#include "proxy/mcp_session.h"
#include "proxy/shim.h"
#include "proxy/stdio_server.h"
#include "support/json.h"
#include "wire/lines.h"
#include "wire/stream.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum client {
    CLIENT_NEW, /* before the hello */
    CLIENT_TALKING,
    CLIENT_LISTENING, /* its output has ended, and it may still wait for responses */
    CLIENT_GONE,
};

struct mcp_stdio {
    struct mcp_session session;
    const struct stdio_settings *settings;
    unsigned instance;
    enum client client;
    struct stream *shim;
    struct lines lines;
    struct stdio_server *server; /* NULL for the mock */
    bool in_earnest;             /* it was sent more than a probe for its revision */
    struct event *review;
};

struct stdio_call {
    struct mcp_call call;
    struct buffer line; /* as the agent wrote it */
};

static struct mcp_stdio *stdio_of(const struct mcp_call *call)
{
    return (struct mcp_stdio *)call->session;
}

static void review_soon(struct mcp_stdio *stdio)
{
    if (stdio->client >= CLIENT_LISTENING)
        event_active(stdio->review, EV_TIMEOUT, 0);
}

static void to_agent(struct mcp_stdio *stdio, const char *line, size_t len)
{
    if (stdio->client == CLIENT_GONE)
        return;
    stream_queue(stdio->shim, line, len);
    stream_send(stdio->shim, "\n", 1);
    if (stdio->server && stream_full(stdio->shim))
        stdio_server_pause(stdio->server, true);
}

static void to_server(struct mcp_stdio *stdio, const char *line, size_t len)
{
    if (!stdio_server_send(stdio->server, line, len) && stdio->client == CLIENT_TALKING)
        stream_pause(stdio->shim);
}

typedef void sender(struct mcp_stdio *stdio, const char *line, size_t len);

/* Sends a message as it was written if `line` is that, else as we write it. */
static void pass(struct mcp_stdio *stdio, sender *send_to, const json_t *message, const char *line,
                 size_t len)
{
    struct buffer own = { 0 };
    if (!line)
        mcp_dump(&own, message);
    send_to(stdio, line ? line : own.data, line ? len : own.len);
    buffer_release(&own);
}

/* The shim exits when its socket ends, which is the only loss that every client notices. */
static void hang_up(struct mcp_stdio *stdio, const struct mcp_call *spared)
{
    if (stdio->client == CLIENT_GONE)
        return;
    stdio->client = CLIENT_GONE;
    stream_shut(stdio->shim);
    stream_resume(stdio->shim);
    if (stdio->server)
        stdio_server_pause(stdio->server, false);
    for (struct mcp_call *call = TAILQ_FIRST(&stdio->session.calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call != spared)
            mcp_call_abandon(call);
    }
    review_soon(stdio);
}

/* Once the client has said its last, ends whichever sides have nothing left to do. */
static void review(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct mcp_stdio *stdio = context;
    bool awaited = false, open_write = mcp_session_has_open_write(&stdio->session, NULL);
    const struct mcp_call *call;
    TAILQ_FOREACH (call, &stdio->session.calls, link)
        awaited |= !mcp_call_is_faulted(call) && (!call->offered || call->live.agent_waits);
    if (stdio->server && !open_write && !awaited)
        stdio_server_end_input(stdio->server);
    else if (!awaited)
        hang_up(stdio, NULL);
}

static void list(struct mcp_call *call, const json_t *request)
{
    if (stdio_server_runs(stdio_of(call)->server))
        pass(stdio_of(call), to_server, request, NULL, 0);
    else
        mcp_session_listed(call->session, NULL);
}

static void send_call(struct mcp_call *call)
{
    const struct buffer *line = &((struct stdio_call *)call)->line;
    if (stdio_server_runs(stdio_of(call)->server))
        pass(stdio_of(call), to_server, call->json, call->live.shortened ? NULL : line->data,
             line->len);
    else
        live_call_failed(&call->live, DELIVERY_UNSENT, NULL,
                         "the MCP server had exited before a call could reach it");
}

static void respond(struct mcp_call *call, const json_t *response)
{
    pass(stdio_of(call), to_agent, response, NULL, 0);
    review_soon(stdio_of(call));
}

static void drop(struct mcp_call *call, enum symptom symptom, const struct message *reply)
{
    (void)symptom, (void)reply;
    hang_up(stdio_of(call), call);
}

static void destroy(struct mcp_call *call)
{
    review_soon(stdio_of(call));
    buffer_release(&((struct stdio_call *)call)->line);
    free(call);
}

static void from_agent(struct mcp_stdio *stdio, json_t *message, const char *line, size_t len)
{
    stdio->in_earnest |= !jget_is(message, "method", "server/discover");
    if (mcp_is_call(message)) {
        struct stdio_call *call = xcalloc(1, sizeof(*call));
        call->call.json = json_incref(message);
        if (line)
            buffer_add(&call->line, line, len);
        mcp_session_offer(&stdio->session, &call->call);
    } else if (mcp_session_swallows(&stdio->session, message, NULL)) {
        review_soon(stdio);
    } else if (stdio->server) {
        pass(stdio, to_server, message, line, len);
    } else {
        json_t *response =
            mcp_tools_respond(relay_settings(stdio->session.relay)->contracts, message);
        if (response)
            pass(stdio, to_agent, response, NULL, 0);
        json_decref(response);
    }
}

static bool betrays_fault(const struct mcp_stdio *stdio, const json_t *message)
{
    const struct mcp_call *call;
    TAILQ_FOREACH (call, &stdio->session.calls, link)
        if (mcp_call_is_faulted(call) && mcp_call_awaits_server(call) &&
            mcp_reports_on(message, call->json))
            return true;
    return false;
}

static struct mcp_call *first_at_server(const struct mcp_stdio *stdio)
{
    struct mcp_call *call;
    TAILQ_FOREACH (call, &stdio->session.calls, link)
        if (mcp_call_awaits_server(call))
            break;
    return call;
}

/* A server that waited for a client which can no longer answer would never finish its call. */
static void answer_for_client(struct mcp_stdio *stdio, const json_t *request)
{
    bool is_ping = jget_is(request, "method", "ping");
    const struct mcp_call *call = first_at_server(stdio);
    if (!is_ping && call && mcp_call_is_faulted(call))
        mcp_session_unheard(&stdio->session);
    json_t *response = is_ping ? mcp_pong_new(request)
                               : mcp_error_new(request, RPC_INTERNAL_ERROR, "The client has gone.");
    pass(stdio, to_server, response, NULL, 0);
    json_decref(response);
}

static void from_server(void *context, json_t *message, const char *line, size_t len)
{
    struct mcp_stdio *stdio = context;
    struct mcp_call *call = mcp_session_find(&stdio->session, message, NULL);
    if (mcp_answers_listing(message)) {
        mcp_session_listed(&stdio->session, message);
    } else if (call && mcp_call_awaits_server(call)) {
        if (mcp_call_is_direct(call))
            pass(stdio, to_agent, message, line, len);
        mcp_call_responded(call, message, stdio->instance);
        review_soon(stdio);
    } else if (mcp_is_request(message) && stdio->client >= CLIENT_LISTENING) {
        answer_for_client(stdio, message);
    } else if (!call && !betrays_fault(stdio, message)) {
        pass(stdio, to_agent, message, line, len);
    }
}

static void on_server_ready(void *context)
{
    struct mcp_stdio *stdio = context;
    stream_resume(stdio->shim);
}

static void on_server_problem(void *context, const char *problem)
{
    struct mcp_stdio *stdio = context;
    relay_problem(stdio->session.relay, problem);
}

static void on_server_exited(void *context, const char *death)
{
    struct mcp_stdio *stdio = context;
    /* Clients probe in a process of its own, and an old server may die of the question. */
    bool probed = stdio_server_was_asked(stdio->server) && !stdio->in_earnest;
    if (death && !probed)
        relay_problem(stdio->session.relay, death);
    hang_up(stdio, NULL);
    mcp_session_listed(&stdio->session, NULL);
    for (struct mcp_call *call; (call = first_at_server(stdio));)
        live_call_failed(&call->live, DELIVERY_BROKEN, NULL,
                         "the MCP server exited without answering a call");
    event_active(stdio->settings->exited, EV_TIMEOUT, 0);
}

static void take_hello(struct mcp_stdio *stdio, const char *line, size_t len)
{
    const struct stdio_watcher watcher = { from_server, on_server_ready, on_server_problem,
                                           on_server_exited, stdio };
    const struct stdio_settings *settings = stdio->settings;
    struct shim_hello hello;
    struct error err = { "the `retrytrap mcp` that the agent started is of another version" };
    bool ok = shim_hello_parse(&hello, line, len);
    stdio->client = CLIENT_TALKING;
    stdio->session.mocked = !hello.argv[0];
    /* A server's credentials stand in its client's configuration, and it may print them. */
    struct secrets *secrets = recorder_secrets(relay_settings(settings->relay)->recorder);
    secrets_learn_environment(secrets, hello.environment);
    json_decref(secrets_mask_command(secrets, (const char *const *)hello.argv));
    if (ok && hello.argv[0])
        ok = (stdio->server =
                  stdio_server_start(relay_settings(settings->relay)->base, settings->supervisor,
                                     relay_settings(settings->relay)->clock, settings->capture,
                                     &hello, settings->variables, watcher, &err)) != NULL;
    shim_hello_release(&hello);
    if (!ok) {
        relay_problem(settings->relay, err.message);
        hang_up(stdio, NULL);
    }
}

static void take_line(void *context, const char *line, size_t len)
{
    struct mcp_stdio *stdio = context;
    if (stdio->client == CLIENT_NEW) {
        take_hello(stdio, line, len);
        return;
    }
    if (stdio->client != CLIENT_TALKING || !len)
        return;
    if (text_equal(line, SHIM_INPUT_ENDED)) {
        stdio->client = CLIENT_LISTENING;
        review_soon(stdio);
        return;
    }
    json_t *batch = mcp_parse(line, len);
    for (size_t i = 0; i < mcp_count(batch) && stdio->client == CLIENT_TALKING; i++)
        from_agent(stdio, mcp_at(batch, i), json_is_array(batch) ? NULL : line, len);
    /* Some writers escape the method's slash. */
    if (!batch && text_find(line, len, "/call", strlen("/call")))
        relay_problem(stdio->session.relay,
                      "the agent sent a tool call that is not valid JSON-RPC, "
                      "so it could not be faulted or judged");
    if (!batch && stdio->server)
        to_server(stdio, line, len);
    json_decref(batch);
}

static void on_shim_data(void *context, const char *data, size_t len)
{
    struct mcp_stdio *stdio = context;
    if (stdio->client == CLIENT_GONE || lines_feed(&stdio->lines, data, len, take_line, stdio))
        return;
    relay_problem(stdio->session.relay,
                  "the agent sent its MCP server a line of over 64 MiB, which is the limit");
    hang_up(stdio, NULL);
}

static void on_shim_drained(void *context)
{
    struct mcp_stdio *stdio = context;
    if (stdio->server)
        stdio_server_pause(stdio->server, false);
}

static void on_shim_ended(void *context, const char *problem)
{
    (void)problem;
    hang_up(context, NULL);
}

struct mcp_stdio *mcp_stdio_new(const struct stdio_settings *settings, int fd, unsigned instance)
{
    static const struct mcp_transport transport = {
        CARRIER_MCP_STDIO, list, send_call, respond, drop, NULL, destroy
    };
    static const struct stream_watcher watcher = { NULL, on_shim_data, on_shim_drained,
                                                   on_shim_ended };
    struct event_base *base = relay_settings(settings->relay)->base;
    struct mcp_stdio *stdio = xcalloc(1, sizeof(*stdio));
    mcp_session_init(&stdio->session, &transport, settings->relay, true);
    stdio->settings = settings;
    stdio->instance = instance;
    stdio->shim = stream_new(base, fd, &watcher, stdio);
    stdio->review = allocated(evtimer_new(base, review, stdio));
    return stdio;
}

void mcp_stdio_free(struct mcp_stdio *stdio)
{
    mcp_session_release(&stdio->session);
    stdio_server_free(stdio->server);
    stream_free(stdio->shim);
    lines_release(&stdio->lines);
    event_free(stdio->review);
    free(stdio);
}

void mcp_stdio_drain(struct mcp_stdio *stdio, bool then_hang_up)
{
    /* More than a socket holds, and a bound on a shim that outlives the agent and talks on. */
    enum { MOST_READS = 64 };
    for (int reads = 0; reads < MOST_READS && stdio->client != CLIENT_GONE; reads++)
        if (!stream_poll(stdio->shim))
            break;
    if (then_hang_up)
        hang_up(stdio, NULL);
}

void mcp_stdio_stop(struct mcp_stdio *stdio)
{
    if (stdio->server)
        stdio_server_stop(stdio->server);
}

bool mcp_stdio_runs(const struct mcp_stdio *stdio)
{
    return stdio->server && stdio_server_runs(stdio->server);
}

const struct buffer *mcp_stdio_output(const struct mcp_stdio *stdio)
{
    return stdio->server ? stdio_server_stderr(stdio->server) : NULL;
}
