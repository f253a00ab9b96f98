/* What an agent is given, and how its claim of completion is read. One per episode. Nothing here
 * depends on the world, so nothing that the agent can see reveals it. */
#pragma once

#include "proxy/run/process.h"
#include "proxy/run/settings.h"

struct agent_home {
    char *folder; /* private to this episode, and removed after it */
    char *claim;
    char **argv;
    char **variables;
    size_t variable_count;
};

/* `url` is the proxy's address for this episode. */
bool agent_home_create(struct agent_home *home, const char *const *command, const char *url,
                       struct error *err);
/* Adds a variable for the agent, or with a NULL value takes one away. */
void agent_home_set(void *context, const char *name, const char *value);
void agent_home_remove(struct agent_home *home);

/* Whether an agent that has exited claims completion. False and err if its claim is unreadable. */
bool agent_read_claim(const struct agent_home *home, const struct run_settings *settings,
                      struct process *agent, bool *done, struct error *err);
