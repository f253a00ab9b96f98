#include "proxy/model_calls.h"

#include "support/clock.h"

#include <event2/event.h>
#include <stdlib.h>

enum { REPLY_CAP = 16 << 20 };

#define ON_SERVER "the model's provider keeps the agent's conversation"

struct model_session {
    struct model_calls *calls;
    struct run_values values;
    struct map used; /* the numbers of the replies that it got */
    unsigned sample;
    struct model_tally tally;
    bool misled; /* a replayed reply became part of a conversation that the provider keeps */
};

struct model_call {
    struct model_session *session;
    struct origin *model;
    struct message *request;
    struct conversation asked;           /* zeroed if nothing is replayed */
    uint64_t hash;                       /* of that, whatever the sample */
    const struct fetch_watcher *watcher; /* NULL once cancelled */
    void *context;
    struct event *turn; /* to look for a reply */
    LIST_ENTRY(model_call) link;

    /* While the real model answers. */
    struct fetch *fetch;
    int64_t began;
    size_t number;         /* under which its reply is to be kept, or NOWHERE */
    struct message *reply; /* so far; with a body only if it is to be kept */
};

static bool replays(const struct model_calls *calls)
{
    return calls->replies && !calls->on_server;
}

bool model_calls_save(struct model_calls *calls, struct error *err)
{
    return !replays(calls) || kept_replies_save(calls->replies, err);
}

/* Those that have been waiting for its reply look again. */
static void stop_expecting(struct model_call *call)
{
    struct model_call *other;
    call->number = NOWHERE;
    LIST_FOREACH (other, &call->session->calls->open, link)
        if (!other->fetch && other != call)
            event_active(other->turn, EV_TIMEOUT, 0);
}

static void give_up_keeping(struct model_call *call)
{
    if (call->number == NOWHERE)
        return;
    kept_replies_give_up(call->session->calls->replies, call->number);
    stop_expecting(call);
}

static void destroy(struct model_call *call)
{
    give_up_keeping(call);
    LIST_REMOVE(call, link);
    if (call->fetch)
        fetch_cancel(call->fetch);
    event_free(call->turn);
    conversation_release(&call->asked);
    message_free(call->request);
    message_free(call->reply);
    free(call);
}

static void finish(struct model_call *call, enum fetch_result result, const char *problem)
{
    const struct fetch_watcher *watcher = call->watcher;
    void *context = call->context;
    destroy(call);
    if (watcher)
        watcher->done(context, result, problem);
}

/* An agent may get over a failure of the model, so only the last call counts. Owns the problem. */
static void set_problem(struct model_session *session, char *problem)
{
    if (session->misled) {
        free(problem);
        return;
    }
    free(session->tally.problem);
    session->tally.problem = problem;
}

static bool holds_credential(struct secrets *secrets, const struct buffer *text)
{
    char *masked = secrets_mask_text(secrets, buffer_text(text), text->len, NULL);
    bool holds = !text_equal(masked, buffer_text(text));
    free(masked);
    return holds;
}

static void keep(struct model_call *call)
{
    struct model_session *session = call->session;
    struct model_calls *calls = session->calls;
    struct kept_reply kept;
    struct buffer said = { 0 };
    run_values_add_tool_calls(&session->values, call->reply);
    if (!kept_reply_make(&kept, call->reply, &call->asked, &session->values, &said))
        return;
    bool secret = holds_credential(calls->secrets, &said) ||
                  holds_credential(calls->secrets, &call->reply->body);
    if (secret && kept_replies_are_saved(calls->replies))
        session->tally.remark = "a reply of the model seems to hold a credential, so it is not in "
                                "the recording, and the next run needs the model for it";
    kept_replies_fill(calls->replies, call->number, kept,
                      secret || (kept.makes_id && calls->tools_remember));
    stop_expecting(call);
    buffer_release(&said);
}

static void on_head(void *context, struct message *head, int64_t length)
{
    struct model_call *call = context;
    call->reply = message_copy(head);
    call->watcher->head(call->context, head, length);
}

static void on_data(void *context, const char *data, size_t len)
{
    struct model_call *call = context;
    if (call->number != NOWHERE && !buffer_add_capped(&call->reply->body, data, len, REPLY_CAP))
        give_up_keeping(call);
    if (call->watcher)
        call->watcher->data(call->context, data, len);
}

/* Any other 4xx is the model's answer to what the agent sent. */
static bool is_unavailable(int status)
{
    return status >= 500 || (status >= 401 && status <= 404) || status == 408 || status == 429;
}

static void on_done(void *context, enum fetch_result result, const char *problem)
{
    struct model_call *call = context;
    struct model_session *session = call->session;
    call->fetch = NULL;
    session->tally.waited += clock_now() - call->began;
    if (result != FETCH_DONE)
        set_problem(session,
                    xformat("the model gave no answer: %s; see that it is running", problem));
    else if (call->reply->status == 404)
        set_problem(session,
                    xformat("the model at %s answered with the status 404; see that it "
                            "has that model's name, and serves %.*s",
                            origin_url(call->model), (int)strcspn(call->request->target, "?"),
                            call->request->target));
    else if (is_unavailable(call->reply->status))
        set_problem(session, xformat("the model at %s answered with the status %d; see to its "
                                     "key and its quota, or try again later",
                                     origin_url(call->model), call->reply->status));
    else
        set_problem(session, NULL);
    if (result == FETCH_DONE && call->number != NOWHERE)
        keep(call);
    finish(call, result, problem);
}

static void ask_model(struct model_call *call)
{
    static const struct fetch_watcher watcher = { on_head, on_data, on_done };
    struct model_session *session = call->session;
    struct model_calls *calls = session->calls;
    if (calls->most_live && calls->live == calls->most_live) {
        struct error err;
        error_format(&err,
                     "the run needs more live model calls than the %u of --max-model-calls, so its "
                     "report is incomplete; raise the limit, or narrow the run",
                     calls->most_live);
        calls->over_limit(calls->context, err.message);
        return;
    }
    calls->live++;
    session->tally.live++;
    if (replays(calls)) {
        call->number = kept_replies_expect(calls->replies, call->asked.id);
        map_put(&session->used, digest_number(call->number), 0);
        message_remove_header(call->request, "Accept-Encoding");
    }
    call->began = clock_now();
    call->fetch = fetch_start(call->model, call->request, &watcher, call);
}

static void replay(struct model_call *call, size_t number)
{
    struct model_session *session = call->session;
    struct message *reply =
        kept_reply_renew(kept_replies_at(session->calls->replies, number), &call->asked);
    map_put(&session->used, digest_number(number), 0);
    session->calls->replayed++;
    session->tally.replayed++;
    set_problem(session, NULL);
    run_values_add_tool_calls(&session->values, reply);
    struct buffer body = reply->body;
    reply->body = (struct buffer){ 0 };
    call->watcher->head(call->context, reply, (int64_t)body.len);
    call->watcher->data(call->context, body.data, body.len);
    buffer_release(&body);
    finish(call, FETCH_DONE, NULL);
}

/* NOWHERE if the model has to be asked, or with *coming, has been already. */
static size_t find_reply(struct model_call *call, bool *coming)
{
    struct model_session *session = call->session;
    const struct model_calls *calls = session->calls;
    if (!replays(calls))
        return NOWHERE;
    size_t number = kept_replies_find(calls->replies, &call->asked, &session->used, coming);
    if (number == NOWHERE || !calls->tools_remember ||
        !kept_replies_at(calls->replies, number)->makes_id)
        return number;
    session->tally.remark =
        "a reply in which the model made up an id was not replayed, since the "
        "upstream may know that id from another episode; with --reset it can be";
    *coming = false;
    return NOWHERE;
}

static void on_turn(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    bool coming = false;
    size_t number = find_reply(context, &coming);
    if (number != NOWHERE)
        replay(context, number);
    else if (!coming)
        ask_model(context);
}

static void read_conversation(struct model_call *call, struct call *asking, int64_t skipped)
{
    struct model_session *session = call->session;
    struct model_call *other;
    /* An agent may go on before the last bytes of a stream have come. */
    LIST_FOREACH (other, &session->calls->open, link)
        if (other->session == session && other->reply)
            run_values_add_tool_calls(&session->values, other->reply);
    session->values.now = time(NULL) + skipped / SECOND;
    call->asked = conversation_of(asking, &session->values);
    call->hash = call->asked.id.high;
    if (session->sample)
        call->asked.id = digest_pair(call->asked.id, digest_number(session->sample));
    if (!call->asked.on_server)
        return;
    session->calls->on_server = true;
    session->tally.remark = ON_SERVER ", so no reply could be replayed; with `store: false`, and "
                                      "the whole conversation in each request, they can be";
    if (session->tally.replayed) {
        set_problem(session, xstrdup(ON_SERVER ", and knows nothing of the replies that were "
                                               "replayed; add --model-calls live"));
        session->misled = true;
    }
}

struct model_call *model_call_start(struct model_session *session, struct origin *model,
                                    struct call *asking, int64_t skipped,
                                    const struct fetch_watcher *watcher, void *context)
{
    struct model_calls *calls = session->calls;
    struct model_call *call = xmalloc(sizeof(*call));
    *call = (struct model_call){ .session = session,
                                 .model = model,
                                 .request = message_copy(asking->request),
                                 .watcher = watcher,
                                 .context = context,
                                 .turn = allocated(evtimer_new(calls->base, on_turn, call)),
                                 .number = NOWHERE };
    if (calls->replies)
        read_conversation(call, asking, skipped);
    LIST_INSERT_HEAD(&calls->open, call, link);
    event_active(call->turn, EV_TIMEOUT, 0);
    return call;
}

void model_call_note_conversation(const struct model_call *call)
{
    json_array_append_new(call->session->tally.conversations,
                          call->hash ? json_integer((json_int_t)(call->hash >> 1)) : json_null());
}

struct fetch *model_call_fetch(const struct model_call *call)
{
    return call->fetch;
}

void model_call_cancel(struct model_call *call)
{
    /* Clients hang up at a stream's last event, and that reply is still worth keeping. */
    if (call->reply && call->number != NOWHERE)
        call->watcher = NULL;
    else
        destroy(call);
}

struct model_session *model_session_new(struct model_calls *calls)
{
    struct model_session *session = xcalloc(1, sizeof(*session));
    session->calls = calls;
    session->tally.conversations = json_array();
    session->values.began = time(NULL);
    return session;
}

void model_session_free(struct model_session *session)
{
    if (!session)
        return;
    for (struct model_call *call = LIST_FIRST(&session->calls->open), *next; call; call = next) {
        next = LIST_NEXT(call, link);
        if (call->session == session)
            destroy(call);
    }
    run_values_release(&session->values);
    map_release(&session->used);
    json_decref(session->tally.conversations);
    free(session->tally.problem);
    free(session);
}

struct run_values *model_session_values(struct model_session *session)
{
    return &session->values;
}

void model_session_set_sample(struct model_session *session, unsigned sample)
{
    session->sample = sample;
}

const struct model_tally *model_session_tally(const struct model_session *session)
{
    return &session->tally;
}
