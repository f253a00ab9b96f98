/* Connections that come with their destination, under --connections all. Each is held until its
 * address or first bytes show what it speaks. Then it goes to the HTTP server or to a mail
 * listener, or the gateway passes it on or refuses it. */
#pragma once

#include "proxy/gateway.h"

struct arrivals;

/* Gives a connection to whatever takes the mail for `to`. Owns stream. */
typedef void mail_handler(void *context, struct stream *stream, const struct buffer *early,
                          const struct url *to, bool secure);

/* Borrows all. */
struct arrivals *arrivals_new(struct relay *relay, struct network *network, struct gateway *gateway,
                              struct server *server, mail_handler *mail, void *context);
/* Owns stream. `early` is what was read from it so far. */
void arrivals_adopt(struct arrivals *arrivals, struct stream *stream, const struct buffer *early,
                    const struct url *to);
/* Reads what has come, without waiting. */
void arrivals_drain(struct arrivals *arrivals);
/* Closes those that are still held. Before the server is freed. */
void arrivals_free(struct arrivals *arrivals);
