#include "commands/probe/mcp_client.h"

#include "contracts/exact.h"
#include "proxy/stdio_server.h"
#include "support/clock.h"
#include "support/json.h"
#include "wire/lines.h"
#include "wire/mcp.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#define LAST_WITH_HANDSHAKE "2025-11-25"
#define FIRST_WITHOUT "2026-07-28"
#define META "io.modelcontextprotocol/"

enum { PAGE_CAP = 1000, TOOL_CAP = 100000 };

extern char **environ;

struct mcp_client {
    struct peer *peer; /* NULL over stdio */
    const struct message *headers;
    char *session;

    struct event_base *base;
    struct supervisor *supervisor;
    struct stdio_server *server;
    int64_t timeout;
    char *trouble; /* why the stdio server will not answer */

    json_t *greeting; /* the result of initialize; NULL if there was no handshake */
    bool stateless;
    json_int_t last_id;

    /* While requests are open. */
    json_t *open, *responses;
    size_t answered;
};

static json_t *client_info_new(void)
{
    return json_pack("{s:s,s:s}", "name", "retrytrap", "version", RETRYTRAP_VERSION);
}

/* Takes the reference to params. */
static json_t *rpc_new(struct mcp_client *client, const char *method, json_t *params)
{
    if (client->stateless) {
        json_t *meta = json_pack("{s:s,s:o,s:{}}", META "protocolVersion", FIRST_WITHOUT,
                                 META "clientInfo", client_info_new(), META "clientCapabilities");
        json_object_update_missing(meta, json_object_get(params, "_meta"));
        json_object_set_new(params, "_meta", meta);
    }
    return json_pack("{s:s,s:I,s:s,s:o}", "jsonrpc", "2.0", "id", ++client->last_id, "method",
                     method, "params", params);
}

static void write_line(struct mcp_client *client, const json_t *message)
{
    struct buffer line = { 0 };
    mcp_dump(&line, message);
    stdio_server_send(client->server, line.data, line.len);
    buffer_release(&line);
}

static void take_response(struct mcp_client *client, json_t *message)
{
    for (size_t i = 0; mcp_is_response(message) && i < json_array_size(client->open); i++)
        if (mcp_same_id(message, json_array_get(client->open, i))) {
            client->answered += json_is_null(json_array_get(client->responses, i));
            json_array_set(client->responses, i, message);
        }
}

static void on_message(void *context, json_t *message, const char *line, size_t len)
{
    (void)line, (void)len;
    struct mcp_client *client = context;
    take_response(client, message);
    if (!mcp_is_request(message))
        return;
    json_t *answer = jget_is(message, "method", "ping")
                         ? json_pack("{s:s,s:O,s:{}}", "jsonrpc", "2.0", "id",
                                     json_object_get(message, "id"), "result")
                         : mcp_error_new(message, RPC_METHOD_NOT_FOUND, "Method not found");
    write_line(client, answer);
    json_decref(answer);
}

static void on_ready(void *context)
{
    (void)context;
}

static void on_trouble(void *context, const char *sentence)
{
    struct mcp_client *client = context;
    if (!client->trouble)
        client->trouble = xstrdup(sentence ? sentence : "the MCP server has exited");
}

static void on_timeout(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct mcp_client *client = context;
    char *sentence = stdio_server_silence(client->server);
    on_trouble(client, sentence);
    free(sentence);
}

static bool ask_stdio(struct mcp_client *client, struct error *err)
{
    size_t count = json_array_size(client->open);
    struct buffer lines = { 0 };
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&lines, i ? "\n" : "");
        mcp_dump(&lines, json_array_get(client->open, i));
    }
    stdio_server_send(client->server, lines.data, lines.len);
    buffer_release(&lines);
    struct event *timer = allocated(evtimer_new(client->base, on_timeout, client));
    const struct timeval limit = clock_timeval(client->timeout);
    evtimer_add(timer, &limit);
    while (client->answered < count && !client->trouble)
        if (event_base_loop(client->base, EVLOOP_ONCE))
            on_trouble(client, "the event loop failed");
    event_free(timer);
    return client->answered == count || error_set(err, "%s", client->trouble);
}

static struct message *http_request_new(const struct mcp_client *client, const char *method,
                                        const json_t *rpc)
{
    struct message *post = request_new(method, peer_mcp_target(client->peer));
    const char *version =
        client->stateless ? FIRST_WITHOUT : jget_text(client->greeting, "protocolVersion");
    message_add_header(post, "Accept", "application/json, text/event-stream");
    if (version)
        message_add_header(post, MCP_VERSION_HEADER, version);
    if (client->session)
        message_add_header(post, MCP_SESSION_HEADER, client->session);
    if (client->stateless && rpc)
        message_add_header(post, "Mcp-Method", jget_text(rpc, "method"));
    if (client->stateless && mcp_is_call(rpc))
        message_add_header(post, "Mcp-Name", mcp_tool_name(rpc));
    for (size_t i = 0; i < client->headers->header_count; i++)
        message_set_header(post, client->headers->headers[i].name,
                           client->headers->headers[i].value);
    if (rpc) {
        message_set_header(post, "Content-Type", "application/json");
        mcp_dump(&post->body, rpc);
    }
    return post;
}

static void take_bytes(struct mcp_client *client, const struct buffer *bytes)
{
    json_t *batch = mcp_parse(bytes->data, bytes->len);
    for (size_t i = 0; i < mcp_count(batch); i++)
        take_response(client, mcp_at(batch, i));
    json_decref(batch);
}

static void on_event(void *context, const struct sse *event)
{
    take_bytes(context, &event->data);
}

static bool take_reply(struct mcp_client *client, size_t index, const struct message *reply,
                       struct error *err)
{
    const json_t *rpc = json_array_get(client->open, index);
    const char *session = message_header(reply, MCP_SESSION_HEADER);
    if (session && !client->session && reply->status / 100 == 2)
        client->session = xstrdup(session);
    struct sse events = { 0 };
    if (message_has_type(reply, "text/event-stream"))
        sse_feed(&events, reply->body.data, reply->body.len, on_event, client);
    else
        take_bytes(client, &reply->body);
    sse_release(&events);
    if (!json_is_null(json_array_get(client->responses, index)))
        return true;
    /* A server with no handshake may turn it down before it has read the id. */
    if (reply->status == 400 && jget_is(rpc, "method", "initialize"))
        return !json_array_set_new(client->responses, index, json_object());
    return error_set(err, "%s%s answered %s with HTTP %d and no MCP response; %s",
                     peer_url(client->peer), peer_mcp_target(client->peer),
                     jget_text(rpc, "method"), reply->status,
                     reply->status == 401 || reply->status == 403
                         ? "give credentials with --header 'Authorization: Bearer ...'"
                         : "is that its Streamable HTTP endpoint?");
}

static bool ask_http(struct mcp_client *client, struct error *err)
{
    size_t count = json_array_size(client->open);
    struct message **posts = xcalloc(2 * count, sizeof(struct message *)),
                   **replies = posts + count;
    for (size_t i = 0; i < count; i++)
        posts[i] = http_request_new(client, "POST", json_array_get(client->open, i));
    bool ok = peer_send(client->peer, posts, count, replies, err);
    for (size_t i = 0; i < count; i++) {
        ok = ok && take_reply(client, i, replies[i], err);
        message_free(posts[i]);
        message_free(replies[i]);
    }
    free(posts);
    return ok;
}

/* Sends an array of requests together, and gives their responses. Takes the reference. */
static json_t *ask_all(struct mcp_client *client, json_t *requests, struct error *err)
{
    json_t *responses = client->responses = json_array();
    client->open = requests;
    client->answered = 0;
    while (json_array_size(responses) < json_array_size(requests))
        json_array_append_new(responses, json_null());
    bool ok = client->peer ? ask_http(client, err) : ask_stdio(client, err);
    client->open = client->responses = NULL;
    json_decref(requests);
    if (ok)
        return responses;
    json_decref(responses);
    return NULL;
}

static json_t *ask(struct mcp_client *client, const char *method, json_t *params, struct error *err)
{
    json_t *responses = ask_all(client, json_pack("[o]", rpc_new(client, method, params)), err);
    json_t *response = json_incref(json_array_get(responses, 0));
    json_decref(responses);
    return response;
}

/* For a message whose reply says nothing. */
static bool tell_http(struct mcp_client *client, const char *method, const json_t *rpc,
                      struct error *err)
{
    struct message *request = http_request_new(client, method, rpc), *reply = NULL;
    bool ok = peer_send(client->peer, &request, 1, &reply, err);
    message_free(request);
    message_free(reply);
    return ok;
}

static bool greet(struct mcp_client *client, struct error *err)
{
    json_t *response = ask(client, "initialize",
                           json_pack("{s:s,s:{},s:o}", "protocolVersion", LAST_WITH_HANDSHAKE,
                                     "capabilities", "clientInfo", client_info_new()),
                           err);
    if (!response)
        return false;
    client->greeting = json_incref(json_object_get(response, "result"));
    json_decref(response);
    client->stateless = !client->greeting;
    if (client->stateless)
        return true;
    json_t *note = json_pack("{s:s,s:s}", "jsonrpc", "2.0", "method", "notifications/initialized");
    if (!client->peer)
        write_line(client, note);
    bool ok = !client->peer || tell_http(client, "POST", note, err);
    json_decref(note);
    return ok;
}

struct mcp_client *mcp_client_http_new(struct peer *peer, const struct message *headers,
                                       struct error *err)
{
    struct mcp_client *client = xmalloc(sizeof(*client));
    *client = (struct mcp_client){ .peer = peer, .headers = headers };
    if (greet(client, err))
        return client;
    mcp_client_free(client);
    return NULL;
}

struct mcp_client *mcp_client_stdio_new(struct event_base *base, const char *const *argv,
                                        int64_t timeout, struct error *err)
{
    struct mcp_client *client = xmalloc(sizeof(*client));
    *client = (struct mcp_client){ .base = base, .timeout = timeout };
    char here[] = ".";
    const struct shim_hello hello = { here, (char **)argv, environ };
    const struct stdio_watcher watcher = { on_message, on_ready, on_trouble, on_trouble, client };
    client->supervisor = supervisor_new(base, err);
    if (client->supervisor)
        client->server =
            stdio_server_start(base, client->supervisor, NULL, NULL, &hello, NULL, watcher, err);
    if (client->server && greet(client, err))
        return client;
    mcp_client_free(client);
    return NULL;
}

void mcp_client_free(struct mcp_client *client)
{
    struct error unused;
    if (!client)
        return;
    if (client->session)
        tell_http(client, "DELETE", NULL, &unused);
    if (client->server && stdio_server_runs(client->server))
        stdio_server_stop(client->server);
    while (client->server && stdio_server_runs(client->server) &&
           !event_base_loop(client->base, EVLOOP_ONCE))
        continue;
    stdio_server_free(client->server);
    if (client->supervisor)
        supervisor_free(client->supervisor);
    json_decref(client->greeting);
    free(client->session);
    free(client->trouble);
    free(client);
}

const char *mcp_client_server_name(const struct mcp_client *client)
{
    return jget_text(json_object_get(client->greeting, "serverInfo"), "name");
}

/* Adds one page, and sets "cursor" in `next`, or removes it after the last. */
static bool list_page(struct mcp_client *client, json_t *tools, json_t *next, struct error *err)
{
    json_t *response = ask(client, "tools/list", json_copy(next), err);
    if (!response)
        return false;
    const json_t *result = json_object_get(response, "result");
    const char *message = jget_text(json_object_get(response, "error"), "message");
    bool ok = !json_array_extend(tools, json_object_get(result, "tools")) ||
              error_set(err, "the MCP server %sgave no list of tools: %.300s",
                        client->stateless ? "refused initialize, and then " : "",
                        message ? message : "its result has no \"tools\"");
    if (json_string_length(json_object_get(result, "nextCursor")))
        json_object_set(next, "cursor", json_object_get(result, "nextCursor"));
    else
        json_object_clear(next);
    json_decref(response);
    return ok;
}

json_t *mcp_client_tools_new(struct mcp_client *client, struct error *err)
{
    json_t *tools = json_array(), *next = json_object();
    bool ok = list_page(client, tools, next, err);
    for (int pages = 1; ok && json_object_size(next); pages++)
        ok = pages < PAGE_CAP && json_array_size(tools) < TOOL_CAP
                 ? list_page(client, tools, next, err)
                 : error_set(err,
                             "the MCP server's list goes past the limit of %d pages or %d tools",
                             PAGE_CAP, TOOL_CAP);
    json_decref(next);
    if (ok)
        return tools;
    json_decref(tools);
    return NULL;
}

bool mcp_client_send(struct mcp_client *client, struct message *const *requests, size_t count,
                     struct message **replies, struct error *err)
{
    json_t *calls = json_array();
    for (size_t i = 0; i < count; i++) {
        const struct message *request = requests[i];
        const char *meta = request->facts.meta;
        json_t *params = json_pack("{s:o,s:o*,s:o*}", "name", jstring(request->target), "arguments",
                                   exact_parse(request->body.data, request->body.len), "_meta",
                                   meta ? exact_parse(meta, strlen(meta)) : NULL);
        if (!json_object_get(params, "arguments"))
            json_object_set_new(params, "arguments", json_object());
        json_array_append_new(calls, rpc_new(client, MCP_METHOD, params));
    }
    json_t *responses = ask_all(client, calls, err);
    bool ok = responses;
    for (size_t i = 0; i < count; i++)
        replies[i] = ok ? mcp_reply_new(json_array_get(responses, i)) : NULL;
    json_decref(responses);
    return ok;
}
