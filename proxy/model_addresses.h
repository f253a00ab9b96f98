/* Where an agent's models are, and how its calls to them are led through the proxy. A model on
 * another machine is intercepted. One on this machine gets a base URL under the proxy's own, since
 * clients use no proxy for loopback: http://PROXY/retrytrap-model/http/127.0.0.1:8000/v1. */
#pragma once

#include "contracts/contract.h"
#include "proxy/client_env.h"

/* The start of such a base URL, for a model that the agent's own command starts. */
#define MODEL_URL_VARIABLE "RETRYTRAP_MODEL_URL"

/* The hosts of well-known providers, and those that our own environment names. A list for
 * words_free. */
NEVER_NULL char **model_hosts_new(void);
bool model_host_is_known(const char *host);
/* Whether a model on this machine has this port: by a server's default, or by our environment. */
bool model_port_is_known(int port);
/* Sets the variables that lead to models on this machine by way of the listener at `url`. */
void model_variables_set(const char *url, variable_setter *set, void *context);
/* Whether the request came by such a variable. If so, fills *to and leaves the request as it was
 * meant for there. */
bool model_address_take(struct message *request, struct url *to);
