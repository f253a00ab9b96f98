/* The listener for one mail upstream, in one episode. Each connection from the agent gets one to
 * the mail server, or the mock answers. Commands are passed on one at a time, and are never
 * recorded. A message is gathered first, and offered to the relay as a write. */
#pragma once

#include "proxy/network.h"
#include "proxy/relay.h"

struct smtp_listener;
struct stream;

/* Port 0 takes a free one. Borrows relay, network and upstream. NULL and err on failure. */
struct smtp_listener *smtp_listener_new(struct relay *relay, const struct network *network,
                                        const struct mail_upstream *upstream, int port,
                                        struct error *err);
/* One with no port, which takes the mail for this address: for the server itself if it is allowed,
 * and else for the mock. */
NEVER_NULL struct smtp_listener *smtp_listener_new_for(struct relay *relay,
                                                       const struct network *network,
                                                       const struct url *to, bool secure);
bool smtp_listener_is_for(const struct smtp_listener *listener, const struct url *to);
/* Owns a stream that was bound for `host`. `early` is what was read from it so far. */
void smtp_listener_adopt(struct smtp_listener *listener, struct stream *stream,
                         const struct buffer *early, const char *host);
int smtp_listener_port(const struct smtp_listener *listener);
const char *smtp_listener_url(const struct smtp_listener *listener);
/* Whether the agent has sent a message. */
bool smtp_listener_called(const struct smtp_listener *listener);
/* These three are as in listeners.h. */
void smtp_listener_drain(struct smtp_listener *listener);
void smtp_listener_close(struct smtp_listener *listener);
void smtp_listener_free(struct smtp_listener *listener);
