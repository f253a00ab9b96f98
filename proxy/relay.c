#include "proxy/relay_internal.h"

#include "contracts/lookup.h"
#include "contracts/model_api.h"

#include <stdlib.h>

static enum treatment treat_lookup(struct live_call *lookup)
{
    struct relay *relay = lookup->relay;
    bool of_held = false;
    for (size_t i = 0; i < relay->faulted_count; i++)
        if (live_items_asked_about(relay->faulted[i], lookup->call)) {
            lookup->about_fault = true;
            of_held |= relay->faulted[i]->tool_side == TOOL_HELD;
        }
    if (!lookup->about_fault)
        return TREAT_PASS;
    struct message *in_flight = lookup_in_flight_new(lookup->call);
    enum treatment treatment =
        injector_lookup(relay->injector, lookup->call->tool->strength, of_held, in_flight != NULL);
    message_free(in_flight);
    return treatment;
}

static bool breaks_side_call(struct live_call *live)
{
    struct relay *relay = live->relay;
    relay->side_calls.writes += role_of(live) == ROLE_WRITE;
    if (!relay->settings.notes_side_calls || role_of(live) == ROLE_WRITE)
        return false;
    struct numbered_call call = side_calls_add(&relay->side_calls, live->call, live->arrived.order);
    bool breaks = relay->injector && injector_side_call(relay->injector, &call);
    free(call.name);
    return breaks;
}

/* Asks the injector about a write or lookup, and records it unless it has to wait. */
static void treat(struct live_call *live)
{
    struct relay *relay = live->relay;
    const struct relay_settings *settings = &relay->settings;
    if (role_of(live) == ROLE_LOOKUP && live->treatment != TREAT_BREAK &&
        (live->treatment = treat_lookup(live)) == TREAT_WAIT)
        return;
    /* The injector compares what the judge will: the call as it is stored. */
    struct message *masked =
        secrets_mask_message(recorder_secrets(settings->recorder), live->call->tool, live->request);
    struct call *stored = masked ? call_new(settings->contracts, masked) : live->call;
    if (stored->tool != live->call->tool && live->call->tool->declared)
        relay_problem(relay, "a call matches its tool by a value that is redacted, so the trace "
                             "cannot show which tool it was; take that field out of `when`");
    if (relay->injector && role_of(live) == ROLE_WRITE && stored->tool->role == ROLE_WRITE)
        live_items_offer(live, stored);
    if (live->about_fault ||
        (live->write != NOWHERE && injector_is_on_target(relay->injector, live->write)))
        relay_reacted(relay);
    relay->records++;
    recorder_add_request(settings->recorder,
                         (struct record){ .trace = settings->trace,
                                          .call = live->arrived.order,
                                          .time = live->arrived.time,
                                          .treatment = live->treatment,
                                          .effect = live->left_out },
                         stored);
    if (masked)
        call_free(stored);
    message_free(masked);
}

static void admit(struct live_call *live)
{
    if (live->relay->faulted_count && !live->request->facts.parent &&
        (role_of(live) == ROLE_WRITE || is_model_call(live->call)))
        relay_moved_on(live->relay);
    if (live->relay->inspected_since && role_of(live) == ROLE_WRITE)
        relay_problem(live->relay, "a write came while --verify ran; if that call only reads, give "
                                   "it `read: true` in a contract; if a service made it, have "
                                   "--until wait for that work");
    if (!is_inspection(live) && breaks_side_call(live))
        live->treatment = TREAT_BREAK;
    if (is_recorded(live))
        treat(live);
    else
        live->relay->reads += !is_inspection(live);
    live->relay->model_reads += !is_recorded(live) && is_model_call(live->call);
    if (live->treatment == TREAT_WAIT)
        return;
    TAILQ_REMOVE(&live->relay->queue, live, queue_link);
    live_call_start(live);
}

/* The first queued call that need not wait for a faulted write to come back from the tool. */
static struct live_call *next_to_admit(struct relay *relay)
{
    if (!relay->injector)
        return TAILQ_FIRST(&relay->queue);
    size_t due = injector_release(relay->injector, relay_elapsed(relay));
    for (size_t i = 0; i < relay->faulted_count; i++)
        if (relay->faulted[i]->write == due)
            live_call_release(relay->faulted[i]);
    struct live_call *next = TAILQ_FIRST(&relay->queue);
    if (!injector_busy(relay->injector))
        return next;
    /* An MCP server cannot answer before the calls that it makes itself have gone through. */
    while (next && (!is_over_mcp(relay->faulted[0]) || !next->request->facts.parent))
        next = TAILQ_NEXT(next, queue_link);
    return next;
}

static void advance(struct relay *relay)
{
    for (struct live_call *live; (live = next_to_admit(relay));)
        admit(live);
    int64_t due = relay->injector ? injector_due(relay->injector) : FOREVER;
    if (due != FOREVER)
        agent_timer_set(relay->due, due - relay_elapsed(relay));
}

static void on_due(void *relay)
{
    relay_wake(relay);
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct relay *relay = context;
    advance(relay);
    void (*settled)(void *) = relay->settled;
    if (settled && !relay->writes_open) {
        relay->settled = NULL;
        settled(relay->context);
    }
}

/* Any other call that comes while an MCP server is at work is taken to be that server's. */
static void note_parent(struct relay *relay, struct live_call *live)
{
    relay->has_mcp |= is_over_mcp(live);
    if (is_over_mcp(live))
        return;
    const struct live_call *outer = relay->has_mcp ? TAILQ_LAST(&relay->all, live_calls) : NULL;
    while (outer && (!is_over_mcp(outer) || outer->mocked || outer->tool_side != TOOL_CALLED))
        outer = TAILQ_PREV(outer, live_calls, link);
    if (outer)
        live->request->facts.parent = outer->arrived.order;
}

void relay_offer(struct relay *relay, struct live_call *live)
{
    agent_clock_stir(relay->settings.clock);
    note_parent(relay, live);
    live->relay = relay;
    live->call = call_new(relay->settings.contracts, live->request);
    live->arrived = (struct moment){ store_tick(recorder_store(relay->settings.recorder)),
                                     relay_elapsed(relay) };
    live->agent_waits = !live->abandoned;
    live->write = NOWHERE;
    relay->writes_open += role_of(live) == ROLE_WRITE;
    relay->writes += role_of(live) == ROLE_WRITE;
    relay->calls++;
    relay->last_arrival = live->arrived.order;
    TAILQ_INSERT_TAIL(&relay->all, live, link);
    TAILQ_INSERT_TAIL(&relay->queue, live, queue_link);
    advance(relay);
}

struct relay *relay_new(const struct relay_settings *settings)
{
    struct relay *relay = xcalloc(1, sizeof(*relay));
    relay->settings = *settings;
    relay->injector = settings->fault ? injector_new(settings->fault, settings->intents) : NULL;
    relay->model = settings->model_calls ? model_session_new(settings->model_calls) : NULL;
    relay->began = agent_clock_now(settings->clock);
    relay->remarks = json_array();
    relay->uncovered = json_array();
    relay->wake = allocated(evtimer_new(settings->base, on_wake, relay));
    relay->due = agent_timer_new(settings->base, settings->clock, on_due, relay);
    TAILQ_INIT(&relay->all);
    TAILQ_INIT(&relay->queue);
    return relay;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    for (struct live_call *live = TAILQ_FIRST(&relay->all), *next; live; live = next) {
        next = TAILQ_NEXT(live, link);
        live_call_destroy(live);
    }
    event_free(relay->wake);
    agent_timer_free(relay->due);
    injector_free(relay->injector);
    mock_free(relay->mock);
    model_session_free(relay->model);
    side_calls_release(&relay->side_calls);
    free(relay->faulted);
    free(relay->problem);
    free(relay->refusal);
    json_decref(relay->remarks);
    json_decref(relay->uncovered);
    model_tools_release(&relay->model_tools);
    free(relay);
}

const struct relay_settings *relay_settings(const struct relay *relay)
{
    return &relay->settings;
}

struct traffic relay_traffic(const struct relay *relay)
{
    struct traffic traffic = { .calls = relay->calls, .writes = relay->writes };
    const struct live_call *live;
    TAILQ_FOREACH (live, &relay->all, link) {
        bool open = live->agent_waits || live->tool_side == TOOL_CALLED;
        traffic.call_open |= open;
        traffic.write_open |= open && role_of(live) == ROLE_WRITE;
    }
    traffic.ends_in_fault =
        relay->faulted_count &&
        relay->faulted[relay->faulted_count - 1]->arrived.order == relay->last_arrival;
    return traffic;
}

void relay_inspect(struct relay *relay)
{
    relay->inspected_since = store_tick(recorder_store(relay->settings.recorder));
}

void relay_expect(struct relay *relay, bool expected)
{
    relay->writes_open = expected ? relay->writes_open + 1 : relay->writes_open - 1;
    relay_wake(relay);
}

void relay_settle(struct relay *relay, void (*settled)(void *context), void *context)
{
    relay->settled = settled;
    relay->context = context;
    if (relay->injector)
        injector_stop_holding(relay->injector);
    struct live_call *live;
    TAILQ_FOREACH (live, &relay->all, link)
        if (live->tool_side == TOOL_CALLED && live->transport->orphan)
            live->transport->orphan(live);
    relay_wake(relay);
}
