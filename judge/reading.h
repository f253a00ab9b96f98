/* The single fields of a write and of its reply, from which the judge observes what a tool does
 * with a second delivery. A field's traits are guesses from its name and shape. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum trait {
    /* What it is called. */
    TRAIT_KEY = 1 << 0,       /* like an idempotency key: client_token, X-Request-Id */
    TRAIT_ID = 1 << 1,        /* like the id of some thing */
    TRAIT_MAIN = 1 << 2,      /* that thing is what this tool makes */
    TRAIT_HOLDER = 1 << 3,    /* that thing holds or owns what is made: a cart, an account */
    TRAIT_PER_CALL = 1 << 4,  /* about this call and not its effect: a time, a try's number */
    TRAIT_QUANTITY = 1 << 5,  /* a count or a total */
    TRAIT_BALANCE = 1 << 6,   /* a quantity that outlasts the call, such as a stock */
    TRAIT_PRICE = 1 << 7,     /* a sum of money */
    TRAIT_RELATIVE = 1 << 8,  /* it asks for a change from the present value: delta, append */
    TRAIT_REPLAY = 1 << 9,    /* it says that the reply is a replay */
    TRAIT_CREATED = 1 << 10,  /* it says that, or when, a thing was created */
    TRAIT_FAILURE = 1 << 11,  /* it tells of an error */
    TRAIT_COMPUTED = 1 << 12, /* a checksum or a credential, which equal calls may share */
    TRAIT_SWITCH = 1 << 13,   /* it is on or off, and stays so: enabled, liked */
    /* What its value looks like. */
    TRAIT_NUMBER = 1 << 14,
    TRAIT_COUNTER = 1 << 15, /* 7, ch_7: a reset may hand it out again */
    TRAIT_RANDOM = 1 << 16,
    TRAIT_TIME = 1 << 17,
    TRAIT_FINE_TIME = 1 << 18, /* to a fraction of a second */
    /* Where it stands. */
    TRAIT_HEADER = 1 << 19,
    TRAIT_LISTED = 1 << 20,
    TRAIT_SUPPLIED = 1 << 21,  /* in a reply: the request had this value */
    TRAIT_EFFECT_ID = 1 << 22, /* in a reply: the attempt's `effect` is made from it */
};

struct field_fact {
    uint64_t name, value; /* hashes; the items of a list share their names */
    double number;        /* also that of a counter */
    unsigned traits;
};

/* Sorted by name, then value. */
struct field_facts {
    struct field_fact *items;
    size_t count;
    bool partial; /* there was more than could be read */
};

/* How far a write looks like telemetry, which is no part of the agent's job. */
enum telemetry { TELEMETRY_NO, TELEMETRY_MAYBE, TELEMETRY_LIKELY };

struct write_reading {
    struct field_facts request;
    bool may_set;   /* it is a PATCH, or is named like one, and so may only set values */
    bool relative;  /* it is worded like an increment */
    bool is_report; /* it is worded like a log line, an alert or a dead letter */
    enum telemetry telemetry;
    bool captured; /* it was meant for a real tool, though the mock may have answered */

    /* Only from a real tool: the mock merely acts out our guesses. */
    bool has_reply;
    struct field_facts reply; /* less plain words that the request did not have */
    bool echoes;              /* it shows every field of the request with the value sent */
    bool about_existing;      /* it describes a thing that the request only addressed */
    bool says_done_before;    /* it has words such as "already exists" */
};

void field_facts_sort(struct field_facts *facts);
/* The fields of one name. */
struct field_facts field_facts_named(const struct field_facts *facts, uint64_t name);
bool field_facts_have(const struct field_facts *facts, const struct field_fact *field);
/* Whether some field has one of these traits. */
bool field_facts_show(const struct field_facts *facts, unsigned traits);
/* Whether it is a number that is no id, and is not about the call itself. */
bool field_is_amount(const struct field_fact *field);
bool field_facts_have_amount(const struct field_facts *facts);

/* Accepts NULL. */
void reading_free(struct write_reading *reading);
