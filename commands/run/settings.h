/* What a sweep is asked to do. docs/commands.md explains each as an option of `run`. */
#pragma once

#include "fixtures/seed.h"
#include "judge/fault.h"
#include "proxy/kept_replies.h"
#include "proxy/network.h"

#include <regex.h>

#define MODEL_MODES(X) \
    X(MODEL_DIRECT, "direct") \
    X(MODEL_LIVE, "live") \
    X(MODEL_REPLAY, "replay")
enum model_mode { MODEL_MODES(AS_ENUM) };
extern const char *const model_mode_names[];

#define WORKER_VARIABLE "RETRYTRAP_WORKER"

struct job;
struct job_parts;

/* A test's process, which calls the agent as a function in place of `command`. */
struct test_process {
    /* The job waits for job_function_ended. */
    void (*call)(void *context, struct job *job);
    /* Takes over the parts, still listening, of a job whose trace has ended. */
    void (*keep)(void *context, struct job_parts *parts);
    void *context;
};

/* Borrows all that it points to. Lists end in NULL, or in 0. */
struct run_settings {
    const char *typed;          /* retrytrap itself, as the user would type it; or NULL */
    const char *name;           /* "run" or "check" */
    const char *const *command; /* the agent */
    const char *const *options; /* the words that a command to run one episode again must keep */
    const struct test_process *test_process; /* or NULL */
    struct contracts *contracts;
    struct network *network;
    struct network *worker_networks; /* of the second worker and on; NULL if all share one */
    struct seed *seed;
    bool unseen_ids_exist;
    const char *folder;
    struct earlier_sweep *earlier; /* with --resume, else NULL */
    const char *program; /* the full path of retrytrap itself; NULL if it was found in PATH */

    /* Which episodes. Zero or NULL means all, or the default. */
    unsigned faults, worlds, symptoms;
    unsigned named_faults; /* the kinds that --faults or --symptom names, which have to fire */
    const char *const *tools;
    const unsigned *nths;
    unsigned failures; /* 0: one, and follow-ups */
    unsigned lag, repeat, jobs;
    unsigned shard, shards; /* this slice, from 1, of so many; 0 for the whole */
    bool quick, dry_run;

    /* How each is run. */
    bool skips_time;      /* --clock skip */
    bool awaits_reaction; /* and no --hold */
    int64_t hold, deadline;
    const char *reset, *effects, *ready, *until, *verify; /* shell commands */
    const char *const *services;                          /* the same; NULL for none */
    const regex_t *done_when;
    const char *error_text;
    enum model_mode model_mode;
    struct kept_replies *replies; /* with MODEL_REPLAY */
    unsigned most_model_calls;    /* or 0 */

    /* How it is judged. */
    json_t *expect; /* tool to count, or NULL */
    unsigned fail_on;
    bool restarts_count;
    bool finds_queries;     /* --queries read */
    bool asks_of_omissions; /* --on-omission ask */
    bool asks_of_repeats;   /* --on-repeat ask */
};

/* Has all workers do without capture. If they were to use it, gives a sentence that tells the user,
 * in which `why` completes "because". The caller frees it. Else NULL. */
char *run_forgo_capture(struct run_settings *settings, const char *why);

/* What the journal keeps of them, to judge by. `kind` is the command. */
json_t *run_description_new(const struct run_settings *settings, const char *kind);

#define RUN_DEFAULTS \
    ((struct run_settings){ .faults = BIT(FAULT_REPLY), \
                            .lag = 3, \
                            .repeat = 1, \
                            .jobs = 1, \
                            .hold = 5 * SECOND, \
                            .deadline = 120 * SECOND, \
                            .fail_on = FAILING_FINDINGS })
