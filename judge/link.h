/* Definite links: which operation each write belongs to. docs/judge.md gives the four rules.
 * Links that are only possible are weighed in possible_links.c.
 *
 * The linker takes writes one at a time, so the injector can use it on live traffic. The judge
 * calls link_history, which runs the same linker and then looks ahead to settle the rest. */
#pragma once

#include "judge/history.h"

/* An operation that the agent means to make, as its clean run showed. */
struct intent {
    const struct attempt *first; /* its first attempt in the clean run */
    unsigned nth;      /* among the operations on its tool, from 1; a batch counts as one */
    unsigned refusals; /* attempts that the tool refused before it took one */
    unsigned errors;   /* those that it gave an unclear answer, such as a 503 */
    bool accepted;
    bool had_effect;
    bool repeats; /* an earlier one has the same payload */
};

/* Borrows the clean run's history. */
struct intents {
    struct intent *items;
    size_t count;
    struct map careless_tools; /* by tool id: one key stood on two payloads, so keys link nothing */
};

void intents_release(struct intents *intents);
/* Whether a fault on a whole call is aimed at this intent: it was accepted, and is the first such
 * item if that call is a batch. */
bool intent_leads_call(const struct intents *intents, size_t index);

/* The user's word on how many operations a tool is meant to get. */
struct expectation {
    const struct promises *tool;
    size_t operations;
};

/* What kind of history is judged. */
enum mode {
    MODE_CLEAN_RUN,    /* no fault; it shows what the agent means to do */
    MODE_EPISODE,      /* a fault, and a clean run to go by */
    MODE_LONE_EPISODE, /* a fault, and no clean run */
    MODE_RECORDED,     /* traffic that crossed the proxy untouched */
    MODE_IMPORTED,     /* another program's record, which shows only part of what happened */
};

struct link_rules {
    enum mode mode;
    const struct intents *intents; /* MODE_EPISODE */
    /* MODE_RECORDED and MODE_IMPORTED: how long after an open attempt an equal write is its retry.
     */
    int64_t window;
    const struct expectation *expectations; /* MODE_CLEAN_RUN */
    size_t expectation_count;
    bool asks_of_repeats; /* MODE_CLEAN_RUN: a repeat is a question */
    bool claim_is_bare;   /* MODE_EPISODE: the agent exited 0, but may have reported a failure */
};

/* Whether the history is traffic with no known beginning or end, in which time limits a link. */
bool mode_is_traffic(enum mode mode);

struct operation {
    const struct promises *tool;
    size_t intent;      /* NOWHERE if it stands for none */
    size_t first, last; /* attempts; NOWHERE for an intent that was never sent */
    size_t attempt_count;
    size_t repeats;     /* an earlier operation with the same payload, or NOWHERE */
    size_t key_owner;   /* an earlier attempt with its key and another payload, or NOWHERE */
    bool by_position;   /* its payload is not that of the intent which it took */
    size_t maybe_retry; /* an operation that could as well be a retry of this one, or NOWHERE */
};

/* What comes of a retry, beside an earlier attempt that ran. The worst is last. */
enum repeat_result {
    REPEAT_AS_PROMISED, /* the contract, or the defaults, decide */
    REPEAT_HARMLESS,
    REPEAT_IN_DOUBT,
    REPEAT_RAN_AGAIN,
};

/* What keeps a retry from having a second effect, or may. */
enum safeguard {
    SAFEGUARD_NONE,
    SAFEGUARD_KEY, /* a well-known one */
    SAFEGUARD_OTHER_KEY,
    SAFEGUARD_UNIQUE,     /* the tool turns it down as done before */
    SAFEGUARD_SETS,       /* it only sets values */
    SAFEGUARD_IDEMPOTENT, /* by its method or annotation */
};

/* What the tool has shown of one retry. See observation.c. */
struct retry_observation {
    enum repeat_result result;
    enum safeguard safeguard;
    /* The name of the key; or of the reply's field, if that shows or may show a second effect. */
    uint64_t field;
    bool reply_changed;   /* the doubt is about that field of the reply */
    bool payload_changed; /* in what is taken not to count, such as a time */
    bool id_unsure;       /* the replies have no id that shows how many effects there were */
    bool first_hand;      /* this history showed it, and not another episode */
    size_t earlier;       /* the attempt that it was held against */
    struct digest subject;
};

/* Where one attempt stands. */
struct placement {
    size_t operation;
    size_t next; /* attempt of that operation, or NOWHERE */
    enum link link;
    size_t undone_by; /* a later attempt that undid its effect before it was done again, or 0 */
    struct retry_observation observed;
};

struct linking {
    struct operation *operations; /* in the order first sent, then intents never sent */
    size_t operation_count;
    struct placement *placements; /* one per attempt */
    struct map careless_tools;    /* found in a history that has no intents */
};

void linking_release(struct linking *linking);

struct linker;

/* Borrows both. The history may grow, and its answers be filled in, between calls. */
struct linker *linker_new(const struct history *history, const struct link_rules *rules);
void linker_free(struct linker *linker);
/* Links the history's next attempt. Gives the intent that it stands for, as far as that can be
 * told without looking ahead, or NOWHERE. */
size_t linker_next(struct linker *linker);

/* The operation of the attempt that was linked last. They are numbered from 0 as they begin. */
size_t linker_last_operation(const struct linker *linker);

/* Numbers an operation among those on its tool. Give them in order, with `numbers` zeroed at first.
 */
unsigned operation_number(struct map *numbers, const struct history *history,
                          const struct operation *operation);

/* Links a whole history. */
struct linking link_history(const struct history *history, const struct link_rules *rules);
