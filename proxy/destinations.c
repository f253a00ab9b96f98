#include "proxy/destinations.h"

#include "proxy/model_addresses.h"
#include "support/map.h"
#include "support/text.h"

#include <arpa/inet.h>
#include <stdlib.h>

/* From IANA's registry of ports, and what providers of mail and databases add to it. */
static const struct port {
    int number;
    enum usage usage;
    const char *protocol;
} ports[] = {
    { 80, USAGE_HTTP, NULL },
    { 443, USAGE_HTTP, NULL },
    { 8000, USAGE_HTTP, NULL },
    { 8080, USAGE_HTTP, NULL },
    { 8443, USAGE_HTTP, NULL },
    { 25, USAGE_SMTP, "SMTP" },
    { 587, USAGE_SMTP, "SMTP" },
    { 1025, USAGE_SMTP, "SMTP" },
    { 2525, USAGE_SMTP, "SMTP" },
    { 2587, USAGE_SMTP, "SMTP" },
    { 465, USAGE_SMTPS, "SMTP" },
    { 2465, USAGE_SMTPS, "SMTP" },
    { 4317, USAGE_TELEMETRY, "OTLP over gRPC" },
    { 21, USAGE_OTHER, "FTP" },
    { 22, USAGE_OTHER, "SSH" },
    { 110, USAGE_OTHER, "POP3" },
    { 143, USAGE_OTHER, "IMAP" },
    { 993, USAGE_OTHER, "IMAP" },
    { 995, USAGE_OTHER, "POP3" },
    { 1433, USAGE_OTHER, "SQL Server" },
    { 1883, USAGE_OTHER, "MQTT" },
    { 3306, USAGE_OTHER, "MySQL" },
    { 4222, USAGE_OTHER, "NATS" },
    { 5432, USAGE_OTHER, "PostgreSQL" },
    { 5671, USAGE_OTHER, "AMQP" },
    { 5672, USAGE_OTHER, "AMQP" },
    { 6379, USAGE_OTHER, "Redis" },
    { 6380, USAGE_OTHER, "Redis" },
    { 8883, USAGE_OTHER, "MQTT" },
    { 9092, USAGE_OTHER, "Kafka" },
    { 27017, USAGE_OTHER, "MongoDB" },
};

static struct port port_of(const struct url *to)
{
    for (size_t i = 0; i < COUNT(ports); i++)
        if (ports[i].number == to->port)
            return ports[i];
    return (struct port){ .usage = USAGE_UNKNOWN };
}

static bool is_this_machine(const struct url *to)
{
    return url_is_loopback(to) || text_equal(to->host, "0.0.0.0") || text_equal(to->host, "::");
}

bool destination_is_local(const struct url *to)
{
    enum { LINK_LOCAL_NETWORK = 169 << 8 | 254 };
    struct in_addr v4;
    return is_this_machine(to) ||
           (inet_pton(AF_INET, to->host, &v4) == 1 && ntohl(v4.s_addr) >> 16 == LINK_LOCAL_NETWORK);
}

bool destination_is_open(const struct network *network, const struct url *to)
{
    return destination_is_local(to) || network_allows(network, to->host);
}

static bool is_same_server(const struct url *a, const struct url *b)
{
    return a->host && a->port == b->port &&
           (text_equal(a->host, b->host) || (is_this_machine(a) && is_this_machine(b)));
}

size_t destination_upstream(const struct network *network, const struct url *to, const char *target,
                            size_t *prefix)
{
    size_t found = NOWHERE, longest = 0;
    for (size_t i = 0; i <= network->named_count; i++) {
        const struct origin *origin = i ? network->named[i - 1].origin : network->upstream;
        const struct url *url = origin ? origin_address(origin) : NULL;
        if (!url || !is_same_server(url, to))
            continue;
        size_t len = strlen(url->prefix);
        bool fits = !target || (text_starts(target, url->prefix) && strchr("/?", target[len]));
        if (fits && (found == NOWHERE || len > longest)) {
            found = i;
            longest = len;
        }
    }
    if (target)
        *prefix = longest;
    return found;
}

size_t destination_mail_upstream(const struct network *network, const struct url *to)
{
    for (size_t i = 0; i < network->mail_count; i++)
        if (is_same_server(&network->mail[i].url, to))
            return i;
    return NOWHERE;
}

static bool is_upstream(const struct network *network, const struct url *to)
{
    return destination_upstream(network, to, NULL, NULL) != NOWHERE ||
           destination_mail_upstream(network, to) != NOWHERE;
}

/* It would carry a write to any host. */
static bool is_outer_proxy(const struct network *network, const struct url *to)
{
    bool found = false;
    for (int secure = 0; secure < 2; secure++) {
        struct url anywhere, via = { 0 };
        struct error ignored;
        found |= url_of_host("retrytrap.invalid", 1, secure, &anywhere) &&
                 network_outer_proxy(network, &anywhere, &via, &ignored) &&
                 is_same_server(&via, to);
        url_release(&anywhere);
        url_release(&via);
    }
    return found;
}

bool destination_is_taken(const struct network *network, const struct url *to)
{
    if (is_upstream(network, to) || network_host(network, to->host) || is_outer_proxy(network, to))
        return true;
    if (destination_is_local(to))
        return network->finds_models && is_this_machine(to) && model_port_is_known(to->port);
    if (to->port == DNS_PORT || (!network->finds_models && model_host_is_known(to->host)))
        return false;
    enum usage usage = port_of(to).usage;
    return !network_allows(network, to->host) || (usage != USAGE_OTHER && usage != USAGE_TELEMETRY);
}

enum usage destination_usage(const struct network *network, const struct url *to)
{
    size_t mail = destination_mail_upstream(network, to);
    if (mail != NOWHERE)
        return network->mail[mail].url.secure ? USAGE_SMTPS : USAGE_SMTP;
    if (is_upstream(network, to) || destination_is_local(to))
        return USAGE_HTTP;
    enum usage usage = port_of(to).usage;
    return usage == USAGE_UNKNOWN && text_starts(to->host, "smtp") ? USAGE_SMTP : usage;
}

char *destination_name_new(const struct url *to)
{
    const char *protocol = port_of(to).protocol;
    char *address = url_address_new(to);
    char *name = protocol ? xformat("%s (%s)", address, protocol) : xstrdup(address);
    free(address);
    return name;
}

void destination_rename(struct url *to, const char *authority)
{
    struct url named, renamed;
    struct error ignored;
    if (!authority || destination_is_local(to) ||
        !url_parse_authority(authority, to->secure, &named, &ignored))
        return;
    if (!destination_is_local(&named) && url_of_host(named.host, to->port, to->secure, &renamed)) {
        url_release(to);
        *to = renamed;
    }
    url_release(&named);
}
