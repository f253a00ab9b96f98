/* The --service processes of one episode. */
#pragma once

#include "commands/run/agent.h"

struct services;

struct services_watcher {
    /* One has ended unasked. May free the services. */
    void (*died)(void *context, const char *command, struct process *process);
    /* All have gone after services_kill. */
    void (*killed)(void *context);
    void *context;
};

/* Chooses their port, and adds it to the agent's variables. Starts nothing. Borrows all. NULL and
 * err on failure. */
struct services *services_new(const struct run_settings *settings, struct supervisor *supervisor,
                              struct agent *agent, struct agent_clock *clock,
                              struct services_watcher watcher, struct error *err);
/* Kills what runs. */
void services_free(struct services *services);

/* At first, and again once they have been killed. */
bool services_start(struct services *services, struct error *err);
/* False if none was running, and `killed` is then not called. */
bool services_kill(struct services *services);

/* Looks once more at what they are doing. True if they have had little to do for the last several
 * looks. NULL services are idle. */
bool services_look_idle(struct services *services);
/* 0 for NULL services. */
int services_port(const struct services *services);
/* Whether one accepts connections at their port. */
bool services_accept(const struct services *services);
/* Whether a command of the user's names that port, so that being idle is not being ready. */
bool services_need_port(const struct services *services);
struct relatives services_relatives(const struct services *services);
/* Adds the output of each. Accepts NULL. */
void services_output(struct services *services, struct buffer *out);
