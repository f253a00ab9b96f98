/* The live side of one trace. Every call passes through here, whatever carried it: it is
 * classified, shown to the injector, recorded, and then forwarded, held or answered.
 * The relay never sends a call to the tool more than once. Calls come in by live_call.h. */
#pragma once

#include "fixtures/seed.h"
#include "proxy/agent_clock.h"
#include "proxy/injector.h"
#include "store/recorder.h"

struct model_calls;

struct relay_settings {
    struct event_base *base;
    struct recorder *recorder;
    struct contracts *contracts;
    const struct seed *seed; /* what the mock starts with; may be NULL */
    bool unseen_ids_exist;   /* see mock_assume_ids */
    bool knows_mcp_servers;  /* a shipped contract applies to its server, unnamed */
    uint32_t trace;
    const struct fault *fault; /* NULL: only record */
    const struct intents *intents;
    struct agent_clock *clock;       /* NULL for the real one */
    bool awaits_reaction;            /* a timeout's `hold` counts only from the agent's reaction */
    int64_t hold;                    /* the longest silence of a timeout */
    const char *error_text;          /* of injected errors; NULL for a neutral one */
    bool notes_side_calls;           /* so that faults can be aimed at them */
    struct model_calls *model_calls; /* NULL: a model call is forwarded as any read */
    unsigned sample; /* of the model's replies after the fault: each of --repeat has its own */
    bool lives_long; /* it only records, and one bad moment does not spoil its whole trace */
    /* Carries out `crash` or `redeliver` on the agent. Needed only with those symptoms. */
    void (*restart)(void *context, enum symptom symptom);
    void *context;
};

struct relay;

/* Copies the settings and borrows what they point to. */
struct relay *relay_new(const struct relay_settings *settings);
/* Abandons any calls still under way. Close its transports' listeners first. */
void relay_free(struct relay *relay);

const struct relay_settings *relay_settings(const struct relay *relay);
/* Notes the moment of a fault that strikes no write. The first stands. */
void relay_note_fault(struct relay *relay);
/* Ends the wait of each call that was left hanging for a redelivery. */
void relay_end_silences(struct relay *relay);
/* If a silence is awaiting the agent's reaction, ends it, limits later ones to `hold`, and is true.
 */
bool relay_stop_awaiting_reaction(struct relay *relay);
/* Whether the agent cannot be waiting for anything that takes real time. */
bool relay_may_skip(const struct relay *relay);
/* Says that a request which is no call, such as MCP's `initialize`, has gone to a real server, or
 * is over. */
void relay_other_request(struct relay *relay, bool under_way);
/* The same for a request that starts no work which the agent could go on to wait for, such as an
 * SMTP command. */
void relay_server_busy(struct relay *relay, bool under_way);
/* Says that a transport has begun, or ceased, to hold calls that it cannot offer yet. The relay
 * does not settle meanwhile. */
void relay_expect(struct relay *relay, bool expected);
struct traffic {
    size_t calls, writes;       /* that have come so far */
    bool call_open, write_open; /* the agent waits for one, or the tool is at work on one */
    bool ends_in_fault;         /* the last call was a faulted write */
};
struct traffic relay_traffic(const struct relay *relay);
/* Says that what comes from now on is --verify's: no read is faulted or recorded, and a write
 * spoils the trace. */
void relay_inspect(struct relay *relay);
/* Says that the agent has ended: releases every held write, and calls back from the event loop
 * once the tool has answered all that were forwarded. */
void relay_settle(struct relay *relay, void (*settled)(void *context), void *context);
#define RELAY_UNANSWERED \
    "the tool had not answered a write by the deadline, so its effects cannot be counted; see " \
    "whether it hangs"
/* Notes why this trace cannot be judged. The first problem stands. */
void relay_problem(struct relay *relay, const char *problem);
/* Notes why a request was refused before it became a call. The first reason stands. */
void relay_refused(struct relay *relay, const char *reason);
/* Notes something that the report must mention, whatever the verdict. Each is kept once. */
void relay_remark(struct relay *relay, const char *sentence);
/* The same for an address that the agent used and no episode can test, as "db.test:5432". */
void relay_uncovered(struct relay *relay, const char *address);
/* As mock_has, of this trace's mock. */
bool relay_mock_has(struct relay *relay, struct call *read);
/* Ends the trace, adding the relay's counts and any problem to the note. Takes the reference. */
void relay_end(struct relay *relay, json_t *note);
