/* The way from a listener, through a relay, to one upstream. It tells MCP from plain HTTP and
 * hands each request to the transport for it. */
#pragma once

#include "proxy/network.h"
#include "proxy/relay.h"
#include "wire/client.h"
#include "wire/server.h"

#define USUAL_MCP_PATH "/mcp"

struct route {
    struct relay *relay;
    struct origin *upstream; /* NULL: the mock answers */
    char *url;               /* the base URL that the agent uses */
    char *mcp_url;
    char *service;              /* as in struct facts; NULL for a run's only upstream */
    bool proxied;               /* the agent's calls to other addresses come to us as well */
    struct real_host *captured; /* the upstream, if only reads and model calls may reach it */
    struct mcp_http *mcp;
};

/* Borrows relay and upstream. */
struct route *route_new(struct relay *relay, struct origin *upstream, const char *url,
                        const char *service);
/* The URL that stands for the upstream's in MCP requests. */
const char *route_mcp_base(const struct route *route);
/* As a server_handler does. The request's target is a path. */
void route_offer(struct route *route, struct exchange *exchange, struct message *request);
/* Whether a target is the MCP endpoint that the agent was given. */
bool route_is_mcp_path(const struct route *route, const char *target);
/* If the upstream's URL has a path, that is the MCP endpoint itself and no prefix to it. */
void route_aim_at_mcp(const struct route *route, struct message *request);
/* Rewrites a Location that names the upstream, which would lead the agent round the proxy, to one
 * under `base`. A write that is redirected out of sight is a problem. */
void route_keep_location_inside(const struct route *route, struct message *head, const char *base,
                                bool of_write);
/* Remarks on a reply whose body names the upstream, since a link cannot safely be rewritten. */
void route_notice_links(const struct route *route, const struct message *reply);
/* After its listener and the relay have been freed. */
void route_free(struct route *route);
