/* What a sweep put to the test, and what came of each kind of fault. */
#pragma once

#include "review/conclusion.h"

/* Why a kind of fault has no episode. */
enum untried {
    UNTRIED_NO,         /* it has */
    UNTRIED_BY_RUN,     /* `run` leaves it out unless asked */
    UNTRIED_BY_OPTION,  /* an option that narrows the plan leaves it out */
    UNTRIED_NO_CALL,    /* the clean run has no call that it could strike */
    UNTRIED_IN_PROCESS, /* the agent is a function in a test's process */
    UNTRIED_HERE,       /* its episodes fell to other shards */
};

struct kind_count {
    enum untried untried;
    size_t episodes, unsafe, unknown, gave_up;
    enum standing standing; /* the worst among the findings that make it unsafe */
    bool uncounted, short_silence;
};

struct kind_count kind_count_of(const struct result *result, enum fault_kind kind);

/* Of the episodes that count and were judged. */
struct coverage {
    size_t episodes, follow_ups, writes;
    unsigned worlds, symptoms; /* masks; a symptom counts if all its episodes were judged */
    bool uneven;               /* some write was not judged in all of `worlds` */
};

struct coverage coverage_of(const struct result *result);

/* The kinds of fault that the whole plan has, as a mask. */
unsigned planned_kinds(const struct journal *journal);
/* Fills in a result's `clean_calls` and `faults`. */
void coverage_read(struct result *result, const struct archive *archive);
