/* Reads one stored trace through the contracts, into the plain facts that the judge takes. */
#pragma once

#include "judge/earlier_effects.h"
#include "review/attempt.h"
#include "store/store.h"

enum { IDENTITY_BITS = 64 };

/* What the judge does not need of an attempt and a sentence does. */
struct attempt_detail {
    enum view view;
    enum symptom symptom;
    int status;           /* that the agent saw, or 0 */
    enum reply_kind kind; /* of that reply */
    bool mocked;
    bool counted_already; /* it is the first try inside a call that is an attempt too */
    enum carrier carrier;
    uint64_t reply;           /* the order of the record of what the tool replied */
    size_t item;              /* its place in a batch, from 1; or 0 */
    bool can_fail_alone;      /* `partial` can strike it */
    bool failed_alone;        /* the reply to that batch was a success that listed it as failed */
    uint64_t identity_lacked; /* a bit for each of its tool's first `identity` fields it lacks */
};

struct trace {
    uint32_t id;
    struct history history;         /* a call's `record` is the order of its request's record */
    struct attempt_detail *details; /* per attempt */
    size_t lookups;
    const struct promises **queries; /* for each call that trace_set_queries_aside took out */
    size_t query_count;
    bool met_mock;
    json_t *end; /* the note of its RECORD_END; NULL if it never ended */
};

/* `earlier_effects` is NULL when each trace starts afresh; else it is read and added to. */
bool trace_load(struct store *store, struct contracts *contracts, uint32_t id,
                struct earlier_effects *earlier_effects, struct trace *trace, struct error *err);
/* Takes the calls that only seem to be writes out of the history, and counts them as lookups. */
void trace_set_queries_aside(struct trace *trace);
void trace_release(struct trace *trace);

/* The names that an end note's "ending" has. */
extern const char *const ending_names[];
