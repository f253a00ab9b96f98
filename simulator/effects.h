/* What really happened: effects counted from the hidden side of a history, and replayed in the
 * worlds that did not happen. */
#pragma once

#include "simulator/link.h"

struct effects {
    unsigned count;
    unsigned merged;  /* deliveries taken, on the word of a key alone, to have added nothing */
    bool observed;    /* the mock or the replies' ids show the count; else it is assumed */
    bool uncertain;   /* an attempt's fate is unknown, so there may be more */
    bool key_ignored; /* one key got two effects within its retention */
};

/* One entry per operation, for the caller to free. */
struct effects *effects_count(const struct history *history, const struct linking *linking);

/* The effects that the same attempts would have had if the faulted ones had met this world. */
unsigned effects_replay(const struct history *history, const struct linking *linking,
                        const struct operation *operation, bool key_ignored, enum world world);

/* Turns a history of the late world into the one that this world would have given, provided that
 * nothing the agent saw could have told them apart. */
void history_replay(struct history *history, enum world world);
