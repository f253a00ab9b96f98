#include "proxy/mcp_session.h"

#include "contracts/exact.h"
#include "contracts/shipped.h"
#include "fixtures/mcp_tools.h"
#include "store/journal.h"
#include "support/clock.h"
#include "support/json.h"

#include <event2/event.h>
#include <stdlib.h>

/* A server that never lists its tools has every one of them taken for a write. */
#define LISTING_PATIENCE (10 * SECOND)
enum { MOST_PAGES = 100, RPC_TIMED_OUT = -32001 };

static struct mcp_call *call_of(struct live_call *live)
{
    return (struct mcp_call *)live;
}

static void respond_adopt(struct mcp_call *call, json_t *response)
{
    call->session->transport->respond(call, response);
    json_decref(response);
}

/* A tool is known by its name, and keeps what the first server with that name said of it. */
static void check_annotations(const struct mcp_call *call)
{
    const struct tool *tool = call->live.call->tool;
    const char *hint = jget_text(call->session->hints, mcp_tool_name(call->json));
    if (!hint || tool->declared ||
        (tool->role == ROLE_WRITE ? *hint || !tool->promises.idempotent : text_equal(hint, "read")))
        return;
    char *problem = xformat("the MCP tool %s is annotated in two ways, as when two servers share "
                            "its name; say in a contract what it is",
                            tool->name);
    relay_problem(call->session->relay, problem);
    free(problem);
}

static void forward(struct live_call *live, bool direct)
{
    check_annotations(call_of(live));
    if (live->shortened)
        json_object_set_new(json_object_get(call_of(live)->json, "params"), "arguments",
                            exact_parse(live->shortened->body.data, live->shortened->body.len));
    call_of(live)->direct = direct;
    call_of(live)->session->transport->send(call_of(live));
}

static void answer(struct live_call *live, const struct message *reply)
{
    struct mcp_call *call = call_of(live);
    struct message *real = call->response ? mcp_reply_new(call->response) : NULL;
    bool unchanged = real && real->status == reply->status &&
                     real->facts.kind == reply->facts.kind &&
                     text_equal(buffer_text(&real->body), buffer_text(&reply->body));
    message_free(real);
    respond_adopt(call, unchanged ? json_incref(call->response)
                                  : mcp_response_new(call->json, reply, call->response));
}

static void fail(struct live_call *live, enum symptom symptom, const struct message *reply)
{
    struct mcp_call *call = call_of(live);
    /* Over stdio there is no status, so "not now" is a tool error that says so. */
    if (symptom == SYMPTOM_TOOL_ERROR ||
        (symptom == SYMPTOM_429 && live->request->facts.carrier == CARRIER_MCP_STDIO)) {
        respond_adopt(call, mcp_response_new(call->json, reply, NULL));
    } else if (symptom == SYMPTOM_RPC_ERROR) {
        json_t *body = jparse(reply->body.data, reply->body.len);
        respond_adopt(call, mcp_error_new(call->json, RPC_INTERNAL_ERROR,
                                          jget_text(json_object_get(body, "error"), "message")));
        json_decref(body);
    } else if (symptom == SYMPTOM_TIMEOUT && call->overtaken) {
        /* A close would end a session that the agent has gone on using: a second fault. */
        respond_adopt(call, mcp_error_new(call->json, RPC_TIMED_OUT, "Request timed out"));
    } else {
        call->session->transport->drop(call, symptom, reply);
    }
}

static void orphan(struct live_call *live)
{
    struct mcp_call *call = call_of(live);
    if (call->session->transport->orphan)
        call->session->transport->orphan(call);
}

static void destroy(struct live_call *live)
{
    struct mcp_call *call = call_of(live);
    TAILQ_REMOVE(&call->session->calls, call, link);
    json_decref(call->json);
    json_decref(call->response);
    call->session->transport->destroy(call);
}

/* What an earlier call or a contract has already settled about a tool; or NULL. */
static const char *settled_hint(const struct mcp_session *session, const char *name)
{
    const struct tool *tool = contracts_find(relay_settings(session->relay)->contracts, name);
    if (!tool || !text_equal(tool->method, MCP_METHOD))
        return NULL;
    if (tool->role != ROLE_WRITE)
        return tool->declared ? "" : "read";
    return tool->promises.idempotent && !tool->declared ? "idempotent" : "";
}

static void offer_to_relay(struct mcp_call *call)
{
    static const struct transport transport = { forward, answer, fail, orphan, destroy };
    struct mcp_session *session = call->session;
    const char *name = mcp_tool_name(call->json), *hint = settled_hint(session, name);
    hint = hint ? hint : jget_text(session->hints, name);
    struct live_call *live = &call->live;
    live->transport = &transport;
    live->mocked = session->mocked;
    live->request =
        session->mocked
            ? mcp_tools_request_new(relay_settings(session->relay)->contracts, call->json)
            : mcp_request_new(call->json);
    live->request->facts.carrier = session->transport->carrier;
    if (session->shipped)
        live->request->facts.server = message_keep_text(live->request, session->shipped->name);
    live->request->facts.key_argument =
        message_keep_text(live->request, jget_text(session->key_arguments, name));
    if (hint && *hint)
        live->request->facts.hint = hint_named(hint);
    call->offered = true;
    relay_offer(session->relay, live);
}

static struct mcp_call *first_unoffered(const struct mcp_session *session)
{
    struct mcp_call *call;
    TAILQ_FOREACH (call, &session->calls, link)
        if (!call->offered)
            break;
    return call;
}

static void ask_for_listing(struct mcp_session *session, struct mcp_call *call, const char *cursor)
{
    struct timeval listing_deadline = clock_timeval(LISTING_PATIENCE);
    json_t *request = mcp_listing_new(call->json, cursor);
    evtimer_add(session->listing_deadline, &listing_deadline);
    session->transport->list(call, request);
    json_decref(request);
}

/* Another server's word will do only if it promised nothing. */
static bool needs_listing(const struct mcp_session *session, const char *name)
{
    return session->listing == LISTING_IDLE && !session->mocked &&
           !json_object_get(session->hints, name) && !text_equal(settled_hint(session, name), "");
}

static void offer_waiting(struct mcp_session *session)
{
    struct mcp_call *call;
    while (session->listing != LISTING_ASKED && (call = first_unoffered(session))) {
        if (needs_listing(session, mcp_tool_name(call->json))) {
            session->listing = LISTING_ASKED;
            session->pages = 0;
            relay_expect(session->relay, true);
            ask_for_listing(session, call, NULL);
        } else {
            offer_to_relay(call);
        }
    }
}

void mcp_session_offer(struct mcp_session *session, struct mcp_call *call)
{
    struct mcp_call *earlier;
    TAILQ_FOREACH (earlier, &session->calls, link)
        earlier->overtaken = true;
    call->session = session;
    TAILQ_INSERT_TAIL(&session->calls, call, link);
    offer_waiting(session);
}

static void apply_shipped_contract(struct mcp_session *session)
{
    const struct relay_settings *settings = relay_settings(session->relay);
    const char *name = json_string_value(session->name);
    if (!name || !settings->knows_mcp_servers)
        return;
    size_t before = contracts_count(settings->contracts);
    struct error err;
    session->shipped = contract_for_server(settings->contracts, name, session->hints, &err);
    if (contracts_count(settings->contracts) > before)
        journal_unnamed_contracts(recorder_store(settings->recorder), settings->contracts);
    if (session->shipped && session->shipped->unnamed)
        error_format(&err, "the MCP server %s has the shipped contract %s", name,
                     session->shipped->origin);
    else if (*err.message)
        error_format(&err, "the shipped contract for %s is not used: %s", name, err.message);
    if (*err.message)
        relay_remark(session->relay, err.message);
}

static void end_listing(struct mcp_session *session, enum listing next)
{
    const char *name = mcp_tool_name(first_unoffered(session)->json);
    if (!json_object_get(session->hints, name))
        json_object_set_new(session->hints, name, json_null());
    evtimer_del(session->listing_deadline);
    session->listing = next;
    apply_shipped_contract(session);
    relay_expect(session->relay, false);
    offer_waiting(session);
}

void mcp_session_listed(struct mcp_session *session, const json_t *response)
{
    if (session->listing != LISTING_ASKED)
        return;
    mcp_read_key_arguments(response, session->key_arguments);
    const char *cursor = mcp_read_listing(response, session->hints);
    if (cursor && ++session->pages < MOST_PAGES)
        ask_for_listing(session, first_unoffered(session), cursor);
    else
        end_listing(session, LISTING_IDLE);
}

static void lose_patience(evutil_socket_t fd, short what, void *session)
{
    (void)fd, (void)what;
    end_listing(session, LISTING_HOPELESS);
}

void mcp_session_init(struct mcp_session *session, const struct mcp_transport *transport,
                      struct relay *relay, bool mocked)
{
    *session = (struct mcp_session){
        .transport = transport,
        .relay = relay,
        .mocked = mocked,
        .hints = json_object(),
        .key_arguments = json_object(),
        .listing_deadline =
            allocated(evtimer_new(relay_settings(relay)->base, lose_patience, session)),
    };
    TAILQ_INIT(&session->calls);
}

void mcp_session_release(struct mcp_session *session)
{
    for (struct mcp_call *call = TAILQ_FIRST(&session->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        destroy(&call->live);
    }
    json_decref(session->hints);
    json_decref(session->name);
    json_decref(session->key_arguments);
    event_free(session->listing_deadline);
}

static bool in_scope(const struct mcp_call *call, const char *scope)
{
    return call->scope == scope || text_equal(call->scope, scope);
}

static bool may_write(const struct mcp_call *call)
{
    return !call->offered || call->live.call->tool->role == ROLE_WRITE;
}

/* Says so if a message that is no call to us may yet change something at the server. */
static void note_unjudged(struct mcp_session *session, const json_t *message)
{
    const char *method = jget_text(message, "method");
    if (text_equal(method, MCP_METHOD) && !mcp_is_request(message)) {
        relay_problem(session->relay, "the agent sent a tool call with no id, so it could not be "
                                      "faulted or judged");
    } else if (mcp_is_request(message) && !mcp_knows_method(message) &&
               !text_starts(method, "tasks/")) {
        char *remark = xformat("calls of the method %.80s, which is not MCP's own, were passed on "
                               "untested",
                               method);
        relay_remark(session->relay, remark);
        free(remark);
    }
}

void mcp_session_unheard(struct mcp_session *session)
{
    relay_problem(session->relay,
                  "the MCP server asked the agent a question during a call that the agent had "
                  "given up, so that call could not commit; leave this tool out with --tool");
}

bool mcp_session_swallows(struct mcp_session *session, const json_t *message, const char *scope)
{
    struct mcp_call *call;
    note_unjudged(session, message);
    /* An id may be used again, and then means the latest call. */
    TAILQ_FOREACH_REVERSE(call, &session->calls, mcp_calls, link)
    if (in_scope(call, scope) && mcp_cancels(message, call->json))
        break;
    if (!call)
        return false;
    /* One server would abort the write and another would commit in silence; we need its answer. */
    bool kept = may_write(call);
    mcp_call_abandon(call);
    return kept;
}

bool mcp_call_is_faulted(const struct mcp_call *call)
{
    return treatment_is_fault(call->live.treatment);
}

bool mcp_call_awaits_server(const struct mcp_call *call)
{
    return call->offered && call->live.tool_side == TOOL_CALLED && !call->live.waiter.waiting;
}

bool mcp_call_is_direct(const struct mcp_call *call)
{
    return call->direct && call->live.agent_waits;
}

/* It is in the reply to initialize, or from 2026-07-28 on in a result's _meta. */
static void note_name(struct mcp_session *session, const json_t *response)
{
    const json_t *result = json_object_get(response, "result");
    const json_t *info = json_object_get(result, "serverInfo");
    if (!info)
        info =
            json_object_get(json_object_get(result, "_meta"), "io.modelcontextprotocol/serverInfo");
    if (!session->name)
        session->name = json_incref(json_object_get(info, "name"));
}

struct mcp_call *mcp_session_find(struct mcp_session *session, const json_t *response,
                                  const char *scope)
{
    struct mcp_call *call, *withheld = NULL;
    note_name(session, response);
    TAILQ_FOREACH (call, &session->calls, link) {
        if (!mcp_is_response(response) || !in_scope(call, scope) ||
            !mcp_same_id(call->json, response))
            continue;
        if (mcp_call_awaits_server(call))
            return call;
        /* An id may be used again once its call is over, so a withheld reply is known whole. */
        if (json_equal(call->response, response))
            withheld = call;
    }
    return withheld;
}

bool mcp_session_has_open_write(const struct mcp_session *session, const char *scope)
{
    const struct mcp_call *call;
    TAILQ_FOREACH (call, &session->calls, link)
        if (in_scope(call, scope) && may_write(call) && call->live.tool_side != TOOL_DONE)
            return true;
    return false;
}

void mcp_call_responded(struct mcp_call *call, json_t *response, unsigned instance)
{
    struct message *reply = mcp_reply_new(response);
    reply->facts.instance = instance;
    call->response = json_incref(response);
    live_call_replied(&call->live, reply);
}

void mcp_call_abandon(struct mcp_call *call)
{
    if (!call->offered)
        call->live.abandoned = true;
    else if (call->live.agent_waits)
        live_call_abandoned(&call->live, NULL);
}
