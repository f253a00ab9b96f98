#include "proxy/relay/route.h"

#include "proxy/relay/http.h"
#include "proxy/relay/mcp_http.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_MCP_PATH "/mcp"

/* "" if the upstream's URL has none. */
static const char *upstream_path(const struct route *route)
{
    const char *url = route->upstream ? strstr(origin_url(route->upstream), "://") : NULL;
    const char *path = url ? strchr(url + strlen("://"), '/') : NULL;
    return path ? path : "";
}

struct route *route_new(struct relay *relay, struct origin *upstream, const char *url,
                        const char *service)
{
    struct route *route = xmalloc(sizeof(*route));
    *route = (struct route){ .relay = relay,
                             .upstream = upstream,
                             .url = xstrdup(url),
                             .mcp_url = xformat("%s" USUAL_MCP_PATH, url),
                             .service = service ? xstrdup(service) : NULL };
    route->mcp = mcp_http_new(route);
    return route;
}

const char *route_mcp_url(const struct route *route)
{
    return route->mcp_url;
}

bool route_is_mcp_path(const struct route *route, const char *target)
{
    size_t len = strcspn(target, "?");
    return (len == strlen(USUAL_MCP_PATH) && text_starts(target, USUAL_MCP_PATH)) ||
           (len == 1 && *upstream_path(route));
}

void route_aim_at_mcp(const struct route *route, struct message *request)
{
    if (*upstream_path(route) && route_is_mcp_path(route, request->target))
        request->target += strcspn(request->target, "?");
}

void route_keep_location_inside(const struct route *route, struct message *head)
{
    const char *location = message_header(head, "Location");
    const char *upstream = origin_url(route->upstream);
    if (!location || !text_starts(location, upstream) || !strchr("/?", location[strlen(upstream)]))
        return;
    char *inside = xformat("%s%s", route->url, location + strlen(upstream));
    message_set_header(head, "Location", inside);
    free(inside);
}

void route_offer(struct route *route, struct exchange *exchange, struct message *request)
{
    if (route->service)
        message_add_header(request, SERVICE_HEADER, route->service);
    if (!mcp_http_offer(route->mcp, exchange, request))
        http_offer(route, exchange, request);
}

void route_free(struct route *route)
{
    mcp_http_free(route->mcp);
    free(route->url);
    free(route->mcp_url);
    free(route->service);
    free(route);
}
