/* The transport for MCP over stdio: one shim's connection, and the server started for it. The
 * server's input stays open until every write that it was or will be sent has been answered. */
#pragma once

#include "proxy/process.h"
#include "proxy/relay.h"

struct mcp_stdio;

struct stdio_settings {
    struct relay *relay;
    struct supervisor *supervisor;
    struct capture *capture;      /* or NULL */
    const char *const *variables; /* the agent's */
    struct event *exited;         /* made active when a server has */
};

/* Owns fd, the shim's connection, and borrows settings. `instance` numbers it from 1. */
struct mcp_stdio *mcp_stdio_new(const struct stdio_settings *settings, int fd, unsigned instance);
/* After the relay has been freed. */
void mcp_stdio_free(struct mcp_stdio *stdio);

/* Takes in what has already arrived from the shim, and then may hang up on it. */
void mcp_stdio_drain(struct mcp_stdio *stdio, bool then_hang_up);
/* Ends the server's input, and kills it if it has not exited a moment later. */
void mcp_stdio_stop(struct mcp_stdio *stdio);
bool mcp_stdio_runs(const struct mcp_stdio *stdio);
/* The server's stderr; NULL for the mock. */
const struct buffer *mcp_stdio_output(const struct mcp_stdio *stdio);
