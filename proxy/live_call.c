#include "proxy/relay_internal.h"

#include "contracts/lookup.h"
#include "contracts/model_faults.h"

#include <stdlib.h>

/* It hints neither that the call ran nor that it should be tried again. */
#define NEUTRAL_ERROR "The request could not be completed."
#define REFUSAL_TEXT "Too many requests. This one was not carried out; try again in 1 second."

void live_call_destroy(struct live_call *live)
{
    struct relay *relay = live->relay;
    struct message *request = live->request;
    TAILQ_REMOVE(&relay->all, live, link);
    if (live->tool_side == TOOL_QUEUED)
        TAILQ_REMOVE(&relay->queue, live, queue_link);
    recorder_cancel(relay->settings.recorder, &live->waiter);
    agent_timer_free(live->silence);
    message_free(live->slow_reply);
    message_free(live->shortened);
    item_results_release(&live->results);
    call_free(live->call);
    live->transport->destroy(live);
    message_free(request);
}

static void destroy_if_over(struct live_call *live)
{
    bool tool_matters = role_of(live) == ROLE_WRITE && live->tool_side != TOOL_DONE;
    if (!live->agent_waits && !tool_matters && !treatment_is_fault(live->treatment))
        live_call_destroy(live);
}

/* Records what became of a call, and tells the injector if the agent's wait is over. */
static void record(struct live_call *live, struct record event)
{
    struct relay *relay = live->relay;
    agent_clock_stir(relay->settings.clock);
    /* A silence was shown as it began. Its end may be seen only after the retry. */
    if (event.view != VIEW_NOTHING && live->treatment != TREAT_PASS && !live->silence)
        relay_fault_shown(relay);
    if (event.view != VIEW_NOTHING)
        live->agent_waits = false;
    if (!is_recorded(live))
        return;
    event.trace = relay->settings.trace;
    event.call = live->arrived.order;
    event.time = relay_elapsed(relay);
    relay->records++;
    struct moment now = { recorder_add(relay->settings.recorder, event, live->call->tool),
                          event.time };
    if (!relay->injector || event.view == VIEW_NOTHING)
        return;
    if (live->write != NOWHERE)
        live_items_answered(live, event.message, event.view == VIEW_CUT, now);
    if (live->about_fault)
        injector_lookup_answered(relay->injector);
    relay_wake(relay);
}

/* Gives the agent a reply that is not the tool's own, and frees it. */
static void answer_instead(struct live_call *live, struct message *reply, enum view view)
{
    if (live->agent_waits) {
        record(live, (struct record){ .kind = RECORD_SHOWN, .view = view, .message = reply });
        live->transport->answer(live, reply);
    }
    message_free(reply);
}

static struct message *injected_error(const struct relay *relay, int status)
{
    const char *text = relay->settings.error_text;
    struct message *error = reply_new_error(status, status == 429 ? REFUSAL_TEXT
                                                    : text        ? text
                                                                  : NEUTRAL_ERROR);
    if (status == 429)
        message_set_header(error, "Retry-After", "1");
    return error;
}

static void end_silence(void *context)
{
    struct live_call *live = context;
    if (live->slow_reply) {
        answer_instead(live, live->slow_reply, VIEW_REPLY);
        live->slow_reply = NULL;
    }
    if (!live->agent_waits)
        return;
    enum symptom symptom = live->relay->settings.fault->symptom;
    record(live,
           (struct record){ .kind = RECORD_SHOWN,
                            .view = symptom == SYMPTOM_TIMEOUT ? VIEW_OUTWAITED : VIEW_SYMPTOM,
                            .symptom = symptom });
    live->transport->fail(live, SYMPTOM_TIMEOUT, NULL);
}

static void start_silence(struct live_call *live)
{
    const struct relay_settings *settings = &live->relay->settings;
    live->silence = agent_timer_new(settings->base, settings->clock, end_silence, live);
    agent_timer_set(live->silence, relay_silence_limit(live->relay));
    relay_fault_shown(live->relay);
}

/* `real` is the withheld reply, if there is one. */
static void show_symptom(struct live_call *live, const struct message *real)
{
    const struct relay_settings *settings = &live->relay->settings;
    enum symptom symptom = settings->fault->symptom;
    if (!live->agent_waits || live->silence)
        return;
    /* A crash comes first, so that the agent does not live to see its connection close. */
    if (symptom_restarts(symptom))
        settings->restart(settings->context, symptom);
    if (symptom == SYMPTOM_SLOW)
        live->slow_reply = message_copy(real);
    if (symptom == SYMPTOM_REDELIVER || symptom == SYMPTOM_SLOW) {
        start_silence(live);
        return;
    }
    bool in_band = symptom == SYMPTOM_RPC_ERROR || symptom == SYMPTOM_TOOL_ERROR;
    int status = symptom_status(symptom);
    struct message *error = settings->fault->kind == FAULT_MODEL
                                ? model_error_new(live->call, symptom)
                            : status || in_band ? injected_error(live->relay, status)
                                                : NULL;
    /* Neither says whether the call ran. */
    if (in_band)
        reply_set_kind(error, REPLY_RPC_ERROR);
    bool cut = symptom == SYMPTOM_TRUNCATE && real;
    record(live, (struct record){ .kind = RECORD_SHOWN,
                                  .view = cut ? VIEW_CUT : VIEW_SYMPTOM,
                                  .symptom = symptom,
                                  .message = cut ? real : error });
    live->transport->fail(live, symptom, cut ? real : error);
    message_free(error);
}

/* Takes every faulted write's effects out of a lookup's reply, and frees that. */
static void answer_stale(struct live_call *lookup, struct message *reply)
{
    const struct relay *relay = lookup->relay;
    struct hidden_write *writes = NULL;
    size_t count = 0;
    for (size_t i = 0; i < relay->faulted_count; i++) {
        const struct live_call *write = relay->faulted[i];
        for (size_t item = 0; item < write->results.count; item++) {
            struct item_result result = write->results.at[item];
            struct call *call = write->items.at[item].call;
            if (result.answer == ANSWER_SUCCESS && lookup_matches(lookup->call, call))
                *ARRAY_PUSH(writes, count) = (struct hidden_write){ call, result.effect_id };
        }
    }
    bool hidden = lookup_hide(lookup->call, &reply, writes, count);
    free(writes);
    answer_instead(lookup, reply, hidden ? VIEW_REPLY : VIEW_UNHIDDEN);
}

/* Sends a model's stream without its last event, and closes the connection. */
static void cut_stream(struct live_call *live, struct message *reply)
{
    if (!live->agent_waits)
        return;
    reply->body.len = model_stream_cut(reply);
    record(live, (struct record){
                     .kind = RECORD_SHOWN, .view = VIEW_SYMPTOM, .symptom = SYMPTOM_TRUNCATE });
    live->transport->fail(live, SYMPTOM_CLOSE, reply);
}

static void tool_done(struct live_call *live)
{
    struct relay *relay = live->relay;
    live->tool_side = TOOL_DONE;
    if (role_of(live) != ROLE_WRITE)
        return;
    relay->writes_open--;
    if (relay->injector)
        injector_delivered(relay->injector, live->write);
    relay_wake(relay);
}

/* Frees the reply, which only TREAT_PARTIAL may lack. */
static void take_reply(struct live_call *live, struct record event, struct message *reply)
{
    bool partial = live->treatment == TREAT_PARTIAL;
    bool direct = (live->treatment == TREAT_PASS || partial) && live->agent_waits;
    struct message *plain = reply && live->treatment != TREAT_PASS ? message_inflated(reply) : NULL;
    if (plain) {
        message_free(reply);
        reply = plain;
    }
    reply = partial ? live_items_add_failure(live, reply) : allocated(reply);
    tool_done(live);
    relay_learn_ids(live, reply);
    if (treatment_is_fault(live->treatment))
        live->results = item_results_of(&live->items, reply);
    call_trim(live->call);
    event.kind = RECORD_REPLY;
    event.message = reply;
    event.view = direct ? VIEW_REPLY : VIEW_NOTHING;
    record(live, event);
    if (direct && (live->mocked || partial))
        live->transport->answer(live, reply);
    if (treatment_is_fault(live->treatment))
        show_symptom(live, reply);
    if (live->treatment == TREAT_BREAK)
        cut_stream(live, reply);
    if (live->treatment == TREAT_HIDE)
        answer_stale(live, reply);
    else
        message_free(reply);
    destroy_if_over(live);
}

void live_call_replied(struct live_call *live, struct message *reply)
{
    take_reply(live, (struct record){ .delivery = DELIVERY_ANSWERED }, reply);
}

void live_call_failed(struct live_call *live, enum delivery delivery, struct message *partial,
                      const char *problem)
{
    bool cut = partial && live->treatment == TREAT_PASS && live->agent_waits;
    char *advice =
        delivery == DELIVERY_UNSENT && live->request->facts.carrier != CARRIER_MCP_STDIO
            ? xformat("%s; see that the upstream is running and that --upstream names it", problem)
            : NULL;
    /* A stream that breaks off is the tool's own business unless a verdict rests on it. */
    if (!live->asks_model && (!partial || role_of(live) != ROLE_READ))
        relay_problem(live->relay, advice ? advice : problem);
    free(advice);
    tool_done(live);
    record(live, (struct record){ .kind = RECORD_REPLY,
                                  .delivery = delivery,
                                  .view = cut ? VIEW_CUT : VIEW_NOTHING,
                                  .message = partial });
    message_free(partial);
    answer_instead(live, reply_new_error(502, problem), VIEW_REPLY);
    destroy_if_over(live);
}

void live_call_abandoned(struct live_call *live, const struct message *partial)
{
    /* A queued write still goes to the tool, as it would have without the proxy. */
    if (live->tool_side == TOOL_QUEUED)
        live->agent_waits = false;
    else
        record(live, (struct record){ .kind = RECORD_SHOWN,
                                      .view = partial ? VIEW_CUT : VIEW_HUNG_UP,
                                      .message = partial });
    destroy_if_over(live);
}

static struct mock *mock_of(struct relay *relay)
{
    if (!relay->mock) {
        relay->mock = mock_new();
        mock_seed(relay->mock, relay->settings.seed);
        mock_assume_ids(relay->mock, relay->settings.unseen_ids_exist);
    }
    return relay->mock;
}

static void call_tool(void *context)
{
    struct live_call *live = context;
    struct relay *relay = live->relay;
    struct record event = { .delivery = live->mocked ? DELIVERY_MOCKED : DELIVERY_ANSWERED };
    /* With its only item left out, nothing of a batch is left to send. */
    if (live->treatment == TREAT_PARTIAL && !live->shortened) {
        take_reply(live, event, NULL);
        return;
    }
    if (!live->mocked) {
        relay_forwarding(live);
        live->transport->forward(live, live->treatment == TREAT_PASS);
        return;
    }
    struct call *shortened =
        live->shortened ? call_new(relay->settings.contracts, live->shortened) : NULL;
    struct message *reply = mock_call(mock_of(relay), shortened ? shortened : live->call,
                                      relay_elapsed(relay), &event.effect);
    call_free(shortened);
    take_reply(live, event, reply);
}

bool relay_mock_has(struct relay *relay, struct call *read)
{
    return mock_has(mock_of(relay), read);
}

void live_call_use_mock(struct live_call *live)
{
    live->mocked = true;
    call_tool(live);
}

/* A write reaches the tool only after the record of it is safe. */
static void forward_write(struct live_call *live)
{
    live->tool_side = TOOL_CALLED;
    live->waiter = (struct commit_waiter){ .committed = call_tool, .context = live };
    recorder_await(live->relay->settings.recorder, &live->waiter);
}

void live_call_release(struct live_call *live)
{
    record(live, (struct record){ .kind = RECORD_RELEASE });
    forward_write(live);
}

static void start_fault(struct live_call *live)
{
    struct relay *relay = live->relay;
    *ARRAY_PUSH(relay->faulted, relay->faulted_count) = live;
    const struct fault *fault = relay->settings.fault;
    bool refusal = tool_refuses_with(live->call->tool, symptom_status(fault->symptom));
    if (!(symptom_worlds(fault->symptom, live->request->facts.carrier, refusal) &
          BIT(fault->world)))
        relay_problem(relay,
                      "this call cannot show that symptom in that world: its protocol has no such "
                      "symptom, or its contract says that the status means \"never ran\"");
    if (fault->symptom == SYMPTOM_TIMEOUT)
        start_silence(live);
    if (live->treatment == TREAT_WITHHOLD) {
        forward_write(live);
        return;
    }
    if (live->mocked)
        mock_notice(mock_of(relay), live->call);
    if (live->treatment == TREAT_DROP)
        tool_done(live);
    else
        live->tool_side = TOOL_HELD;
    show_symptom(live, NULL);
}

static void break_side_call(struct live_call *live)
{
    relay_note_fault(live->relay);
    if (live->relay->settings.fault->symptom == SYMPTOM_TRUNCATE) {
        call_tool(live);
        return;
    }
    tool_done(live);
    show_symptom(live, NULL);
    destroy_if_over(live);
}

static struct message *own_answer(struct live_call *live)
{
    if (live->treatment == TREAT_IN_FLIGHT)
        return lookup_in_flight_new(live->call);
    return live->treatment == TREAT_CONFLICT ? call_conflict_new(live->call)
                                             : injected_error(live->relay, 500);
}

void live_call_start(struct live_call *live)
{
    live->tool_side = TOOL_CALLED;
    if (!live->agent_waits)
        record(live, (struct record){ .kind = RECORD_SHOWN, .view = VIEW_HUNG_UP });
    if (treatment_is_fault(live->treatment)) {
        start_fault(live);
    } else if (live->treatment == TREAT_BREAK) {
        break_side_call(live);
    } else if (live->treatment != TREAT_PASS && live->treatment != TREAT_HIDE &&
               live->treatment != TREAT_PARTIAL) {
        tool_done(live);
        answer_instead(live, own_answer(live), VIEW_REPLY);
        destroy_if_over(live);
    } else if (role_of(live) == ROLE_WRITE) {
        forward_write(live);
    } else {
        call_tool(live);
    }
}
