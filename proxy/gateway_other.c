/* Protocols that retrytrap cannot judge, under --connections all. Where the user has allowed them
 * they are carried, and listed as not covered. Elsewhere they are refused, since they may write. */
#include "proxy/gateway_internal.h"

#include "contracts/read_guess.h"
#include "proxy/destinations.h"
#include "wire/stream.h"

#include <stdlib.h>

void gateway_note_uncovered(struct gateway *gateway, const struct url *to)
{
    char *name = destination_name_new(to);
    relay_uncovered(gateway->relay, name);
    free(name);
}

static void keep_clock_real(struct gateway *gateway, const struct url *to)
{
    struct error text;
    error_format(&text, "the agent connected to %s, whose clock cannot be moved", to->host);
    agent_clock_keep_real(relay_settings(gateway->relay)->clock, text.message);
}

static void note_refused(struct gateway *gateway, const struct url *to, const char *what)
{
    const struct intercepted_host *host = network_host(gateway->network, to->host);
    char *name = destination_name_new(to);
    struct error text;
    if (is_telemetry_host(to->host) || destination_usage(gateway->network, to) == USAGE_TELEMETRY) {
        error_format(&text, "telemetry for %s was refused, and not judged", name);
        relay_remark(gateway->relay, text.message);
    } else {
        error_format(&text,
                     "the agent's connection to %s was refused, since %s and may write; if that is "
                     "%s, add --allow-remote %s, and it goes untested",
                     name, what, host && host->only_for_model ? "its model" : "a test system",
                     to->host);
        relay_problem(gateway->relay, text.message);
    }
    free(name);
}

void gateway_note_other(struct gateway *gateway, const struct url *to)
{
    if (destination_is_open(gateway->network, to))
        gateway_note_uncovered(gateway, to);
    else
        note_refused(gateway, to, "it speaks neither HTTP/1 nor SMTP");
}

void gateway_note_unreadable(struct gateway *gateway, const struct url *to)
{
    if (!destination_is_open(gateway->network, to)) {
        gateway_note_other(gateway, to);
        return;
    }
    struct error text;
    error_format(&text,
                 "the agent sent %s something other than HTTP/1, after its port or first bytes had "
                 "suggested that; --connections proxied leaves it alone",
                 to->authority);
    relay_problem(gateway->relay, text.message);
}

void gateway_take_other(struct gateway *gateway, struct stream *stream, const struct buffer *early,
                        const struct url *to)
{
    gateway_note_other(gateway, to);
    if (!destination_is_open(gateway->network, to)) {
        stream_reset(stream);
        return;
    }
    keep_clock_real(gateway, to);
    passthrough_join(gateway->passthroughs, stream, early, to);
}

static void refuse_websocket(struct gateway *gateway, const struct route *route,
                             struct exchange *exchange, struct message *request)
{
    struct url to = { 0 };
    struct error ignored;
    if (url_parse(route->url, &to, &ignored) && !destination_is_local(&to))
        note_refused(gateway, &to, "it is a WebSocket, which cannot be judged,");
    else
        relay_problem(gateway->relay,
                      "the agent asked the built-in mock for a WebSocket, which it does not speak; "
                      "with --upstream URL that is carried, and goes untested");
    url_release(&to);
    struct message *reply = reply_new_error(501, "retrytrap refused a WebSocket; see its report");
    exchange_reply(exchange, reply);
    message_free(reply);
    message_free(request);
}

void gateway_take_websocket(struct gateway *gateway, const struct route *route,
                            struct exchange *exchange, struct message *request)
{
    if (!route->upstream) {
        refuse_websocket(gateway, route, exchange, request);
        return;
    }
    const struct url *to = origin_address(route->upstream);
    char *address = url_address_new(to), *name = xformat("%s (WebSocket)", address);
    relay_uncovered(gateway->relay, name);
    keep_clock_real(gateway, to);
    passthrough_start(gateway->passthroughs, exchange, request, to, origin_via(route->upstream));
    free(name);
    free(address);
}
