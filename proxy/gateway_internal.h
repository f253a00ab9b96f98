/* What gateway.c (routes, and clients that refuse our TLS), gateway_captured.c (HTTP calls under
 * --connections all) and gateway_other.c (other protocols) share. */
#pragma once

#include "proxy/gateway.h"
#include "wire/passthrough.h"

struct gateway {
    struct event_base *base;
    struct relay *relay;
    struct network *network;
    struct passthroughs *passthroughs;
    struct route **routes; /* one for each scheme, host and port; two if the mock has a share */
    size_t route_count;
    json_t *contacts; /* an enum contact for each host */
    char *other_hosts;
    char *first_passed;
    char *token_host; /* the last that was asked for an OAuth token, which the mock gave */
    bool mcp_called;  /* a tool of a captured MCP server was */
};

bool asks_model(struct call *call);
/* Adds the shipped contract for this host to the run, if it needs one. */
void gateway_apply_contract(struct gateway *gateway, const char *host);
/* Whether a call to a host that no option has placed goes to the real one, and not to the mock. */
bool gateway_place_captured(struct gateway *gateway, struct call *call, const struct url *to);
/* Notes a problem if a call for a real host has the mock's token. */
void gateway_check_token(struct gateway *gateway, const struct message *request,
                         const struct url *to);
/* Lists a local or allowed address as not covered. */
void gateway_note_uncovered(struct gateway *gateway, const struct url *to);
/* Notes a connection that was taken for HTTP, and was none. */
void gateway_note_unreadable(struct gateway *gateway, const struct url *to);
