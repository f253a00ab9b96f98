/* The variables that lead an unmodified client to a listener of ours. */
#pragma once

#include "proxy/network.h"

/* A NULL value takes the variable away. */
typedef void variable_setter(void *context, const char *name, const char *value);

/* Makes the listener at `url` and `port` the proxy of curl, Python, Node, Go and Java, and has them
 * trust the network's CA. Node notes the hosts that it calls directly in the file `other_hosts`. */
void client_env_use_proxy(const struct network *network, const char *url, int port,
                          const char *other_hosts, variable_setter *set, void *context);
/* Has the clients that network->trust names trust its CA, with no proxy. */
void client_env_trust(const struct network *network, variable_setter *set, void *context);
/* The same with Java, for a program that has none of the user's variables. */
void client_env_trust_all(const struct network *network, variable_setter *set, void *context);
/* Keeps a proxy that the agent inherits from swallowing its calls to our listeners. */
void client_env_bypass_outer_proxy(const struct network *network, variable_setter *set,
                                   void *context);
