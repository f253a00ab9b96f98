/* The forward proxy of one episode. Calls to an intercepted host get a route to the relay. So do
 * all others off this machine under --connections all; the rest are passed on untouched. It tells
 * the relay what it could not see. */
#pragma once

#include "proxy/network.h"
#include "proxy/route.h"

struct gateway;

/* Borrows relay and network, which must intercept. */
struct gateway *gateway_new(struct event_base *base, struct relay *relay, struct network *network);
/* The file in which Node's preload notes the hosts that it left alone. */
const char *gateway_other_hosts(const struct gateway *gateway);

/* Whether the run carries model calls, and this is one. */
bool gateway_is_model_call(struct gateway *gateway, struct message *request, const struct url *to);
/* Lends the route for a call to an intercepted or captured host, or a model call to any. NULL and
 * err on failure. */
struct route *gateway_route(struct gateway *gateway, struct message *request, const struct url *to,
                            struct error *err);
/* Passes on a request for any other host, as passthrough_start does. */
void gateway_pass(struct gateway *gateway, struct exchange *exchange, struct message *request,
                  const struct url *to);
/* Whether a call has come for this host and port. */
bool gateway_had_call(const struct gateway *gateway, const struct url *to);
/* Lists an address that is left alone. */
void gateway_note_passed(struct gateway *gateway, const struct url *to);
/* These three are for --connections all. The first notes a connection that speaks neither HTTP nor
 * SMTP. The second owns its stream too, and carries or refuses it. */
void gateway_note_other(struct gateway *gateway, const struct url *to);
void gateway_take_other(struct gateway *gateway, struct stream *stream, const struct buffer *early,
                        const struct url *to);
/* Owns request, and ends the exchange. */
void gateway_take_websocket(struct gateway *gateway, const struct route *route,
                            struct exchange *exchange, struct message *request);
/* As a server_mute_handler. */
void gateway_mute(struct gateway *gateway, const char *host, const char *problem);

/* After the listeners have been closed. `called` says whether the relay got any request. */
void gateway_close(struct gateway *gateway, bool called);
/* After the relay has been freed. */
void gateway_free(struct gateway *gateway);
