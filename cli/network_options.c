#include "cli/network_options.h"

#include "contracts/host.h"
#include "contracts/shipped.h"
#include "proxy/model_addresses.h"
#include "support/text.h"
#include "wire/smtp_client.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_CAP = 253, NAMED_CAP = 64, HOSTS_CAP = 256 };

static bool is_allowed(const struct arguments *arguments, const char *host)
{
    char **allowed = argument_words(arguments, "allow-remote");
    bool found = allowed && word_index((const char *const *)allowed, host) >= 0;
    words_free(allowed);
    return found;
}

static bool allow_host(const struct arguments *arguments, const char *host, struct error *err)
{
    return is_allowed(arguments, host) ||
           error_set(err,
                     "%s is not on this machine, and a test makes real duplicates there; if "
                     "it is a test system, add --allow-remote %s",
                     host, host);
}

struct origin *upstream_new(const struct arguments *arguments, struct event_base *base,
                            const char *url, struct error *err)
{
    struct origin *origin = origin_new(base, url, err);
    if (!origin) {
        error_format(err, "--upstream: %s", err->message);
    } else if (!origin_is_loopback(origin) && !allow_host(arguments, origin_host(origin), err)) {
        origin_free(origin);
        origin = NULL;
    }
    return origin;
}

/* In lower case and without a final dot. NULL unless it could be a host's name. */
static char *name_new(const char *text, size_t len)
{
    len -= len && text[len - 1] == '.';
    char *name = xmemdup(text, len);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (len && len <= NAME_CAP && strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == len)
        return name;
    free(name);
    return NULL;
}

static char *variable_new(const char *name)
{
    char *variable = xformat("RETRYTRAP_URL_%s", name);
    for (char *letter = variable; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) ? (char)toupper((unsigned char)*letter) : '_';
    return variable;
}

/* The name of the upstream that has this variable, or NULL. */
static const char *owner_of(const struct network *network, const char *variable)
{
    for (size_t i = 0; i < network->named_count; i++)
        if (text_equal(network->named[i].variable, variable))
            return network->named[i].name;
    for (size_t i = 0; i < network->mail_count; i++)
        if (text_equal(network->mail[i].variable, variable))
            return network->mail[i].name;
    return NULL;
}

static bool read_mail_url(const struct arguments *arguments, const char *text,
                          struct mail_upstream *mail, struct error *err)
{
    struct url *url = &mail->url;
    if (strchr(mail->name, '.'))
        return error_set(err,
                         "--upstream: mail to %s cannot be intercepted; use a name without a dot, "
                         "such as mail, and have the agent connect to $RETRYTRAP_URL_MAIL",
                         mail->name);
    if (!smtp_url_parse(text, url, err))
        return error_set(err, "--upstream: %s", err->message);
    if (!text_equal(url->host, "mock"))
        return url_is_loopback(url) || allow_host(arguments, url->host, err);
    bool secure = url->secure;
    url_release(url);
    url->secure = secure;
    return true;
}

static bool add_named(const struct arguments *arguments, struct event_base *base, const char *word,
                      struct network *network, struct error *err)
{
    const char *url = strchr(word, '=') + 1;
    if (network->named_count + network->mail_count == NAMED_CAP)
        return error_set(err, "--upstream: at most %d can be named", NAMED_CAP);
    char *name = name_new(word, (size_t)(url - 1 - word));
    if (!name)
        return error_set(err, "--upstream NAME=URL takes a name of letters, digits, dots, dashes "
                              "and underscores");
    char *variable = variable_new(name);
    const char *other = owner_of(network, variable);
    bool ok =
        !other || error_set(err, "--upstream: %s and %s would share the variable %s; rename one",
                            other, name, variable);
    if (smtp_is_url(url)) {
        struct mail_upstream *mail = ARRAY_PUSH(network->mail, network->mail_count);
        *mail = (struct mail_upstream){ .name = name, .variable = variable };
        return ok && read_mail_url(arguments, url, mail, err);
    }
    struct named_upstream *named = ARRAY_PUSH(network->named, network->named_count);
    *named = (struct named_upstream){ .name = name, .variable = variable };
    return ok &&
           (text_equal(url, "mock") || (named->origin = upstream_new(arguments, base, url, err)));
}

static void add_default_mail(struct network *network)
{
    char *variable = variable_new("mail");
    if (owner_of(network, variable))
        free(variable);
    else
        *ARRAY_PUSH(network->mail, network->mail_count) = (struct mail_upstream){
            .name = xstrdup("mail"), .variable = variable, .is_default = true
        };
}

static bool read_upstreams(const struct arguments *arguments, struct event_base *base,
                           struct network *network, struct error *err)
{
    char **words = argument_words(arguments, "upstream");
    bool ok = true;
    for (char **word = words; ok && word && *word; word++) {
        if ((*word)[strcspn(*word, "=:/")] == '=')
            ok = add_named(arguments, base, *word, network, err);
        else if (smtp_is_url(*word))
            ok = error_set(err, "--upstream: a mail server needs a name, as in --upstream "
                                "mail=smtp://HOST:PORT");
        else if (network->upstream)
            ok = error_set(err, "--upstream is given twice without a name; write the others as "
                                "--upstream NAME=URL");
        else
            ok = (network->upstream = upstream_new(arguments, base, *word, err)) != NULL;
    }
    words_free(words);
    add_default_mail(network);
    return ok;
}

static const struct named_upstream *find_named(const struct network *network, const char *name)
{
    for (size_t i = 0; i < network->named_count; i++)
        if (text_equal(network->named[i].name, name))
            return &network->named[i];
    return NULL;
}

/* Sets *unplaced if no option says where this host's calls go. */
/* Takes name. */
static void keep_host(const struct arguments *arguments, char *name, struct network *network,
                      bool *unplaced)
{
    const struct intercepted_host *known = network_host(network, name);
    if (known && text_equal(known->name, name)) {
        free(name);
        return;
    }
    const struct named_upstream *named = find_named(network, name);
    struct intercepted_host *host = ARRAY_PUSH(network->hosts, network->host_count);
    *host =
        (struct intercepted_host){ .name = name,
                                   .is_real = !named && *name != '*' && is_allowed(arguments, name),
                                   .origin = named ? named->origin : NULL,
                                   .is_named = named };
    *unplaced |= !named && !host->is_real;
}

static bool add_host(const struct arguments *arguments, const char *text, struct network *network,
                     bool *unplaced, struct error *err)
{
    char *name = name_new(text, strlen(text));
    if (!name) {
        /* What stands before an @ may be a password. */
        const char *at = strrchr(text, '@'), *safe = at ? at : text;
        char *shown = text_printable(safe, strnlen(safe, NAME_CAP));
        error_format(err,
                     "cannot intercept \"%s\": it is not a host name; leave out any scheme, port, "
                     "path or wildcard",
                     shown);
        free(shown);
        return false;
    }
    keep_host(arguments, name, network, unplaced);
    return true;
}

/* A host under a wildcard may have an upstream of its own, or be allowed. */
static void add_wildcard(const struct arguments *arguments, const char *wildcard,
                         struct network *network, bool *unplaced)
{
    keep_host(arguments,
              xmemdup(wildcard, strlen(wildcard) - (wildcard[strlen(wildcard) - 1] == '.')),
              network, unplaced);
    for (size_t i = 0; i < network->named_count; i++)
        if (host_matches(wildcard, network->named[i].name))
            keep_host(arguments, xstrdup(network->named[i].name), network, unplaced);
    char **allowed = argument_words(arguments, "allow-remote");
    for (char **word = allowed; word && *word; word++) {
        char *name = host_matches(wildcard, *word) ? name_new(*word, strlen(*word)) : NULL;
        if (name)
            keep_host(arguments, name, network, unplaced);
    }
    words_free(allowed);
}

static bool add_asked_for(const struct arguments *arguments, const char *text,
                          struct network *network, bool *unplaced, struct error *err)
{
    if (!add_host(arguments, text, network, unplaced, err))
        return false;
    char *name = name_new(text, strlen(text));
    network_host(network, name)->is_asked_for = true;
    free(name);
    return true;
}

static bool read_hosts(const struct arguments *arguments, const struct contracts *contracts,
                       struct network *network, struct error *err)
{
    size_t services = 0; /* contracts and --intercept hosts with nowhere to go yet */
    bool ok = true;
    for (size_t c = 0; ok && contracts && c < contracts_named_count(contracts); c++) {
        const struct contract *contract = contracts_at(contracts, c);
        bool unplaced = false;
        for (size_t h = 0; ok && h < contract->host_count && network->host_count <= HOSTS_CAP;
             h++) {
            if (*contract->hosts[h] == '*')
                add_wildcard(arguments, contract->hosts[h], network, &unplaced);
            else
                ok = add_host(arguments, contract->hosts[h], network, &unplaced, err);
        }
        services += unplaced;
    }
    char **words = argument_words(arguments, "intercept");
    for (char **word = words; ok && word && *word && network->host_count <= HOSTS_CAP; word++) {
        bool unplaced = false;
        ok = add_asked_for(arguments, *word, network, &unplaced, err);
        services += unplaced;
    }
    words_free(words);
    for (size_t i = 0; ok && network->takes_all && i < network->named_count; i++)
        if (strchr(network->named[i].name, '.'))
            ok = add_asked_for(arguments, network->named[i].name, network, &(bool){ false }, err);
    /* With several, a guess could send one service's credentials to another. */
    for (size_t i = 0; services == 1 && i < network->host_count; i++)
        if (!find_named(network, network->hosts[i].name))
            network->hosts[i].origin = network->upstream;
    return ok && (network->host_count <= HOSTS_CAP ||
                  error_set(err, "at most %d hosts can be intercepted", HOSTS_CAP));
}

static bool add_model_hosts(const struct arguments *arguments, struct network *network,
                            struct error *err)
{
    if (!network->finds_models)
        return true;
    char **hosts = model_hosts_new();
    size_t asked_for = network->host_count;
    bool ok = true, unplaced = false;
    for (char **host = hosts; ok && *host; host++)
        ok = add_host(arguments, *host, network, &unplaced, err);
    for (size_t i = asked_for; i < network->host_count; i++)
        network->hosts[i].only_for_model = true;
    words_free(hosts);
    return ok;
}

/* Whoever writes HOST=URL expects the agent's calls to that host not to reach it. */
static bool check_host_names(const struct network *network, struct error *err)
{
    for (size_t i = 0; i < network->named_count; i++) {
        const char *name = network->named[i].name;
        if (strchr(name, '.') && !network_host(network, name))
            return error_set(err,
                             "--upstream: %s is not intercepted, so calls to it would reach the "
                             "real host; add --intercept %s, or use a name without a dot",
                             name, name);
    }
    return true;
}

static bool read_listen(const struct arguments *arguments, struct network *network,
                        struct error *err)
{
    const char *text = argument(arguments, "listen");
    if (!text)
        return true;
    struct url url;
    struct in6_addr number;
    const char *port = strrchr(text, ':');
    bool loopback = false;
    if (url_parse_authority(text, false, &url, err)) {
        loopback = url_is_loopback(&url);
        network->address = xstrdup(text_equal(url.host, "localhost") ? "127.0.0.1" : url.host);
        network->port = url.port;
        url_release(&url);
    }
    const char *address = network->address;
    if (!address || !port || strchr(port, ']') ||
        inet_pton(strchr(address, ':') ? AF_INET6 : AF_INET, address, &number) != 1)
        return error_set(err, "--listen takes a numeric address and a port from 1 to 65535, such "
                              "as 127.0.0.1:8080");
    if (!loopback && !network->may_listen_anywhere)
        return error_set(err,
                         "--listen: %s is not a loopback address, and anyone who reached it could "
                         "use the proxy; use 127.0.0.1",
                         address);
    unsigned jobs = 1;
    return argument_number(arguments, "jobs", 1, UINT32_MAX, &jobs, err) &&
           (jobs == 1 || error_set(err, "-j cannot be used with --listen, since episodes that run "
                                        "at once cannot share an address; leave one of them out"));
}

static bool read_connections(const struct arguments *arguments, struct network *network,
                             struct error *err)
{
    static const char *const choices[] = { "proxied", "all", NULL };
    int all = 0;
    bool ok = argument_choice(arguments, "connections", choices, &all, err);
    network->takes_all = network->captures = all;
    network->allowed = argument_words(arguments, "allow-remote");
    return ok;
}

bool read_network(const struct arguments *arguments, struct event_base *base,
                  const struct contracts *contracts, struct network *network, struct error *err)
{
    if (text_equal(arguments->command->name, "check"))
        network->trust = TRUST_BY_ALL;
    return read_connections(arguments, network, err) &&
           read_upstreams(arguments, base, network, err) &&
           read_hosts(arguments, contracts, network, err) &&
           add_model_hosts(arguments, network, err) && check_host_names(network, err) &&
           read_listen(arguments, network, err) &&
           network_open(network, argument(arguments, "ca"), err);
}
