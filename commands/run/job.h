/* The job of one episode, from start to finish: its services get ready, the agent runs, and what it
 * has set going comes to an end. Crashes and redeliveries are carried out here. docs/services.md
 * has the rules. */
#pragma once

#include "commands/run/episode.h"
#include "commands/run/servers.h"
#include "commands/run/services.h"
#include "proxy/listeners.h"

struct job;

struct job_watcher {
    /* Each is called from the event loop, and only one of them, once. */
    void (*finished)(void *context);
    /* Something of the user's does not work: `cause` says what, and `output` is what it printed.
     * May free the job. */
    void (*failed)(void *context, const char *cause, const struct buffer *output);
    void *context;
};

/* What a job makes. It lends them for as long as it lives. */
struct job_parts {
    struct agent *agent;
    struct relay *relay;
    struct listeners *listeners;
    struct capture *capture; /* NULL unless connections are captured */
    struct servers *servers;
    struct services *services; /* NULL without --service */
};

/* Opens the proxy and starts the job. Borrows settings and network. NULL and err on failure. */
struct job *job_start(const struct episode_settings *settings, struct network *network,
                      struct job_watcher watcher, struct error *err);
/* Kills whatever still runs. */
void job_free(struct job *job);

/* Says that a test's function has returned, which claims completion, or has raised. */
void job_function_ended(struct job *job, bool returned);
/* After `finished`: closes its listeners, unless a test's process is to keep them. */
void job_stop_listening(struct job *job);
/* For parts that have outlived their job. */
void job_parts_release(struct job_parts *parts);

const struct job_parts *job_parts(const struct job *job);
/* After `finished`: how it ended, as a new note for the end of its trace. */
json_t *job_note_new(struct job *job);
