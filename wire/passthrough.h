/* What a forward proxy passes on without looking: a CONNECT or a WebSocket becomes a tunnel, and
 * any other request is sent once, with its reply streamed back. A host that cannot be reached gives
 * a 502. */
#pragma once

#include "wire/server.h"
#include "wire/url.h"

struct passthroughs;

/* `unreachable` hears of each 502, in a sentence that names the host and the cause. */
struct passthroughs *passthroughs_new(struct event_base *base,
                                      void (*unreachable)(void *context, const char *problem),
                                      void *context);
/* Cuts all that are under way. After the server has been freed. */
void passthroughs_free(struct passthroughs *passthroughs);

/* Owns request, whose target is a path unless it is a CONNECT, and ends the exchange. `via` is a
 * further proxy, or NULL. */
void passthrough_start(struct passthroughs *passthroughs, struct exchange *exchange,
                       struct message *request, const struct url *to, const struct url *via);
/* Owns stream, and joins it to `to`, which gets `early` first. */
void passthrough_join(struct passthroughs *passthroughs, struct stream *stream,
                      const struct buffer *early, const struct url *to);
