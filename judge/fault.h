/* A fault: which call goes wrong, what really happens to it, and what the agent sees. */
#pragma once

#include "judge/history.h"
#include "support/facts.h"

extern const char *const carrier_names[];
#define OVER_HTTP (BIT(CARRIER_HTTP) | BIT(CARRIER_MCP_HTTP))
#define OVER_MCP (BIT(CARRIER_MCP_HTTP) | BIT(CARRIER_MCP_STDIO))
#define OVER_ANY (OVER_HTTP | OVER_MCP | BIT(CARRIER_SMTP))

/* The kinds of fault, as --faults names them. */
#define FAULT_KINDS(X) \
    X(FAULT_REPLY, "reply") \
    X(FAULT_REFUSAL, "refusal") \
    X(FAULT_SLOW, "slow") \
    X(FAULT_PARTIAL, "partial") \
    X(FAULT_MODEL, "model") \
    X(FAULT_READ, "read") \
    X(FAULT_RESTART, "restart")
enum fault_kind { FAULT_KINDS(AS_ENUM) FAULT_KIND_COUNT };
extern const char *const fault_kind_names[];
#define ALL_FAULT_KINDS (BIT(FAULT_KIND_COUNT) - 1)
/* The kinds that strike a side call: one that may be repeated freely, and is not judged. */
#define SIDE_FAULTS (BIT(FAULT_MODEL) | BIT(FAULT_READ))

#define REPLIED_WORLDS (BIT(WORLD_COMMIT) | BIT(WORLD_STALE))

/* Each row: id, name, its kind unless it strikes a side call, the carriers that can show it, the
 * worlds in which a write can, and the status that it shows or 0. Traces store the ids as numbers,
 * so new rows go last. report/phrases.c has a phrase for each. */
#define SYMPTOMS(X) \
    X(SYMPTOM_TIMEOUT, "timeout", FAULT_REPLY, OVER_ANY, ALL_WORLDS, 0) \
    X(SYMPTOM_RESET, "reset", FAULT_REPLY, OVER_ANY, ALL_WORLDS, 0) \
    X(SYMPTOM_CLOSE, "close", FAULT_REPLY, OVER_ANY, ALL_WORLDS, 0) \
    X(SYMPTOM_TRUNCATE, "truncate", FAULT_REPLY, BIT(CARRIER_HTTP), REPLIED_WORLDS, 0) \
    X(SYMPTOM_500, "500", FAULT_REPLY, OVER_HTTP, ALL_WORLDS, 500) \
    X(SYMPTOM_502, "502", FAULT_REPLY, OVER_HTTP, ALL_WORLDS, 502) \
    X(SYMPTOM_503, "503", FAULT_REPLY, OVER_HTTP, ALL_WORLDS, 503) \
    X(SYMPTOM_504, "504", FAULT_REPLY, OVER_HTTP, ALL_WORLDS, 504) \
    X(SYMPTOM_RPC_ERROR, "rpc-error", FAULT_REPLY, OVER_MCP, ALL_WORLDS, 0) \
    X(SYMPTOM_TOOL_ERROR, "tool-error", FAULT_REPLY, OVER_MCP, ALL_WORLDS, 0) \
    X(SYMPTOM_CRASH, "crash", FAULT_RESTART, OVER_ANY, ALL_WORLDS, 0) \
    X(SYMPTOM_REDELIVER, "redeliver", FAULT_RESTART, OVER_ANY, ALL_WORLDS, 0) \
    X(SYMPTOM_429, "429", FAULT_REFUSAL, OVER_ANY, BIT(WORLD_FAIL), 429) \
    X(SYMPTOM_SLOW, "slow", FAULT_SLOW, OVER_ANY, BIT(WORLD_COMMIT), 0) \
    X(SYMPTOM_PARTIAL, "partial", FAULT_PARTIAL, OVER_ANY, BIT(WORLD_FAIL), 0) \
    X(SYMPTOM_CONTEXT_FULL, "context-full", FAULT_MODEL, OVER_HTTP, 0, 400) \
    X(SYMPTOM_RERUN, "rerun", FAULT_RESTART, OVER_ANY, 0, 0)
enum symptom { SYMPTOMS(AS_ENUM) SYMPTOM_COUNT };
extern const char *const symptom_names[];

enum fault_kind symptom_kind(enum symptom symptom);
int symptom_status(enum symptom symptom);
/* Whether it acts on the agent's process rather than on its call. */
bool symptom_restarts(enum symptom symptom);
/* The symptoms of these kinds that are swept on this carrier unless the user chooses, as a mask. */
unsigned default_symptoms(unsigned kinds, enum carrier carrier);
/* The worlds in which a write can show the symptom without breaking its contract, as a mask.
 * `means_refusal`: the contract promises that a call answered with its status did not run. */
unsigned symptom_worlds(enum symptom symptom, enum carrier carrier, bool means_refusal);

/* Where `--failures all` stops. */
#define ALL_FAILURES 10

/* The `tool` of a fault on a model call, and of one at the job's end. */
#define MODEL_CALL "model"
#define WHOLE_JOB "job"
/* The world of a fault that strikes no write. */
#define WORLD_NONE WORLD_COUNT

struct fault {
    /* An intent; NOWHERE without a clean run. In WORLD_NONE, the first that comes after the fault.
     */
    size_t target;
    enum world world;
    enum symptom symptom;
    unsigned failures; /* how many of the operation's attempts */
    unsigned lag;      /* how many lookups stay stale or in flight */
    const char *tool;  /* the target's; NULL for any */
    unsigned nth;      /* among that tool's operations, or among its side calls, from 1 */
    enum fault_kind kind;
    bool after_errors; /* it waits for as many errors of the tool's own as the clean run met */
};

/* What the proxy does with a call. Stored in traces, so the numbers never change. */
enum treatment {
    TREAT_PASS = 0,
    TREAT_DROP = 1,       /* a write that is never forwarded */
    TREAT_WITHHOLD = 2,   /* a write whose reply is withheld */
    TREAT_HOLD = 3,       /* a write that is forwarded later */
    TREAT_CONFLICT = 4,   /* a write answered "this key is in use" */
    TREAT_SAME_ERROR = 5, /* a write answered with the error stored under its key */
    TREAT_HIDE = 6,       /* a lookup whose reply is made stale */
    TREAT_IN_FLIGHT = 7,  /* a lookup answered "in flight" */
    TREAT_BREAK = 8,      /* a side call that is made to fail */
    TREAT_PARTIAL = 9,    /* a batch that is forwarded without one item, which is said to fail */
    TREAT_WAIT = 10,      /* a lookup to be offered again after the next release; never stored */
};

/* Whether it makes a write the faulted one. */
bool treatment_is_fault(enum treatment treatment);
