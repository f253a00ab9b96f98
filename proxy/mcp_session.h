/* What the two MCP transports share: tool calls become live calls, the server is asked for its
 * annotations before an unknown tool is classified, and a write's cancel is kept from the server.
 * Every other message is the transport's to pass on untouched. */
#pragma once

#include "proxy/live_call.h"
#include "wire/mcp.h"

struct mcp_session;

/* A transport embeds it, zeroed, and sets `json` and `scope`. */
struct mcp_call {
    struct live_call live;
    json_t *json;      /* the request; owned */
    const char *scope; /* within which its id means something; may be NULL */

    struct mcp_session *session;
    json_t *response; /* the real one, once it has come */
    bool offered, direct;
    bool overtaken; /* the agent has made a later call */
    TAILQ_ENTRY(mcp_call) link;
};

struct mcp_transport {
    enum carrier carrier;
    /* Sends our own tools/list as this call would go; mcp_session_listed follows. */
    void (*list)(struct mcp_call *call, const json_t *request);
    /* Sends the call to the server; mcp_call_responded or live_call_failed follows. */
    void (*send)(struct mcp_call *call);
    /* Gives the agent a response that we made. */
    void (*respond)(struct mcp_call *call, const json_t *response);
    /* Shows a symptom of the connection, or with `reply` an HTTP status. */
    void (*drop)(struct mcp_call *call, enum symptom symptom, const struct message *reply);
    /* As in struct transport. May be NULL. */
    void (*orphan)(struct mcp_call *call);
    /* Frees the call. */
    void (*destroy)(struct mcp_call *call);
};

/* A transport embeds it. */
struct mcp_session {
    const struct mcp_transport *transport;
    struct relay *relay;
    bool mocked;
    TAILQ_HEAD(mcp_calls, mcp_call) calls;
    json_t *hints; /* as mcp_read_listing notes them; null for a tool that was not listed */
    json_t *name;  /* that the server gives itself, or NULL */
    const struct contract *shipped; /* that describes the server, or NULL */
    json_t *key_arguments;          /* as mcp_read_key_arguments notes them */
    enum listing { LISTING_IDLE, LISTING_ASKED, LISTING_HOPELESS } listing;
    unsigned pages;
    struct event *listing_deadline;
};

void mcp_session_init(struct mcp_session *session, const struct mcp_transport *transport,
                      struct relay *relay, bool mocked);
/* After the relay has been freed. */
void mcp_session_release(struct mcp_session *session);

/* The call may be destroyed inside this, and inside each mcp_call_ function. */
void mcp_session_offer(struct mcp_session *session, struct mcp_call *call);
/* The response to our listing, or NULL if none will come. */
void mcp_session_listed(struct mcp_session *session, const json_t *response);
/* The server has asked a question in the middle of a call, and nobody is left to answer. */
void mcp_session_unheard(struct mcp_session *session);
/* Takes in any message from the agent but a call. True if the server must not get it. */
bool mcp_session_swallows(struct mcp_session *session, const json_t *message, const char *scope);
/* The call that a response answers, if it is still at the server or its reply is withheld.
 * Notes the server's name, if the response gives it. */
struct mcp_call *mcp_session_find(struct mcp_session *session, const json_t *response,
                                  const char *scope);
/* Whether a write is held, or has yet to be answered by the server. */
bool mcp_session_has_open_write(const struct mcp_session *session, const char *scope);

bool mcp_call_is_faulted(const struct mcp_call *call);
bool mcp_call_awaits_server(const struct mcp_call *call);
/* Whether the agent is to get the server's response as it is. */
bool mcp_call_is_direct(const struct mcp_call *call);
/* Borrows response. `instance` numbers the server's process; 0 if that is not known. */
void mcp_call_responded(struct mcp_call *call, json_t *response, unsigned instance);
/* The agent no longer waits. */
void mcp_call_abandon(struct mcp_call *call);
