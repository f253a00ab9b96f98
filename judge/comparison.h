/* What two deliveries of one operation have in common, and what their replies show. These are plain
 * facts; observation.c draws the conclusions. Only the judge includes this. */
#pragma once

#include "judge/link.h"

/* Where the values of a history first appeared, and which of them several operations got. */
struct origins {
    const struct history *history;
    const struct linking *linking;
    struct map first_seen; /* a value, to twice its attempt, plus one if it was in the reply */
    struct map receivers;  /* a tool's reply field, with and without its value, to an operation */
    size_t *stretches;     /* per attempt; equal where no other operation ran in between */
};

struct origins origins_find(const struct history *history, const struct linking *linking);
void origins_release(struct origins *origins);

/* Two attempts of one operation, both with a reading. */
struct attempt_pair {
    const struct origins *origins;
    size_t earlier, later;       /* in the order sent */
    const struct attempt *usual; /* the same operation in the clean run, or NULL */
};

/* How the later payload differs. */
enum change {
    CHANGE_NONE,
    CHANGE_PER_CALL, /* only in a time, a try's number, a signature or the like */
    CHANGE_RANDOM,   /* also in values that look random, which may be content */
    CHANGE_CONTENT,
};

/* The best candidate for a key among the fields that a retry kept, the well-known keys aside. */
enum candidate {
    CANDIDATE_NONE,
    CANDIDATE_WEAK,   /* new in each run, or a reference */
    CANDIDATE_LIKELY, /* named like a key, or an id that the agent made */
};

struct requests_compared {
    enum change change;
    enum candidate candidate;
    uint64_t key;  /* that candidate's name */
    uint64_t kept; /* a hash of the names of all candidates */
};

struct requests_compared compare_requests(const struct attempt_pair *pair);

/* Of two attempts that the tool accepted. */
struct replies_compared {
    bool second_effect; /* another id, a quantity that moved, or an item that is listed twice */
    bool changed;       /* something else differs that may be a second effect */
    uint64_t field;     /* the name that shows either of those, or 0 for the effect's id */
    bool disturbed;     /* quantities differ, but another write ran in between */
    bool replayed;      /* both hold a value that the tool made for this operation, or it says so */
    bool by_total;      /* only a balance that stayed shows that */
    bool same_id;       /* both have one id, which nothing speaks against */
    bool same_state;    /* both show a quantity, which the amount sent has not moved */
    bool recognised;    /* only the first reply says "created" */
    bool objects;       /* the second says "already" or the like, which a first does not */
};

struct replies_compared compare_replies(const struct attempt_pair *pair);
