/* A stdio MCP server as a child process: lines in, JSON-RPC messages out, and a sentence, with its
 * stderr, for each way in which it can misbehave. */
#pragma once

#include "proxy/process.h"
#include "proxy/shim.h"

struct stdio_server;

/* No handler may free the server. */
struct stdio_watcher {
    /* `line` is the message as it was written, or NULL if it came in a batch. */
    void (*message)(void *context, json_t *message, const char *line, size_t len);
    /* There is room again after stdio_server_send returned false. */
    void (*ready)(void *context);
    /* It wrote something that is not MCP. Called at its exit, when all its stderr is known. */
    void (*problem)(void *context, const char *sentence);
    /* `death` is NULL if it was told to go. */
    void (*exited)(void *context, const char *death);
    void *context;
};

/* Starts it as the hello says, adding each of `variables` ("NAME=value") that the hello lacks.
 * `clock` and `capture` may be NULL. NULL and err on failure. */
struct stdio_server *stdio_server_start(struct event_base *base, struct supervisor *supervisor,
                                        struct agent_clock *clock, struct capture *capture,
                                        const struct shim_hello *hello,
                                        const char *const *variables, struct stdio_watcher watcher,
                                        struct error *err);
/* Kills it if it still runs. Accepts NULL. */
void stdio_server_free(struct stdio_server *server);

/* Always takes the line; false asks the caller to stop until `ready`. */
bool stdio_server_send(struct stdio_server *server, const char *line, size_t len);
void stdio_server_pause(struct stdio_server *server, bool paused);
void stdio_server_end_input(struct stdio_server *server);
/* Ends its input, and kills it if it has not exited a moment later. */
void stdio_server_stop(struct stdio_server *server);

/* The sentence for a server that has not answered in time, which the caller frees. */
char *stdio_server_silence(const struct stdio_server *server);

bool stdio_server_runs(const struct stdio_server *server);
bool stdio_server_was_asked(const struct stdio_server *server);
const struct buffer *stdio_server_stderr(const struct stdio_server *server);
