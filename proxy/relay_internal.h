/* What relay.c (which calls may go on, and when) and live_call.c (what becomes of each) share.
 * Only they and the other relay_ files include this. */
#pragma once

#include "contracts/model_tools.h"
#include "fixtures/mock.h"
#include "proxy/live_call.h"
#include "proxy/model_calls.h"
#include "proxy/side_calls.h"
#include "support/clock.h"

#include <event2/event.h>

TAILQ_HEAD(live_calls, live_call);

struct relay {
    struct relay_settings settings;
    struct injector *injector; /* NULL without a fault */
    struct mock *mock;
    struct model_session *model; /* NULL without the settings' model_calls */
    int64_t began;

    struct live_calls all, queue;
    struct live_call **faulted; /* kept to the end, since lookups are compared with them */
    size_t faulted_count;
    struct side_calls side_calls;
    uint64_t side_fault; /* the tick at which one fired, or 0 */
    bool has_mcp, model_in_loop;
    struct model_tools model_tools; /* of a run with no fault */
    size_t calls, writes;
    uint64_t last_arrival;    /* the order of the latest call */
    uint64_t inspected_since; /* the tick of relay_inspect, or 0 */
    size_t writes_open;       /* that the tool has yet to finish with */

    size_t other_requests;
    bool reached_real_tool;
    bool follows_fault; /* the agent's present wait is due to an injected fault */
    int64_t skipped_at_fault;

    struct event *wake;
    struct agent_timer *due;
    void (*settled)(void *context);
    void *context;
    json_int_t records, reads;
    json_int_t model_reads; /* those of the reads that are model calls */
    char *problem, *refusal;
    json_t *remarks, *uncovered;
};

static inline int64_t relay_elapsed(const struct relay *relay)
{
    return agent_clock_now(relay->settings.clock) - relay->began;
}

/* Has the queue and the held writes looked at again, once the present callback is over. */
static inline void relay_wake(struct relay *relay)
{
    if (relay->injector || relay->settled)
        event_active(relay->wake, EV_TIMEOUT, 0);
}

static inline bool is_over_mcp(const struct live_call *live)
{
    return BIT(live->request->facts.carrier) & OVER_MCP;
}

static inline enum role role_of(const struct live_call *live)
{
    return live->call->tool->role;
}

static inline bool is_inspection(const struct live_call *live)
{
    return live->relay->inspected_since && live->arrived.order > live->relay->inspected_since &&
           role_of(live) != ROLE_WRITE;
}

static inline bool is_recorded(const struct live_call *live)
{
    if (is_inspection(live))
        return false;
    return role_of(live) != ROLE_READ || live->treatment == TREAT_BREAK;
}

/* How long a silence that begins now may last. */
int64_t relay_silence_limit(const struct relay *relay);
/* The agent has retried the faulted write, or looked it up. */
void relay_reacted(struct relay *relay);
/* The agent has gone on to another write or model call. */
void relay_moved_on(struct relay *relay);
/* A call is about to go to its tool. */
void relay_forwarding(struct live_call *live);
/* The agent begins to meet a fault, or has just been shown one. */
void relay_fault_shown(struct relay *relay);

/* live_items.c. Asks the injector about a write, which is `stored` once it is masked. */
void live_items_offer(struct live_call *live, struct call *stored);
/* Tells the injector what the agent got, or that it got nothing if `reply` is NULL. */
void live_items_answered(struct live_call *live, const struct message *reply, bool cut,
                         struct moment when);
bool live_items_asked_about(const struct live_call *write, struct call *lookup);
/* Turns the reply to the shortened batch, or NULL if none was sent, into that to the whole. */
struct message *live_items_add_failure(struct live_call *live, struct message *reply);

/* Notes the ids in a tool's reply, which a replayed reply of the model may have to name. */
void relay_learn_ids(struct live_call *live, const struct message *reply);
/* Adds "model_in_loop" and "model_calls" to the note that ends the trace, if a model was called. */
void relay_note_model(struct relay *relay, json_t *note);

/* Carries out the treatment of a call that has left the queue. */
void live_call_start(struct live_call *live);
/* Forwards a held write. */
void live_call_release(struct live_call *live);
void live_call_destroy(struct live_call *live);
