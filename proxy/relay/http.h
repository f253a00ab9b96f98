/* The HTTP transport: a loopback listener whose requests go through a relay to one upstream. */
#pragma once

#include "proxy/relay/relay.h"
#include "wire/client.h"

struct http_front;

/* Borrows relay and upstream; with no upstream the mock answers. NULL and err on failure. */
struct http_front *http_front_new(struct event_base *base, struct relay *relay,
                                  struct origin *upstream, struct error *err);
/* The base URL for the agent. */
const char *http_front_url(const struct http_front *front);
/* Takes in what the agent sent before it ended, then closes the listener and its connections.
 * Writes that were forwarded go on. */
void http_front_close(struct http_front *front);
/* After the relay has been freed. */
void http_front_free(struct http_front *front);
