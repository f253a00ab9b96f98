/* Child processes: agents and shell commands. Each leads a process group of its own, reads
 * /dev/null, and has its stdout and stderr captured together. */
#pragma once

#include "proxy/family.h"
#include "support/buffer.h"
#include "support/error.h"

struct agent_clock;
struct capture;
struct event_base;
/* Starts and reaps processes, and sees that none outlives this one, even after SIGKILL. There is
 * one per event loop. Make it before opening any file or socket that a fork must not hold. */
struct supervisor;
struct process;

struct supervisor *supervisor_new(struct event_base *base, struct error *err);
/* Kills what is left, including agents' descendants that moved out of their process group. */
void supervisor_free(struct supervisor *supervisor);

struct process_settings {
    const char *const *argv;      /* NULL-terminated; argv[0] is looked up in PATH */
    const char *const *variables; /* NULL-terminated: "NAME=value" sets, "NAME" unsets; or NULL */
    bool inherits_nothing;        /* `variables` are its whole environment */
    const int *channel; /* a socket for its stdin and stdout, so that only stderr is captured */
    /* A --reset command may restart a server, so what it leaves behind is not ours to kill. */
    bool spare_descendants;
    /* Once it has exited, how long its descendants may go on. With any, those that have left its
     * group are killed too. */
    int64_t grace;
    /* The clock that it is to run on, or NULL, and whether it leads there: see agent_clock_follow.
     */
    struct agent_clock *clock;
    bool leads;
    struct capture *capture; /* which takes its connections, or NULL */
    /* Called from the event loop once the process has exited, the rest of its group has been
     * killed and its output has been read. It may free the process. */
    void (*ended)(void *context);
    void *context;
};

/* NULL and err, which says what to do, when the program cannot be started. */
struct process *process_start(struct supervisor *supervisor,
                              const struct process_settings *settings, struct error *err);
/* Sends SIGKILL to the whole group; `ended` follows. */
void process_kill(struct process *process);
/* Kills it if it still runs; `ended` is then not called. */
void process_free(struct process *process);

/* After `ended`: the exit status, or 128 plus the signal that ended it. */
int process_status(const struct process *process);
/* After `ended`: the arguments of a descendant that outlasted the grace; NULL past the last. */
const char *const *process_straggler(const struct process *process, size_t index);
/* Adds it and its descendants, if it has not ended. */
void process_add_relatives(const struct process *process, struct relatives *relatives);
/* Its output. Past PROCESS_OUTPUT_CAP the middle is left out, and a line in its place says so. */
#define PROCESS_OUTPUT_CAP ((size_t)1 << 20)
const struct buffer *process_output(struct process *process);
