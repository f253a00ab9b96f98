/* The listeners of one episode, and the variables that lead an agent to them. */
#pragma once

#include "proxy/relay/network.h"
#include "proxy/relay/relay.h"

struct fronts;

/* Listens at the network's address and port. Borrows relay and network. NULL and err on failure. */
struct fronts *fronts_new(struct event_base *base, struct relay *relay, struct network *network,
                          struct error *err);
/* The same at another port, or with 0 at free ones. Named upstreams take the ports after it. */
struct fronts *fronts_new_at(struct event_base *base, struct relay *relay, struct network *network,
                             int port, struct error *err);
/* The base URL for the agent, which is also its proxy if any host is intercepted. */
const char *fronts_url(const struct fronts *fronts);
/* Calls `set` for each variable that the agent needs; a NULL value takes one away. */
void fronts_variables(const struct fronts *fronts,
                      void (*set)(void *context, const char *name, const char *value),
                      void *context);
/* Takes in what the agent sent before it ended, without waiting. */
void fronts_drain(struct fronts *fronts);
/* Drains, then closes the listeners and their connections. Writes that were forwarded go on. */
void fronts_close(struct fronts *fronts);
/* After the relay has been freed. */
void fronts_free(struct fronts *fronts);
