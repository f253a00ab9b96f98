#include "proxy/gateway_internal.h"

#include "contracts/model_api.h"
#include "contracts/read_guess.h"
#include "proxy/destinations.h"
#include "support/digest.h"
#include "support/file.h"
#include "support/json.h"
#include "support/text.h"
#include "wire/tls.h"

#include <stdlib.h>
#include <string.h>

enum { ROUTES_CAP = 1024, OTHER_HOSTS_CAP = 1 << 20 };

/* What was seen of a host. */
enum contact {
    CONTACT_NONE,
    CONTACT_MUTE, /* a handshake, but no request */
    CONTACT_CALLED,
    CONTACT_WRITTEN, /* on the mock; noted only where that decides where reads go */
};

static void on_unreachable(void *context, const char *problem)
{
    struct gateway *gateway = context;
    relay_remark(gateway->relay, problem);
}

struct gateway *gateway_new(struct event_base *base, struct relay *relay, struct network *network)
{
    char id[17];
    random_hex(id, sizeof(id) - 1);
    struct gateway *gateway = xmalloc(sizeof(*gateway));
    *gateway = (struct gateway){
        .base = base,
        .relay = relay,
        .network = network,
        .passthroughs = passthroughs_new(base, on_unreachable, gateway),
        .contacts = json_object(),
        .other_hosts = xformat("%s/hosts-%s", network->folder.path, id),
    };
    return gateway;
}

const char *gateway_other_hosts(const struct gateway *gateway)
{
    return gateway->other_hosts;
}

static struct call *call_at(struct gateway *gateway, struct message *request, const char *host)
{
    request->facts.service = message_keep_text(request, host);
    return call_new(relay_settings(gateway->relay)->contracts, request);
}

static const char *service_of(const struct url *to, const struct intercepted_host *host)
{
    return host && *host->name != '*' ? host->name : to->host;
}

bool asks_model(struct call *call)
{
    return call->tool->role == ROLE_READ && is_model_call(call);
}

bool gateway_is_model_call(struct gateway *gateway, struct message *request, const struct url *to)
{
    if (!gateway->network->finds_models)
        return false;
    struct call *call = call_at(gateway, request, to->host);
    bool asks = asks_model(call);
    call_free(call);
    return asks;
}

/* Contacts only ever move on. */
static enum contact note_contact(struct gateway *gateway, const char *name, enum contact contact)
{
    enum contact before = (enum contact)jget_int(gateway->contacts, name);
    if (contact > before)
        json_object_set_new_nocheck(gateway->contacts, name, json_integer(contact));
    return contact > before ? contact : before;
}

bool gateway_had_call(const struct gateway *gateway, const struct url *to)
{
    char *address = url_address_new(to);
    bool called = json_object_get(gateway->contacts, address);
    free(address);
    return called;
}

/* A provider's own lists are for the real host, until the mock has something to show for it. */
static bool lists_at_provider(struct gateway *gateway, struct call *call,
                              const struct intercepted_host *host)
{
    const char *method = call->request->method;
    enum contact contact = note_contact(
        gateway, host->name, call->tool->role == ROLE_WRITE ? CONTACT_WRITTEN : CONTACT_CALLED);
    return host->only_for_model && contact != CONTACT_WRITTEN &&
           (text_equal(method, "GET") || text_equal(method, "HEAD"));
}

/* Whether a call goes to the host that it names. `host` is NULL unless that is intercepted. */
static bool is_for_real_host(struct gateway *gateway, struct message *request, const struct url *to,
                             const struct intercepted_host *host)
{
    const struct network *network = gateway->network;
    if (host ? host->is_real : !network->takes_all || destination_is_open(network, to))
        return true;
    if (host && (host->origin || host->is_named))
        return false;
    request->facts.captured = network->takes_all && !(host && host->is_asked_for);
    if (!request->facts.captured && !(host && network->finds_models))
        return false;
    struct call *call = call_at(gateway, request, service_of(to, host));
    bool real = asks_model(call) ||
                (request->facts.captured || !host ? gateway_place_captured(gateway, call, to)
                                                  : lists_at_provider(gateway, call, host));
    call_free(call);
    return real;
}

static struct route *route_to(struct gateway *gateway, const struct url *to, struct origin *origin,
                              const char *service, struct error *err)
{
    for (size_t i = 0; i < gateway->route_count; i++)
        if (text_equal(gateway->routes[i]->url, to->text) && gateway->routes[i]->upstream == origin)
            return gateway->routes[i];
    if (gateway->route_count == ROUTES_CAP) {
        error_format(err, "the agent called more than %d ports of intercepted hosts", ROUTES_CAP);
        return NULL;
    }
    struct route *route = route_new(gateway->relay, origin, to->text, service);
    route->proxied = true;
    *ARRAY_PUSH(gateway->routes, gateway->route_count) = route;
    return route;
}

struct route *gateway_route(struct gateway *gateway, struct message *request, const struct url *to,
                            struct error *err)
{
    struct network *network = gateway->network;
    const struct intercepted_host *host = network_host(network, to->host);
    char *address = url_address_new(to);
    note_contact(gateway, address, CONTACT_CALLED);
    note_contact(gateway, host ? host->name : to->host, CONTACT_CALLED);
    free(address);
    if (network->takes_all)
        gateway_apply_contract(gateway, to->host);
    if (!is_for_real_host(gateway, request, to, host))
        return route_to(gateway, to, host ? host->origin : NULL, service_of(to, host), err);
    struct real_host *real = network_real_host(network, gateway->base, to, err);
    if (!real)
        return NULL;
    bool gave_up = real->reach == HOST_UNREACHABLE && !text_equal(request->method, "POST");
    gateway_check_token(gateway, request, to);
    struct route *route =
        route_to(gateway, to, gave_up ? NULL : real->origin, service_of(to, host), err);
    if (route && !gave_up && request->facts.captured)
        route->captured = real;
    return route;
}

void gateway_note_passed(struct gateway *gateway, const struct url *to)
{
    if (gateway->network->takes_all) {
        gateway_note_uncovered(gateway, to);
        return;
    }
    struct error remark;
    error_format(&remark,
                 "calls to %s were passed on untested; if it is a tool%s, add --intercept %s",
                 to->host, gateway->network->finds_models ? " or a model" : "", to->host);
    relay_remark(gateway->relay, remark.message);
    if (!gateway->first_passed)
        gateway->first_passed = xstrdup(to->host);
}

void gateway_pass(struct gateway *gateway, struct exchange *exchange, struct message *request,
                  const struct url *to)
{
    struct url via;
    struct error err;
    gateway_note_passed(gateway, to);
    error_format(&err, "the agent connected to %s, whose clock cannot be moved", to->host);
    agent_clock_keep_real(relay_settings(gateway->relay)->clock, err.message);
    if (network_outer_proxy(gateway->network, to, &via, &err)) {
        passthrough_start(gateway->passthroughs, exchange, request, to, via.host ? &via : NULL);
        url_release(&via);
        return;
    }
    struct message *reply = reply_new_error(502, err.message);
    relay_remark(gateway->relay, err.message);
    exchange_reply(exchange, reply);
    message_free(reply);
    message_free(request);
}

static const char *advice_for(const char *host, const char *problem)
{
    if (text_equal(problem, TLS_NEEDS_HTTP_1))
        return "retrytrap does not speak HTTP/2 or gRPC, so let the client use HTTP/1.1";
    if (strstr(host, "stripe"))
        return "most likely it trusts only CAs of its own; for stripe-python, add the line: "
               "stripe.ca_bundle_path = os.environ.get(\"SSL_CERT_FILE\", stripe.ca_bundle_path)";
    return "most likely it trusts only CAs of its own, or was started without retrytrap's "
           "variables; have it load the file named by $SSL_CERT_FILE, or give it $RETRYTRAP_URL as "
           "its base URL";
}

/* What the client meant to send is unknown, and may have been a write. */
static void report_missed(struct gateway *gateway, const char *host, const char *problem)
{
    if (gateway->network->takes_all && is_telemetry_host(host))
        return;
    struct error text;
    const struct intercepted_host *known = network_host(gateway->network, host);
    error_format(&text, "a client could not open TLS to %s (%s), so its calls were not seen; %s",
                 host, problem,
                 known && known->only_for_model
                     ? "have it use HTTP/1.1 and load the file named by $SSL_CERT_FILE, or leave "
                       "the model untested with --model-calls direct"
                     : advice_for(host, problem));
    relay_problem(gateway->relay, text.message);
    relay_refused(gateway->relay, text.message);
}

void gateway_mute(struct gateway *gateway, const char *host, const char *problem)
{
    struct url to = { 0 };
    struct error ignored;
    bool named = host && url_parse_authority(host, true, &to, &ignored);
    const struct intercepted_host *known = named ? network_host(gateway->network, to.host) : NULL;
    if (named && text_equal(problem, SERVER_NOT_HTTP))
        gateway_note_unreadable(gateway, &to);
    else if (problem)
        report_missed(gateway, named ? to.host : "the proxy", problem);
    else if (known ? !known->only_for_model : named && gateway->network->takes_all)
        note_contact(gateway, known ? known->name : to.host, CONTACT_MUTE);
    url_release(&to);
}

static void read_other_hosts(struct gateway *gateway)
{
    struct buffer lines = { 0 };
    struct error ignored;
    char *rest = NULL;
    /* Mostly there is no such file, and of an overlong one the start will do. */
    file_read(gateway->other_hosts, OTHER_HOSTS_CAP, &lines, &ignored);
    remove(gateway->other_hosts);
    for (char *line = lines.len ? strtok_r(lines.data, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest)) {
        struct url to;
        if (url_parse_authority(line, true, &to, &ignored))
            gateway_note_passed(gateway, &to);
        url_release(&to);
    }
    buffer_release(&lines);
}

static void explain_silence(struct gateway *gateway)
{
    const char *host = gateway->network->hosts[0].name, *passed = gateway->first_passed;
    struct error text;
    if (passed)
        error_format(&text,
                     "it called %s, which is not intercepted; if that is its tool, add "
                     "--intercept %s",
                     passed, passed);
    else
        error_format(&text,
                     "no call came for %s or any other host; a client that ignores $HTTPS_PROXY "
                     "goes to the real one, so have it use that proxy, or give it $RETRYTRAP_URL "
                     "as its base URL",
                     host);
    relay_refused(gateway->relay, text.message);
}

void gateway_close(struct gateway *gateway, bool called)
{
    passthroughs_free(gateway->passthroughs);
    gateway->passthroughs = NULL;
    /* Some clients check a certificate only after the handshake. But pools also open connections
     * that they never use, so this counts only against a host that got no call at all. */
    const char *host;
    json_t *contact;
    json_object_foreach (gateway->contacts, host, contact)
        if (json_integer_value(contact) == CONTACT_MUTE)
            report_missed(gateway, host, "it hung up after the handshake");
    read_other_hosts(gateway);
    if (!called && network_intercepts_tools(gateway->network) && !gateway->network->captures)
        explain_silence(gateway);
}

void gateway_free(struct gateway *gateway)
{
    if (!gateway)
        return;
    passthroughs_free(gateway->passthroughs);
    for (size_t i = 0; i < gateway->route_count; i++)
        route_free(gateway->routes[i]);
    free(gateway->routes);
    json_decref(gateway->contacts);
    free(gateway->token_host);
    free(gateway->other_hosts);
    free(gateway->first_passed);
    free(gateway);
}
