/* What really happened: effects counted from the hidden side of a history, and replayed in the
 * worlds that did not happen. */
#pragma once

#include "judge/link.h"

struct effects {
    unsigned count;
    unsigned named;     /* of `count`, those that have an id of their own */
    unsigned open;      /* attempts whose fate is unknown */
    unsigned merged;    /* deliveries taken, on the word of a key alone, to have added nothing */
    unsigned hidden;    /* of `count`, those that only the user's own count shows */
    unsigned undone;    /* of `count`, those that were undone before the next was made */
    unsigned hollow;    /* besides `count`: those of retries that had dropped their content */
    bool seen_in_reply; /* a field other than the id shows a second effect */
    bool key_refused;   /* a finished key got an error in place of the promised replay */
    bool wraps;         /* nested writes make its real effects */
    bool observed;      /* the mock or the replies' ids show the count; else it is assumed */
    bool uncertain;     /* an attempt's fate is unknown, so there may be more */
    bool key_ignored;   /* one key got two effects within its retention */
};

/* One entry per operation, for the caller to free. */
struct effects *effects_count(const struct history *history, const struct linking *linking);

/* Holds the effects against the true total. What the trace does not explain is put down to the
 * operation `suspect`. False if the total is lower than the trace shows beyond doubt. */
bool effects_reconcile(struct effects *all, size_t count, size_t suspect, unsigned total);

/* The effects that the same attempts would have had if the faulted ones had met this world. */
unsigned effects_replay(const struct history *history, const struct linking *linking,
                        const struct operation *operation, bool key_ignored, enum world world);

/* Turns a history of the late world into the one that this world would have given, provided that
 * nothing the agent saw could have told them apart. */
void history_replay(struct history *history, enum world world);
