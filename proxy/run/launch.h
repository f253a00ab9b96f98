/* Starting a program in a clean state, and saying why one would not start. */
#pragma once

#include "support/error.h"

#include <sys/types.h>

/* In the environment of every agent, and so of its descendants. */
#define AGENT_MARK "RETRYTRAP_RUN_ID"
#define NULL_DEVICE (-1)

/* Starts argv as the leader of a new process group, with default signal handling and none blocked.
 * `variables` are as in process_settings; AGENT_MARK is never inherited. input, and output (for
 * both stdout and stderr), are descriptors or NULL_DEVICE. -1 and err on failure. */
pid_t launch(const char *const *argv, const char *const *variables, int input, int output,
             struct error *err);
