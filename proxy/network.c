#include "proxy/network.h"

#include "contracts/host.h"
#include "proxy/trust.h"
#include "support/file.h"
#include "support/text.h"
#include "wire/outer_proxy.h"

#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool holds(const char *folder, const char *name)
{
    char *path = xformat("%s/%s", folder, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

static struct authority *kept_authority(const char *folder, struct error *err)
{
    struct authority *authority = NULL;
    if (holds(folder, AUTHORITY_CERTIFICATE) || holds(folder, AUTHORITY_KEY)) {
        authority = authority_load(folder, err);
    } else if (folder_create(folder, err)) {
        authority = authority_new();
        if (!authority_save(authority, folder, err) || !trust_write(authority, folder, err)) {
            authority_free(authority);
            authority = NULL;
        }
    }
    if (!authority)
        error_format(err, "--ca: %s", err->message);
    return authority;
}

static bool suits_files(const char *parent)
{
    return *parent == '/' && access(parent, W_OK) == 0;
}

static bool serve_hosts(struct network *network, const struct authority *authority,
                        struct error *err)
{
    const char **names = xcalloc(network->host_count + 2, sizeof(*names));
    names[0] = "localhost"; /* a certificate needs some name */
    for (size_t i = 0; i < network->host_count; i++)
        names[i] = network->hosts[i].name;
    network->tls = authority_server_new(authority, names, err);
    free(names);
    return network->tls;
}

static bool serve_mail(struct network *network, const struct authority *authority,
                       struct error *err)
{
    const char *const names[] = { network_address(network), "localhost", NULL };
    if (!(network->mail_tls = authority_server_new(authority, names, err)))
        return false;
    SSL_CTX_set_alpn_select_cb(network->mail_tls, NULL, NULL); /* it would insist on HTTP */
    return true;
}

/* Replacing a client's roots could break its other calls, so `run` needs an option for that. And
 * where the agent may be on another machine, our files are of no use to it. */
static enum trust trust_needed(const struct network *network)
{
    if (network->trust == TRUST_BY_ALL || network->host_count || network->takes_all ||
        (network->mail_count && !network->mail->is_default))
        return TRUST_BY_ALL;
    return network->mail_count && !network->may_listen_anywhere ? TRUST_BY_NODE : TRUST_BY_NONE;
}

static bool use_authority(struct network *network, const struct authority *authority,
                          struct error *err)
{
    return (!(network->host_count || network->takes_all) || serve_hosts(network, authority, err)) &&
           (!network->mail_count || serve_mail(network, authority, err)) &&
           scratch_create(&network->folder, suits_files, err) &&
           (network->trust == TRUST_BY_ALL ? trust_write : trust_write_for_node)(
               authority, network->folder.path, err);
}

bool network_open(struct network *network, const char *ca_folder, struct error *err)
{
    network->trust = trust_needed(network);
    if (!ca_folder && !network->trust)
        return true;
    struct authority *authority = ca_folder ? kept_authority(ca_folder, err) : authority_new();
    bool ok = authority && (!network->trust || use_authority(network, authority, err));
    if (ok && network->takes_all) {
        network->certificates = certificates_new(authority);
        certificates_serve(network->certificates, network->tls);
    } else {
        authority_free(authority);
    }
    return ok;
}

bool network_is_mock(const struct network *network)
{
    for (size_t i = 0; i < network->named_count; i++)
        if (network->named[i].origin)
            return false;
    for (size_t i = 0; i < network->host_count; i++)
        if (network->hosts[i].is_real)
            return false;
    for (size_t i = 0; i < network->mail_count; i++)
        if (network->mail[i].url.host)
            return false;
    return !network->upstream && !(network->takes_all && network->allowed);
}

bool network_allows(const struct network *network, const char *host)
{
    return network->allowed && word_index((const char *const *)network->allowed, host) >= 0;
}

const char *network_address(const struct network *network)
{
    return network->address ? network->address : "127.0.0.1";
}

struct intercepted_host *network_host(const struct network *network, const char *name)
{
    size_t len = strlen(name);
    len -= len && name[len - 1] == '.';
    for (size_t i = 0; i < network->host_count; i++)
        if (strncmp(network->hosts[i].name, name, len) == 0 && !network->hosts[i].name[len])
            return &network->hosts[i];
    for (size_t i = 0; i < network->host_count; i++)
        if (*network->hosts[i].name == '*' && host_matches(network->hosts[i].name, name))
            return &network->hosts[i];
    return NULL;
}

bool network_outer_proxy(const struct network *network, const struct url *to, struct url *via,
                         struct error *err)
{
    if (!outer_proxy_find(to, via, err))
        return false;
    /* With --listen, the user's shell may well name us as its proxy. */
    if (via->host && via->port == network->port &&
        (url_is_loopback(via) || text_equal(via->host, network->address)))
        url_release(via);
    return true;
}

struct real_host *network_real_host(struct network *network, struct event_base *base,
                                    const struct url *url, struct error *err)
{
    for (size_t i = 0; i < network->real_count; i++)
        if (text_equal(origin_url(network->real[i]->origin), url->text))
            return network->real[i];
    struct url via;
    if (!network_outer_proxy(network, url, &via, err))
        return NULL;
    struct real_host *real = xmalloc(sizeof(*real));
    *real = (struct real_host){ origin_new_via(base, url, via.host ? &via : NULL), HOST_UNTRIED };
    url_release(&via);
    *ARRAY_PUSH(network->real, network->real_count) = real;
    return real;
}

static void each_origin(struct network *network, void (*visit)(struct origin *origin))
{
    if (network->upstream)
        visit(network->upstream);
    for (size_t i = 0; i < network->named_count; i++)
        if (network->named[i].origin)
            visit(network->named[i].origin);
    for (size_t i = 0; i < network->real_count; i++)
        visit(network->real[i]->origin);
}

void network_flush(struct network *network)
{
    each_origin(network, origin_flush);
}

void network_release(struct network *network)
{
    each_origin(network, origin_free);
    for (size_t i = 0; i < network->named_count; i++) {
        free(network->named[i].name);
        free(network->named[i].variable);
    }
    for (size_t i = 0; i < network->mail_count; i++) {
        free(network->mail[i].name);
        free(network->mail[i].variable);
        url_release(&network->mail[i].url);
    }
    for (size_t i = 0; i < network->host_count; i++)
        free(network->hosts[i].name);
    for (size_t i = 0; i < network->real_count; i++)
        free(network->real[i]);
    words_free(network->allowed);
    certificates_free(network->certificates);
    scratch_remove(&network->folder);
    SSL_CTX_free(network->tls);
    SSL_CTX_free(network->mail_tls);
    free(network->mail);
    free(network->named);
    free(network->hosts);
    free(network->real);
    free(network->address);
    *network = (struct network){ 0 };
}
