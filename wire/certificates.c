#include "wire/certificates.h"

#include "support/map.h"
#include "wire/url.h"

#include <openssl/ssl.h>
#include <stdlib.h>

enum { SERVERS_CAP = 4096 };

struct certificates {
    struct authority *authority;
    SSL_CTX **servers;
    size_t count;
    struct map by_name;
};

struct certificates *certificates_new(struct authority *authority)
{
    struct certificates *certificates = xcalloc(1, sizeof(*certificates));
    certificates->authority = authority;
    return certificates;
}

void certificates_free(struct certificates *certificates)
{
    if (!certificates)
        return;
    for (size_t i = 0; i < certificates->count; i++)
        SSL_CTX_free(certificates->servers[i]);
    free(certificates->servers);
    map_release(&certificates->by_name);
    authority_free(certificates->authority);
    free(certificates);
}

static int on_server_name(SSL *session, int *alert, void *certificates)
{
    const char *name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
    const SSL_CTX *server = name ? certificates_server(certificates, name, true) : NULL;
    *alert = SSL_AD_INTERNAL_ERROR;
    return !server || SSL_use_cert_and_key(session, SSL_CTX_get0_certificate(server),
                                           SSL_CTX_get0_privatekey(server), NULL, 1)
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

void certificates_serve(struct certificates *certificates, SSL_CTX *server)
{
    SSL_CTX_set_tlsext_servername_callback(server, on_server_name);
    SSL_CTX_set_tlsext_servername_arg(server, certificates);
}

SSL_CTX *certificates_server(struct certificates *certificates, const char *host, bool speaks_http)
{
    struct digest name = digest_pair(digest_text(host), digest_number(speaks_http));
    size_t index = map_get(&certificates->by_name, name);
    if (index != NOWHERE)
        return certificates->servers[index];
    struct url url;
    struct error ignored;
    if (certificates->count == SERVERS_CAP || !url_of_host(host, 1, true, &url))
        return NULL;
    SSL_CTX *server =
        authority_server_new(certificates->authority, (const char *[]){ url.host, NULL }, &ignored);
    url_release(&url);
    if (!server)
        return NULL;
    if (!speaks_http)
        SSL_CTX_set_alpn_select_cb(server, NULL, NULL);
    certificates_serve(certificates, server);
    map_put(&certificates->by_name, name, certificates->count);
    return *ARRAY_PUSH(certificates->servers, certificates->count) = server;
}
