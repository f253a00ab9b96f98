/* The stdio MCP servers of one episode: one for each time the agent starts `retrytrap mcp`. */
#pragma once

#include "proxy/process.h"
#include "proxy/relay.h"

struct servers;

/* Listens in `folder` for shims. `variables` are the agent's: a server gets those that its client
 * did not set. `capture` may be NULL. Borrows all. NULL and err on failure. */
struct servers *servers_new(struct relay *relay, struct supervisor *supervisor,
                            struct capture *capture, const char *folder,
                            const char *const *variables, struct error *err);
/* After the relay has been freed. Kills what still runs. */
void servers_free(struct servers *servers);

/* Whether the agent has started any. */
bool servers_used(const struct servers *servers);
/* Takes in what has already arrived from shims. With `last`, then hangs up on them all. */
void servers_drain(struct servers *servers, bool last);
/* Has every server exit, by force after a moment, and calls back from the event loop. */
void servers_stop(struct servers *servers, void (*stopped)(void *context), void *context);
/* Adds what they wrote to stderr. */
void servers_output(struct servers *servers, struct buffer *out);
