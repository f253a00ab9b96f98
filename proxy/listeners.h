/* The listeners of one episode, and the variables that lead an agent to them. */
#pragma once

#include "proxy/network.h"
#include "proxy/relay.h"

struct listeners;

/* Listens at the network's address and port. Borrows relay and network. NULL and err on failure. */
struct listeners *listeners_new(struct event_base *base, struct relay *relay,
                                struct network *network, struct error *err);
/* The same at another port, or with 0 at free ones. Named upstreams take the ports after it. */
struct listeners *listeners_new_at(struct event_base *base, struct relay *relay,
                                   struct network *network, int port, struct error *err);
/* The base URL for the agent, which is also its proxy if any host is intercepted. */
const char *listeners_url(const struct listeners *listeners);
/* Whether one of them has this port. */
bool listeners_have_port(const struct listeners *listeners, int port);
/* Calls `set` for each variable that the agent needs; a NULL value takes one away. */
void listeners_variables(const struct listeners *listeners,
                         void (*set)(void *context, const char *name, const char *value),
                         void *context);
/* These two are for --connections all. `host` is a name, or a numeric address without brackets.
 * Whether a connection to there has to come to us. One that is left alone is listed as not covered.
 */
bool listeners_take(struct listeners *listeners, const char *host, int port);
/* Owns fd, the non-blocking socket of such a connection, from which nothing has been read. */
void listeners_adopt(struct listeners *listeners, int fd, const char *host, int port);
/* Takes in what the agent sent before it ended, without waiting. */
void listeners_drain(struct listeners *listeners);
/* Drains, then closes the listeners and their connections. Writes that were forwarded go on. */
void listeners_close(struct listeners *listeners);
/* After the relay has been freed. */
void listeners_free(struct listeners *listeners);
