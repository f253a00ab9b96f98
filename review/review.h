/* Puts stored traces before the judge. A live sweep and `retrytrap report` both go through here,
 * and read nothing but the store, so they cannot disagree. */
#pragma once

#include "judge/fresh_runs.h"
#include "judge/lessons.h"
#include "review/trace.h"
#include "store/journal.h"

/* One trace and the verdict on it. */
struct judged_trace {
    const struct planned *episode; /* NULL for a clean run */
    const struct intents *intents; /* that an episode went by; may be NULL */
    struct trace trace;
    struct verdict verdict;
};

void judged_trace_release(struct judged_trace *judged);
/* Whether something other than the agent kept the trace from being a fair test, such as a dead
 * upstream or an interruption. */
bool judged_trace_is_spoiled(const struct judged_trace *judged);
/* The tools that a clean run wrote to, as a list for a message. The caller frees it. */
char *intended_tools(const struct intents *intents);

/* A further clean run that episodes go by: one of `serve`, or that of a sweep before --resume. */
struct clean_run {
    struct judged_trace clean;
    struct intents intents;
};

struct review {
    struct store *store;
    struct contracts *contracts;
    const json_t *run; /* the journal's description */
    unsigned fail_on;  /* the findings that fail the run */
    struct earlier_effects earlier_effects;
    struct expectation *expectations;
    size_t expectation_count;
    const char *unknown_tool;  /* named by --expect and never called */
    struct judged_trace clean; /* of `serve`: the traffic that it only recorded */
    struct intents intents;
    char *intended_tools;
    struct fresh_runs fresh_runs;
    struct lessons lessons;       /* of the episodes judged so far */
    const struct journal *unread; /* of a stored run, until all its episodes' lessons are in */
    bool served;
    struct clean_run **clean_runs;
    size_t clean_run_count;
    struct map clean_run_of; /* by trace */
};

/* Judges the clean run. Borrows all three. NULL and err if the store cannot be read. */
struct review *review_new(struct store *store, struct contracts *contracts, const json_t *run,
                          struct error *err);
void review_free(struct review *review);

/* An attempt's request, for the caller to free; NULL if its record is damaged. */
struct message *review_request_new(const struct review *review, const struct trace *trace,
                                   size_t attempt);
/* Lent. NULL and err if the store cannot be read. */
const struct clean_run *review_clean_run(struct review *review, uint32_t trace, struct error *err);
/* Counts a trace among the fresh clean runs. */
bool review_add_fresh_run(struct review *review, uint32_t trace, struct error *err);
/* Judges an episode that has run. Borrows episode. */
bool review_judge(struct review *review, const struct planned *episode, struct judged_trace *judged,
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
