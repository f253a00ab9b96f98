/* One call on its way through a relay. A transport (http.c, mcp_session.c) makes one for each call,
 * offers it, and carries out what the relay asks. The agent's side and the tool's side of a call
 * end independently: that is how a reply gets lost, or a write outlives its caller. */
#pragma once

#include "contracts/batch.h"
#include "proxy/relay.h"

struct fetch_watcher;
struct live_call;
struct origin;

struct transport {
    /* Sends the call to the real tool, and later calls live_call_replied or live_call_failed. With
     * `direct`, it also passes the reply to the agent as it comes. */
    void (*forward)(struct live_call *live, bool direct);
    /* Gives the agent this reply. */
    void (*answer)(struct live_call *live, const struct message *reply);
    /* Shows the agent a symptom; a timeout is shown when its silence ends. `reply` is the error to
     * give, or the real reply to cut short, or for SYMPTOM_CLOSE what to send first; or NULL. */
    void (*fail)(struct live_call *live, enum symptom symptom, const struct message *reply);
    /* The agent has ended and the tool has yet to answer. May be NULL. */
    void (*orphan)(struct live_call *live);
    /* Stops whatever is under way and frees the call. */
    void (*destroy)(struct live_call *live);
};

enum tool_side { TOOL_QUEUED, TOOL_HELD, TOOL_CALLED, TOOL_DONE };

/* A transport embeds it, zeroed, and sets the first group of fields. */
struct live_call {
    const struct transport *transport;
    struct message *request; /* with its carrier set; freed by the relay */
    bool mocked;             /* no real tool stands behind it */
    bool abandoned;          /* the agent stopped waiting even before it was offered */

    struct relay *relay;
    struct call *call;
    struct moment arrived;
    enum treatment treatment;
    enum tool_side tool_side;
    bool agent_waits;
    bool asks_model;          /* by way of the relay's model session, which answers for failures */
    bool about_fault;         /* a lookup of a faulted write */
    size_t write;             /* the injector's number for it */
    struct write_items items; /* of a write that the injector was asked about */
    struct item_results results; /* the tool's, for a faulted write */
    size_t left_out;             /* with TREAT_PARTIAL */
    struct message *shortened;   /* the batch without that item, to send in place of `request` */
    struct agent_timer *silence;
    struct message *slow_reply; /* kept until the silence ends */
    struct commit_waiter waiter;
    TAILQ_ENTRY(live_call) link, queue_link;
};

/* Whether a recorded call's reply reaches the agent only once it is whole. An agent may act on a
 * status before the body has come, and the trace must have the reply before the act. Only a
 * success of unknown length may be a stream, which cannot wait. */
static inline bool reply_is_gathered(const struct message *head, int64_t length)
{
    return length >= 0 || head->status >= 300;
}

/* The call may be destroyed inside any of these. */
void relay_offer(struct relay *relay, struct live_call *live);
/* Forwards a model call as model_call_start does. NULL if it is to be forwarded as any other. */
struct model_call *live_call_ask_model(struct live_call *live, struct origin *model,
                                       const struct fetch_watcher *watcher, void *context);
/* The tool's whole reply, which the relay now owns. After a direct forward the agent has it too,
 * and a plain read's body is not needed. */
void live_call_replied(struct live_call *live, struct message *reply);
/* No whole reply came. `partial` is what did, or NULL; the relay owns it. After a direct forward
 * with a partial reply, the transport has already cut the agent off. */
void live_call_failed(struct live_call *live, enum delivery delivery, struct message *partial,
                      const char *problem);
/* Has the mock answer a read that could not be sent. */
void live_call_use_mock(struct live_call *live);
/* The agent no longer waits. `partial` is the reply so far, if it got any; lent. */
void live_call_abandoned(struct live_call *live, const struct message *partial);
