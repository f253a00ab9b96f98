#include "proxy/relay/route.h"

#include "proxy/relay/http.h"

#include <stdlib.h>

struct route *route_new(struct relay *relay, struct origin *upstream, const char *url,
                        const char *service)
{
    struct route *route = xmalloc(sizeof(*route));
    *route = (struct route){ .relay = relay,
                             .upstream = upstream,
                             .url = xstrdup(url),
                             .mcp_url = xformat("%s/mcp", url),
                             .service = service ? xstrdup(service) : NULL };
    return route;
}

const char *route_mcp_url(const struct route *route)
{
    return route->mcp_url;
}

void route_offer(struct route *route, struct exchange *exchange, struct message *request)
{
    if (route->service)
        message_add_header(request, SERVICE_HEADER, route->service);
    http_offer(route, exchange, request);
}

void route_close(struct route *route)
{
    (void)route;
}

void route_free(struct route *route)
{
    free(route->url);
    free(route->mcp_url);
    free(route->service);
    free(route);
}
