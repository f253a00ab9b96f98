/* Puts stored traces before the judge. A live sweep and `retrytrap report` both go through here,
 * and read nothing but the store, so they cannot disagree. */
#pragma once

#include "proxy/store/journal.h"
#include "proxy/store/trace.h"
#include "simulator/judge.h"

/* One trace and the verdict on it. */
struct hearing {
    const struct planned *episode; /* NULL for a clean run */
    const struct intents *intents; /* that an episode went by; may be NULL */
    struct trace trace;
    struct verdict verdict;
};

void hearing_release(struct hearing *hearing);
/* What kept the trace from being a fair test (a dead upstream, an interruption), lent; or NULL. */
const char *hearing_problem(const struct hearing *hearing);

/* A clean run made through `serve`, for later episodes to go by. */
struct guide {
    struct hearing clean;
    struct intents intents;
};

struct review {
    struct store *store;
    struct contracts *contracts;
    const json_t *run; /* the journal's description */
    unsigned fail_on;  /* the findings that fail the run */
    struct leftovers leftovers;
    struct expectation *expectations;
    size_t expectation_count;
    const char *unknown_tool; /* named by --expect and never called */
    struct hearing clean;     /* of `serve`: the traffic that it only recorded */
    struct intents intents;
    bool served;
    struct guide **guides;
    size_t guide_count;
    struct map guide_of; /* by trace */
};

/* Judges the clean run. Borrows all three. NULL and err if the store cannot be read. */
struct review *review_new(struct store *store, struct contracts *contracts, const json_t *run,
                          struct error *err);
void review_free(struct review *review);

/* Lent. NULL and err if the store cannot be read. */
const struct guide *review_guide(struct review *review, uint32_t trace, struct error *err);
/* Judges an episode that has run. Borrows episode. */
bool review_hear(struct review *review, const struct planned *episode, struct hearing *hearing,
                 struct error *err);

/* A stored run, opened to be read. */
struct archive {
    struct store *store;
    bool owns_store;
    struct journal journal;
    struct contracts *contracts;
    struct review *review;
};

/* NULL and err on failure. */
struct archive *archive_open(const char *path, struct error *err);
/* The same for a store that is still being written, which it borrows. */
struct archive *archive_over(struct store *store, struct error *err);
void archive_close(struct archive *archive);
