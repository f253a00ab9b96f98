#include "proxy/relay/fronts.h"

#include "proxy/relay/gateway.h"
#include "proxy/relay/steering.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

struct front {
    struct fronts *fronts;
    struct server *server; /* NULL once closed */
    struct route *route;
    char *url;
    int port;
};

struct fronts {
    struct relay *relay;
    struct network *network;
    struct gateway *gateway; /* NULL unless hosts are intercepted; it shares the first front */
    bool called;
    size_t count;
    struct front list[]; /* the unnamed upstream's, then as network->named */
};

static void offer(struct fronts *fronts, struct route *route, struct exchange *exchange,
                  struct message *request)
{
    if (!route->upstream && !network_is_mock(fronts->network)) {
        struct error remark;
        error_format(&remark, "calls to %s were answered by the built-in mock, not by an upstream",
                     route->service ? route->service : "$RETRYTRAP_URL");
        relay_remark(fronts->relay, remark.message);
    }
    fronts->called = true;
    route_offer(route, exchange, request);
}

static void refuse(struct fronts *fronts, struct exchange *exchange, struct message *request,
                   int status, const char *reason)
{
    struct message *reply = reply_new_error(status, reason);
    relay_refused(fronts->relay, reason);
    exchange_reply(exchange, reply);
    message_free(reply);
    message_free(request);
}

/* Turns a request for a whole URL into one for a path, and gives the URL's base. */
static bool take_base(struct message *request, struct url *to, struct error *err)
{
    const char *rest;
    if (!url_parse_target(request->target, to, &rest, err))
        return false;
    char *path = xformat("%s%s", *rest == '/' ? "" : "/", rest);
    request->target = message_keep(request, path, strlen(path));
    free(path);
    message_set_header(request, "Host", to->authority);
    message_remove_header(request, "Proxy-Authorization");
    if (to->authorization && !message_header(request, "Authorization"))
        message_add_header(request, "Authorization", to->authorization);
    /* The next call to this base may come with other credentials. */
    free(to->authorization);
    to->authorization = NULL;
    return true;
}

static bool is_whole_url(const char *target)
{
    return *target != '/' && *target != '*';
}

static void on_request(void *context, struct exchange *exchange, struct message *request)
{
    struct front *front = context;
    struct url to = { 0 };
    struct error err;
    if (is_whole_url(request->target) && !take_base(request, &to, &err))
        refuse(front->fronts, exchange, request, 400, err.message);
    else
        offer(front->fronts, front->route, exchange, request);
    url_release(&to);
}

/* A client may send even its calls to our own URLs through the proxy. */
static struct route *own_route(const struct fronts *fronts, const struct url *to)
{
    if (!text_equal(to->host, network_address(fronts->network)) &&
        !text_equal(to->host, "localhost"))
        return NULL;
    for (size_t i = 0; i < fronts->count; i++)
        if (fronts->list[i].port == to->port)
            return fronts->list[i].route;
    return NULL;
}

static void open_tunnel(struct fronts *fronts, struct exchange *exchange, struct message *request)
{
    struct url to;
    struct error err;
    if (!url_parse_authority(request->target, true, &to, &err)) {
        refuse(fronts, exchange, request, 400, err.message);
    } else if (own_route(fronts, &to) || network_host(fronts->network, to.host)) {
        exchange_grant(exchange);
        exchange_look_inside(exchange, request->target);
        message_free(request);
    } else {
        to.secure = to.port != 80; /* which of the user's proxies it is for */
        gateway_pass(fronts->gateway, exchange, request, &to);
    }
    url_release(&to);
}

/* Finds where a request is bound: by its tunnel, else its target, else its Host, which is all that
 * Node's preload leaves. *to stays zeroed if none says. */
static bool find_destination(const struct exchange *exchange, struct message *request,
                             struct url *to, struct error *err)
{
    const char *tunnel = exchange_tunnel(exchange), *host = message_header(request, "Host");
    bool secure = exchange_is_secure(exchange);
    if (is_whole_url(request->target) && !take_base(request, to, err))
        return false;
    if (tunnel) {
        url_release(to);
        return url_parse_authority(tunnel, secure, to, err);
    }
    if (!to->host && host)
        url_parse_authority(host, secure, to, err);
    return true;
}

static void offer_intercepted(struct fronts *fronts, struct exchange *exchange,
                              struct message *request, const struct url *to)
{
    struct error err;
    struct route *route = gateway_route(fronts->gateway, to, &err);
    if (route) {
        offer(fronts, route, exchange, request);
        return;
    }
    relay_problem(fronts->relay, err.message);
    refuse(fronts, exchange, request, 502, err.message);
}

static void on_proxy_request(void *context, struct exchange *exchange, struct message *request)
{
    struct front *front = context;
    struct fronts *fronts = front->fronts;
    if (text_equal(request->method, "CONNECT")) {
        open_tunnel(fronts, exchange, request);
        return;
    }
    struct url to = { 0 };
    struct error err;
    struct route *own = NULL;
    bool for_proxy = is_whole_url(request->target);
    if (!find_destination(exchange, request, &to, &err))
        refuse(fronts, exchange, request, 400, err.message);
    else if (to.host && (own = own_route(fronts, &to)))
        offer(fronts, own, exchange, request);
    else if (to.host && network_host(fronts->network, to.host))
        offer_intercepted(fronts, exchange, request, &to);
    else if (for_proxy)
        gateway_pass(fronts->gateway, exchange, request, &to);
    else
        offer(fronts, front->route, exchange, request);
    url_release(&to);
}

static void on_mute(void *context, const char *host, const char *problem)
{
    struct front *front = context;
    gateway_mute(front->fronts->gateway, host, problem);
}

static bool add_front(struct fronts *fronts, struct event_base *base, int port, struct error *err)
{
    const struct network *network = fronts->network;
    const struct named_upstream *named = fronts->count ? &network->named[fronts->count - 1] : NULL;
    const char *address = network_address(network);
    bool is_proxy = fronts->gateway && !named;
    struct front *front = &fronts->list[fronts->count];
    front->fronts = fronts;
    front->server =
        server_new(base, address, port, is_proxy ? on_proxy_request : on_request, front, err);
    if (!front->server)
        return false;
    if (is_proxy)
        server_act_as_proxy(front->server, network->tls, on_mute);
    front->port = server_port(front->server);
    front->url =
        xformat(strchr(address, ':') ? "http://[%s]:%d" : "http://%s:%d", address, front->port);
    front->route = route_new(fronts->relay, named ? named->origin : network->upstream, front->url,
                             named ? named->name : NULL);
    front->route->proxied = fronts->gateway;
    fronts->count++;
    return true;
}

static void close_listeners(struct fronts *fronts)
{
    for (struct front *front = fronts->list; front < fronts->list + fronts->count; front++) {
        const char *reason;
        if (server_refusals(front->server, &reason))
            relay_refused(fronts->relay, reason);
        server_free(front->server);
        front->server = NULL;
    }
}

struct fronts *fronts_new_at(struct event_base *base, struct relay *relay, struct network *network,
                             int port, struct error *err)
{
    size_t count = 1 + network->named_count;
    struct fronts *fronts = xcalloc(1, sizeof(*fronts) + count * sizeof(struct front));
    fronts->relay = relay;
    fronts->network = network;
    fronts->gateway = network->host_count ? gateway_new(base, relay, network) : NULL;
    while (fronts->count < count)
        if (!add_front(fronts, base, port ? port + (int)fronts->count : 0, err)) {
            close_listeners(fronts);
            fronts_free(fronts);
            return NULL;
        }
    return fronts;
}

struct fronts *fronts_new(struct event_base *base, struct relay *relay, struct network *network,
                          struct error *err)
{
    return fronts_new_at(base, relay, network, network->port, err);
}

const char *fronts_url(const struct fronts *fronts)
{
    return fronts->list->url;
}

void fronts_variables(const struct fronts *fronts,
                      void (*set)(void *context, const char *name, const char *value),
                      void *context)
{
    const struct front *first = fronts->list;
    set(context, "RETRYTRAP_URL", first->url);
    set(context, "RETRYTRAP_MCP_URL", first->route->mcp_url);
    for (size_t i = 1; i < fronts->count; i++)
        set(context, fronts->network->named[i - 1].variable, fronts->list[i].url);
    if (fronts->gateway)
        steer_through(fronts->network, first->url, first->port,
                      gateway_other_hosts(fronts->gateway), set, context);
    else
        steer_past_inherited_proxy(fronts->network, set, context);
}

void fronts_drain(struct fronts *fronts)
{
    for (size_t i = 0; i < fronts->count; i++)
        server_drain(fronts->list[i].server);
}

void fronts_close(struct fronts *fronts)
{
    if (!fronts || !fronts->list->server)
        return;
    fronts_drain(fronts);
    close_listeners(fronts);
    if (fronts->gateway)
        gateway_close(fronts->gateway, fronts->called);
}

void fronts_free(struct fronts *fronts)
{
    if (!fronts)
        return;
    for (size_t i = 0; i < fronts->count; i++) {
        route_free(fronts->list[i].route);
        free(fronts->list[i].url);
    }
    gateway_free(fronts->gateway);
    free(fronts);
}
