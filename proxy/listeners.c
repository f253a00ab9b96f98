#include "proxy/listeners.h"

#include "proxy/arrivals.h"
#include "proxy/client_env.h"
#include "proxy/destinations.h"
#include "proxy/gateway.h"
#include "proxy/model_addresses.h"
#include "proxy/smtp.h"
#include "support/text.h"
#include "wire/head.h"
#include "wire/stream.h"

#include <stdlib.h>
#include <string.h>

struct listener {
    struct listeners *listeners;
    struct server *server; /* NULL once closed */
    struct route *route;
    char *url;
    int port;
};

struct listeners {
    struct relay *relay;
    struct network *network;
    struct gateway *gateway;   /* NULL unless hosts are intercepted; it shares the first listener */
    struct arrivals *arrivals; /* NULL unless it takes all connections */
    bool called;
    struct smtp_listener **mail; /* as network->mail, then one for each captured server */
    size_t mail_count;
    size_t count;
    struct listener list[]; /* the unnamed upstream's, then as network->named */
};

static void offer(struct listeners *listeners, struct route *route, struct exchange *exchange,
                  struct message *request)
{
    if (request_is_websocket(request) && listeners->arrivals) {
        gateway_take_websocket(listeners->gateway, route, exchange, request);
        return;
    }
    if (request_is_websocket(request))
        relay_refused(listeners->relay,
                      "it asked for a WebSocket, and went on as a plain GET; --connections all "
                      "carries one to a real upstream, untested");
    if (!route->upstream && !request->facts.captured && !network_is_mock(listeners->network)) {
        struct error remark;
        error_format(&remark, "calls to %s were answered by the built-in mock, not by an upstream",
                     route->service ? route->service : "$RETRYTRAP_URL");
        relay_remark(listeners->relay, remark.message);
    }
    listeners->called = true;
    route_offer(route, exchange, request);
}

static void refuse(struct listeners *listeners, struct exchange *exchange, struct message *request,
                   int status, const char *reason)
{
    struct message *reply = reply_new_error(status, reason);
    relay_refused(listeners->relay, reason);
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
    struct listener *listener = context;
    struct url to = { 0 };
    struct error err;
    if (is_whole_url(request->target) && !take_base(request, &to, &err))
        refuse(listener->listeners, exchange, request, 400, err.message);
    else
        offer(listener->listeners, listener->route, exchange, request);
    url_release(&to);
}

/* A client may send even its calls to our own URLs through the proxy. */
static struct route *own_route(const struct listeners *listeners, const struct url *to)
{
    if (!text_equal(to->host, network_address(listeners->network)) &&
        !text_equal(to->host, "localhost"))
        return NULL;
    for (size_t i = 0; i < listeners->count; i++)
        if (listeners->list[i].port == to->port)
            return listeners->list[i].route;
    return NULL;
}

static void open_tunnel(struct listeners *listeners, struct exchange *exchange,
                        struct message *request)
{
    struct url to;
    struct error err;
    if (!url_parse_authority(request->target, true, &to, &err)) {
        refuse(listeners, exchange, request, 400, err.message);
    } else if (listeners->arrivals &&
               (own_route(listeners, &to) || destination_is_taken(listeners->network, &to))) {
        struct buffer early = { 0 };
        exchange_grant(exchange);
        arrivals_adopt(listeners->arrivals, exchange_take_stream(exchange, &early), &early, &to);
        buffer_release(&early);
        message_free(request);
    } else if (own_route(listeners, &to) || network_host(listeners->network, to.host)) {
        exchange_grant(exchange);
        exchange_look_inside(exchange, request->target);
        message_free(request);
    } else {
        to.secure = to.port != 80; /* which of the user's proxies it is for */
        gateway_pass(listeners->gateway, exchange, request, &to);
    }
    url_release(&to);
}

/* Finds where a request is bound: by its tunnel, else its target, else its Host, which is all that
 * Node's preload leaves. *to stays zeroed if none says. */
static bool find_destination(const struct listeners *listeners, const struct exchange *exchange,
                             struct message *request, struct url *to, struct error *err)
{
    const char *tunnel = exchange_tunnel(exchange), *host = message_header(request, "Host");
    bool secure = exchange_is_secure(exchange);
    if (is_whole_url(request->target) && !take_base(request, to, err))
        return false;
    /* Under capture, the tunnel may be one to a proxy that the client has set by itself. */
    if (tunnel && !(to->host && listeners->arrivals)) {
        url_release(to);
        if (!url_parse_authority(tunnel, secure, to, err))
            return false;
        if (listeners->arrivals)
            destination_rename(to, host);
    }
    if (!to->host && host)
        url_parse_authority(host, secure, to, err);
    return true;
}

static void offer_intercepted(struct listeners *listeners, struct exchange *exchange,
                              struct message *request, const struct url *to)
{
    struct error err;
    struct route *route = gateway_route(listeners->gateway, request, to, &err);
    if (route) {
        offer(listeners, route, exchange, request);
        return;
    }
    relay_problem(listeners->relay, err.message);
    refuse(listeners, exchange, request, 502, err.message);
}

/* For a host that is not intercepted. */
static void pass_unless_for_model(struct listeners *listeners, struct exchange *exchange,
                                  struct message *request, const struct url *to)
{
    if (gateway_is_model_call(listeners->gateway, request, to))
        offer_intercepted(listeners, exchange, request, to);
    else
        gateway_pass(listeners->gateway, exchange, request, to);
}

/* A request for one of our own URLs, which may be the one that stands for a model's. */
static void offer_own(struct listeners *listeners, struct route *route, struct exchange *exchange,
                      struct message *request)
{
    struct url model = { 0 };
    if (listeners->network->finds_models && model_address_take(request, &model))
        pass_unless_for_model(listeners, exchange, request, &model);
    else
        offer(listeners, route, exchange, request);
    url_release(&model);
}

/* Under --connections all, for a host that is not intercepted. */
static void offer_any(struct listeners *listeners, struct exchange *exchange,
                      struct message *request, const struct url *to)
{
    const struct network *network = listeners->network;
    size_t prefix, upstream = destination_upstream(network, to, request->target, &prefix);
    if (upstream != NOWHERE) {
        char *path =
            xformat("%s%s", request->target[prefix] == '/' ? "" : "/", request->target + prefix);
        request->target = message_keep_text(request, path);
        free(path);
        offer(listeners, listeners->list[upstream].route, exchange, request);
    } else if (destination_is_local(to) &&
               destination_upstream(network, to, NULL, NULL) == NOWHERE) {
        pass_unless_for_model(listeners, exchange, request, to);
    } else {
        offer_intercepted(listeners, exchange, request, to);
    }
}

static void on_proxy_request(void *context, struct exchange *exchange, struct message *request)
{
    struct listener *listener = context;
    struct listeners *listeners = listener->listeners;
    if (text_equal(request->method, "CONNECT")) {
        open_tunnel(listeners, exchange, request);
        return;
    }
    struct url to = { 0 };
    struct error err;
    struct route *own = NULL;
    bool for_proxy = is_whole_url(request->target);
    if (!find_destination(listeners, exchange, request, &to, &err))
        refuse(listeners, exchange, request, 400, err.message);
    else if (to.host && (own = own_route(listeners, &to)))
        offer_own(listeners, own, exchange, request);
    else if (to.host && network_host(listeners->network, to.host))
        offer_intercepted(listeners, exchange, request, &to);
    else if (to.host && listeners->arrivals &&
             (for_proxy || exchange_tunnel(exchange) || !destination_is_local(&to)))
        offer_any(listeners, exchange, request, &to);
    else if (for_proxy)
        pass_unless_for_model(listeners, exchange, request, &to);
    else
        offer_own(listeners, listener->route, exchange, request);
    url_release(&to);
}

static void on_mute(void *context, const char *host, const char *problem)
{
    struct listener *listener = context;
    gateway_mute(listener->listeners->gateway, host, problem);
}

static void on_mail(void *context, struct stream *stream, const struct buffer *early,
                    const struct url *to, bool secure)
{
    struct listeners *listeners = context;
    size_t at = destination_mail_upstream(listeners->network, to);
    for (size_t i = listeners->network->mail_count; at == NOWHERE && i < listeners->mail_count; i++)
        if (smtp_listener_is_for(listeners->mail[i], to))
            at = i;
    if (at == NOWHERE) {
        at = listeners->mail_count;
        *ARRAY_PUSH(listeners->mail, listeners->mail_count) =
            smtp_listener_new_for(listeners->relay, listeners->network, to, secure);
    }
    smtp_listener_adopt(listeners->mail[at], stream, early, to->host);
}

static bool add_listener(struct listeners *listeners, struct event_base *base, int port,
                         struct error *err)
{
    const struct network *network = listeners->network;
    const struct named_upstream *named =
        listeners->count ? &network->named[listeners->count - 1] : NULL;
    const char *address = network_address(network);
    bool is_proxy = listeners->gateway && !named;
    struct listener *listener = &listeners->list[listeners->count];
    listener->listeners = listeners;
    listener->server =
        server_new(base, address, port, is_proxy ? on_proxy_request : on_request, listener, err);
    if (!listener->server)
        return false;
    if (is_proxy)
        server_act_as_proxy(listener->server, network->tls, on_mute);
    listener->port = server_port(listener->server);
    listener->url =
        xformat(strchr(address, ':') ? "http://[%s]:%d" : "http://%s:%d", address, listener->port);
    listener->route = route_new(listeners->relay, named ? named->origin : network->upstream,
                                listener->url, named ? named->name : NULL);
    listener->route->proxied = network_intercepts_tools(network) || network->captures;
    listeners->count++;
    return true;
}

/* `port` is that of the first listener, or 0. */
static bool add_mail_listener(struct listeners *listeners, int port, struct error *err)
{
    const struct mail_upstream *upstream = &listeners->network->mail[listeners->mail_count];
    /* Nobody asked for the default one, so it must not need any port to be free. */
    int own =
        port && !upstream->is_default ? port + (int)(listeners->count + listeners->mail_count) : 0;
    struct smtp_listener *listener =
        smtp_listener_new(listeners->relay, listeners->network, upstream, own, err);
    if (listener)
        *ARRAY_PUSH(listeners->mail, listeners->mail_count) = listener;
    return listener;
}

static void close_listeners(struct listeners *listeners)
{
    arrivals_free(listeners->arrivals);
    listeners->arrivals = NULL;
    for (size_t i = 0; i < listeners->mail_count; i++) {
        smtp_listener_close(listeners->mail[i]);
        listeners->called |= smtp_listener_called(listeners->mail[i]);
    }
    for (struct listener *listener = listeners->list; listener < listeners->list + listeners->count;
         listener++) {
        const char *reason;
        if (server_refusals(listener->server, &reason))
            relay_refused(listeners->relay, reason);
        server_free(listener->server);
        listener->server = NULL;
    }
}

struct listeners *listeners_new_at(struct event_base *base, struct relay *relay,
                                   struct network *network, int port, struct error *err)
{
    size_t count = 1 + network->named_count;
    struct listeners *listeners = xcalloc(1, sizeof(*listeners) + count * sizeof(struct listener));
    listeners->relay = relay;
    listeners->network = network;
    listeners->gateway =
        network->host_count || network->takes_all ? gateway_new(base, relay, network) : NULL;
    bool ok = true;
    while (ok && listeners->count < count)
        ok = add_listener(listeners, base, port ? port + (int)listeners->count : 0, err);
    while (ok && listeners->mail_count < network->mail_count)
        ok = add_mail_listener(listeners, port, err);
    if (ok && network->takes_all)
        listeners->arrivals = arrivals_new(relay, network, listeners->gateway,
                                           listeners->list->server, on_mail, listeners);
    if (ok)
        return listeners;
    close_listeners(listeners);
    listeners_free(listeners);
    return NULL;
}

struct listeners *listeners_new(struct event_base *base, struct relay *relay,
                                struct network *network, struct error *err)
{
    return listeners_new_at(base, relay, network, network->port, err);
}

const char *listeners_url(const struct listeners *listeners)
{
    return listeners->list->url;
}

bool listeners_have_port(const struct listeners *listeners, int port)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (listeners->list[i].port == port)
            return true;
    for (size_t i = 0; i < listeners->mail_count; i++)
        if (smtp_listener_port(listeners->mail[i]) == port)
            return true;
    return false;
}

void listeners_variables(const struct listeners *listeners,
                         void (*set)(void *context, const char *name, const char *value),
                         void *context)
{
    const struct listener *first = listeners->list;
    set(context, "RETRYTRAP_URL", first->url);
    set(context, "RETRYTRAP_MCP_URL", first->route->mcp_url);
    for (size_t i = 1; i < listeners->count; i++)
        set(context, listeners->network->named[i - 1].variable, listeners->list[i].url);
    for (size_t i = 0; i < listeners->network->mail_count; i++)
        set(context, listeners->network->mail[i].variable, smtp_listener_url(listeners->mail[i]));
    if (listeners->network->finds_models)
        model_variables_set(first->url, set, context);
    if (listeners->gateway) {
        client_env_use_proxy(listeners->network, first->url, first->port,
                             gateway_other_hosts(listeners->gateway), set, context);
        return;
    }
    client_env_bypass_outer_proxy(listeners->network, set, context);
    client_env_trust(listeners->network, set, context);
}

bool listeners_take(struct listeners *listeners, const char *host, int port)
{
    struct url to;
    /* What has no name that we could call must not get out either. */
    if (!url_of_host(host, port, false, &to))
        return true;
    bool own = destination_is_local(&to) && listeners_have_port(listeners, port);
    bool taken = !own && destination_is_taken(listeners->network, &to);
    if (!own && !taken && port != DNS_PORT)
        gateway_note_passed(listeners->gateway, &to);
    url_release(&to);
    return taken;
}

void listeners_adopt(struct listeners *listeners, int fd, const char *host, int port)
{
    struct stream *stream = stream_new(relay_settings(listeners->relay)->base, fd, NULL, NULL);
    struct url to = { 0 };
    if (listeners->arrivals && url_of_host(host, port, false, &to)) {
        arrivals_adopt(listeners->arrivals, stream, &(struct buffer){ 0 }, &to);
    } else {
        relay_problem(listeners->relay, "the agent connected to an address that is not valid");
        stream_reset(stream);
    }
    url_release(&to);
}

void listeners_drain(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++)
        server_drain(listeners->list[i].server);
    if (listeners->arrivals) {
        arrivals_drain(listeners->arrivals);
        server_drain(listeners->list->server);
    }
    for (size_t i = 0; i < listeners->mail_count; i++)
        smtp_listener_drain(listeners->mail[i]);
}

void listeners_close(struct listeners *listeners)
{
    if (!listeners || !listeners->list->server)
        return;
    listeners_drain(listeners);
    close_listeners(listeners);
    if (listeners->gateway)
        gateway_close(listeners->gateway, listeners->called);
}

void listeners_free(struct listeners *listeners)
{
    if (!listeners)
        return;
    for (size_t i = 0; i < listeners->count; i++) {
        route_free(listeners->list[i].route);
        free(listeners->list[i].url);
    }
    for (size_t i = 0; i < listeners->mail_count; i++)
        smtp_listener_free(listeners->mail[i]);
    free(listeners->mail);
    gateway_free(listeners->gateway);
    free(listeners);
}
