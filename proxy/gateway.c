#include "proxy/gateway.h"

#include "contracts/model_api.h"
#include "support/digest.h"
#include "support/file.h"
#include "support/text.h"
#include "wire/passthrough.h"
#include "wire/tls.h"

#include <stdlib.h>
#include <string.h>

enum { ROUTES_CAP = 1024, OTHER_HOSTS_CAP = 1 << 20 };

/* What was seen of an intercepted host. */
enum contact {
    CONTACT_NONE,
    CONTACT_MUTE, /* a handshake, but no request */
    CONTACT_CALLED,
    CONTACT_WRITTEN, /* on the mock; noted only where that decides where reads go */
};

struct gateway {
    struct event_base *base;
    struct relay *relay;
    struct network *network;
    struct passthroughs *passthroughs;
    struct route **routes; /* one for each scheme, host and port; two if the mock has a share */
    size_t route_count;
    enum contact *contacts; /* as network->hosts */
    char *other_hosts;
    char *first_passed;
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
        .contacts = xcalloc(network->host_count, sizeof(*gateway->contacts)),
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

static bool asks_model(struct call *call)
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

/* Whether a call to an intercepted host that would go to the mock is for the real host all the
 * same. A provider's own lists are, until the mock has something to show for that host. */
static bool is_for_provider(struct gateway *gateway, struct message *request,
                            const struct intercepted_host *host)
{
    if (!gateway->network->finds_models || host->origin || host->is_named)
        return false;
    enum contact *contact = &gateway->contacts[host - gateway->network->hosts];
    struct call *call = call_at(gateway, request, host->name);
    if (call->tool->role == ROLE_WRITE)
        *contact = CONTACT_WRITTEN;
    bool lists = host->only_for_model && *contact != CONTACT_WRITTEN &&
                 (text_equal(request->method, "GET") || text_equal(request->method, "HEAD"));
    bool real = lists || asks_model(call);
    call_free(call);
    return real;
}

struct route *gateway_route(struct gateway *gateway, struct message *request, const struct url *to,
                            struct error *err)
{
    struct network *network = gateway->network;
    const struct intercepted_host *host = network_host(network, to->host);
    if (host && gateway->contacts[host - network->hosts] < CONTACT_CALLED)
        gateway->contacts[host - network->hosts] = CONTACT_CALLED;
    bool is_real = !host || host->is_real || is_for_provider(gateway, request, host);
    for (size_t i = 0; i < gateway->route_count; i++)
        if (text_equal(gateway->routes[i]->url, to->text) &&
            !gateway->routes[i]->upstream == !(is_real || host->origin))
            return gateway->routes[i];
    if (gateway->route_count == ROUTES_CAP) {
        error_format(err, "the agent called more than %d ports of intercepted hosts", ROUTES_CAP);
        return NULL;
    }
    struct origin *origin =
        is_real ? network_real_origin(network, gateway->base, to, err) : host->origin;
    if (is_real && !origin)
        return NULL;
    const char *service = host && *host->name != '*' ? host->name : to->host;
    struct route *route = route_new(gateway->relay, origin, to->text, service);
    route->proxied = true;
    *ARRAY_PUSH(gateway->routes, gateway->route_count) = route;
    return route;
}

static void note_passed(struct gateway *gateway, const struct url *to)
{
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
    note_passed(gateway, to);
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
    const struct intercepted_host *known = host && url_parse_authority(host, true, &to, &ignored)
                                               ? network_host(gateway->network, to.host)
                                               : NULL;
    if (problem) {
        report_missed(gateway, to.host ? to.host : "the proxy", problem);
    } else if (known) {
        enum contact *contact = &gateway->contacts[known - gateway->network->hosts];
        *contact = *contact == CONTACT_NONE ? CONTACT_MUTE : *contact;
    }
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
            note_passed(gateway, &to);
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
    for (size_t i = 0; i < gateway->network->host_count; i++)
        if (gateway->contacts[i] == CONTACT_MUTE && !gateway->network->hosts[i].only_for_model)
            report_missed(gateway, gateway->network->hosts[i].name,
                          "it hung up after the handshake");
    read_other_hosts(gateway);
    if (!called && network_intercepts_tools(gateway->network))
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
    free(gateway->contacts);
    free(gateway->other_hosts);
    free(gateway->first_passed);
    free(gateway);
}
