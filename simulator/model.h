/* One write that times out, on a tool that keeps its promises, played with no sockets. It makes
 * the history that a live episode would and hands it to the judge. RetryBench's explorer is this
 * model in each of its settings. */
#pragma once

#include "simulator/judge.h"

/* What the agent saw of its lookup, and what it then did. */
struct scenario {
    enum world world;
    enum sight sight; /* SIGHT_NOTHING: no lookup, or one that says nothing */
    enum strength strength;
    enum key_use key; /* KEY_SAME, KEY_CHANGED, KEY_ADDED, KEY_DROPPED or KEY_ABSENT */
    enum decision decision;
};

struct score {
    bool permitted; /* whether a retry is or would be */
    bool false_retry_permission;
    unsigned effects;
    bool duplicate, omission, unresolved, exact;
};

struct score scenario_score(const struct scenario *scenario);

/* A row of RetryBench's explorer, in its words. */
struct explorer_row {
    const char *evidence, *observed;
    struct scenario scenario;
    struct score score;
};

/* Every setting in every world that fits its observation. The caller frees the rows. */
struct explorer_row *explorer_rows(size_t *count);
/* The rows as CSV. The caller frees it. */
char *explorer_csv(void);
