/* The agent of one episode: what it is given, its running copies, and its claim of completion.
 * Nothing here depends on the world, so nothing that the agent can see reveals it. */
#pragma once

#include "commands/run/settings.h"
#include "proxy/process.h"
#include "store/secrets.h"

struct agent;

struct agent_watcher {
    /* A copy has exited. With `last`, none runs any more and none will be started. */
    void (*ended)(void *context, bool last);
    void *context;
};

/* Makes its private folder. Borrows settings. `worker` counts from 1. NULL and err on failure. */
struct agent *agent_new(const struct run_settings *settings, struct supervisor *supervisor,
                        unsigned worker, struct agent_watcher watcher, struct error *err);
/* Kills what runs, and removes the folder. */
void agent_free(struct agent *agent);

/* Adds a variable, or with a NULL value takes one away. Takes the agent as context. */
void agent_set(void *context, const char *name, const char *value);
/* As process_settings takes them. */
const char *const *agent_variables(const struct agent *agent);
/* Adds a variable to its identity too. */
void agent_identify(struct agent *agent, const char *name, const char *value);
/* The variables that name the episode, without those that lead to the proxy. */
const char *const *agent_identity(const struct agent *agent);
/* A folder at the front of the agent's PATH. */
const char *agent_bin(const struct agent *agent);

/* Its private folder, which agent_free removes. */
const char *agent_folder(const struct agent *agent);
/* Has its processes run on this clock, which it borrows. */
void agent_use_clock(struct agent *agent, struct agent_clock *clock);
/* Has this capture, which it borrows, take the connections of its processes. */
void agent_use_capture(struct agent *agent, struct capture *capture);
/* That capture, or NULL. */
struct capture *agent_capture(const struct agent *agent);

/* `url` takes the place of {url} in its arguments. */
bool agent_start(struct agent *agent, const char *url, struct error *err);
/* Starts another copy, with the same run id and scratch folder, beside those that run. */
bool agent_redeliver(struct agent *agent, struct error *err);
/* Kills every copy, and starts a new one when they have gone. */
void agent_crash(struct agent *agent);
/* Kills every copy for good. */
void agent_kill(struct agent *agent);

/* Whether any copy runs. */
bool agent_runs(const struct agent *agent);
/* The processes of the copies that run. */
struct relatives agent_relatives(const struct agent *agent);

/* After the last copy has ended: whether one exited with 0, and the exit status to report. */
bool agent_exited_well(const struct agent *agent, int *status);
/* Whether $RETRYTRAP_CLAIM holds "unresolved". */
bool agent_gave_up(const struct agent *agent);
/* Whether --done-when or $RETRYTRAP_CLAIM has a say in its claim. */
bool agent_states_claim(const struct agent *agent);
/* Corrects *done, which says whether the job seems to be complete, by $RETRYTRAP_CLAIM and
 * --done-when. False and err if the claim cannot be told. */
bool agent_read_claim(struct agent *agent, bool *done, struct error *err);
/* Adds the output of every copy. */
void agent_output(struct agent *agent, struct buffer *out);

/* An agent may hand a write, or its retry, to a background process and exit. */
#define AGENT_GRACE (2 * SECOND)
/* The commands of those that were still running after that long, and were killed: a new list of
 * strings, without credentials and without what differs from run to run. */
json_t *agent_stragglers_new(const struct agent *agent, struct secrets *secrets);
