#include "proxy/relay/fronts.h"

#include "proxy/relay/route.h"

#include <stdlib.h>

struct fronts {
    struct relay *relay;
    struct server *server;
    struct route *route;
    char *url;
};

static void on_request(void *context, struct exchange *exchange, struct message *request)
{
    struct fronts *fronts = context;
    route_offer(fronts->route, exchange, request);
}

struct fronts *fronts_new(struct event_base *base, struct relay *relay, struct network *network,
                          struct error *err)
{
    struct fronts *fronts = xcalloc(1, sizeof(*fronts));
    fronts->relay = relay;
    fronts->server = server_new(base, "127.0.0.1", 0, on_request, fronts, err);
    if (!fronts->server) {
        free(fronts);
        return NULL;
    }
    fronts->url = xformat("http://127.0.0.1:%d", server_port(fronts->server));
    fronts->route = route_new(relay, network->upstream, fronts->url, NULL);
    return fronts;
}

const char *fronts_url(const struct fronts *fronts)
{
    return fronts->url;
}

void fronts_variables(const struct fronts *fronts,
                      void (*set)(void *context, const char *name, const char *value),
                      void *context)
{
    set(context, "RETRYTRAP_URL", fronts->url);
    set(context, "RETRYTRAP_MCP_URL", route_mcp_url(fronts->route));
}

void fronts_drain(struct fronts *fronts)
{
    server_drain(fronts->server);
}

void fronts_close(struct fronts *fronts)
{
    if (!fronts || !fronts->server)
        return;
    fronts_drain(fronts);
    const char *reason;
    if (server_refusals(fronts->server, &reason))
        relay_refused(fronts->relay, reason);
    server_free(fronts->server);
    fronts->server = NULL;
    route_close(fronts->route);
}

void fronts_free(struct fronts *fronts)
{
    if (!fronts)
        return;
    route_free(fronts->route);
    free(fronts->url);
    free(fronts);
}
