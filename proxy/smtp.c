#include "proxy/smtp_internal.h"

#include "wire/acceptor.h"
#include "wire/stream.h"

#include <stdlib.h>

static void on_connection(void *context, int fd)
{
    struct smtp_listener *listener = context;
    smtp_session_open(listener, stream_new(relay_settings(listener->relay)->base, fd, NULL, NULL),
                      &(struct buffer){ 0 }, listener->network->mail_tls);
}

struct smtp_listener *smtp_listener_new(struct relay *relay, const struct network *network,
                                        const struct mail_upstream *upstream, int port,
                                        struct error *err)
{
    const char *address = network_address(network);
    struct smtp_listener *listener = xmalloc(sizeof(*listener));
    *listener = (struct smtp_listener){ .relay = relay, .network = network, .upstream = upstream };
    TAILQ_INIT(&listener->sessions);
    listener->acceptor =
        acceptor_new(relay_settings(relay)->base, address, port, on_connection, listener, err);
    if (!listener->acceptor) {
        free(listener);
        return NULL;
    }
    listener->port = acceptor_port(listener->acceptor);
    listener->url = xformat(strchr(address, ':') ? "%s://[%s]:%d" : "%s://%s:%d",
                            upstream->url.secure ? "smtps" : "smtp", address, listener->port);
    return listener;
}

struct smtp_listener *smtp_listener_new_for(struct relay *relay, const struct network *network,
                                            const struct url *to, bool secure)
{
    struct smtp_listener *listener = xmalloc(sizeof(*listener));
    *listener =
        (struct smtp_listener){ .relay = relay,
                                .network = network,
                                .upstream = &listener->captured,
                                .url = url_address_new(to),
                                .captured = { .name = xstrdup(to->host), .url.secure = secure } };
    TAILQ_INIT(&listener->sessions);
    struct error ignored;
    char *real = xformat("%s://%s", secure ? "smtps" : "smtp", listener->url);
    if (network_allows(network, to->host))
        smtp_url_parse(real, &listener->captured.url, &ignored);
    free(real);
    return listener;
}

bool smtp_listener_is_for(const struct smtp_listener *listener, const struct url *to)
{
    char *address = url_address_new(to);
    bool same = text_equal(listener->url, address);
    free(address);
    return same;
}

void smtp_listener_adopt(struct smtp_listener *listener, struct stream *stream,
                         const struct buffer *early, const char *host)
{
    SSL_CTX *tls = certificates_server(listener->network->certificates, host, false);
    smtp_session_open(listener, stream, early, tls ? tls : listener->network->mail_tls);
}

int smtp_listener_port(const struct smtp_listener *listener)
{
    return listener->port;
}

const char *smtp_listener_url(const struct smtp_listener *listener)
{
    return listener->url;
}

bool smtp_listener_called(const struct smtp_listener *listener)
{
    return listener->called;
}

void smtp_report_distrust(struct smtp_listener *listener, const char *cause)
{
    const char *variable = listener->upstream->variable;
    struct error text;
    error_format(&text, "a client could not open TLS to %s%s (%s), so its mail was not seen; %s",
                 variable ? "$" : "", variable ? variable : listener->url, cause,
                 listener->network->trust == TRUST_BY_ALL
                     ? "have it load the CA file named by $SSL_CERT_FILE"
                     : "add --upstream mail=smtp://mock, which gives it our CA in $SSL_CERT_FILE");
    relay_problem(listener->relay, text.message);
    relay_refused(listener->relay, text.message);
}

void smtp_listener_drain(struct smtp_listener *listener)
{
    struct smtp_session *session;
    TAILQ_FOREACH (session, &listener->sessions, link)
        while (session->agent && stream_poll(session->agent))
            continue;
}

void smtp_listener_close(struct smtp_listener *listener)
{
    struct smtp_session *session;
    acceptor_free(listener->acceptor);
    listener->acceptor = NULL;
    TAILQ_FOREACH (session, &listener->sessions, link)
        smtp_session_abandon(session);
    /* Some clients check a certificate only after the handshake. */
    if (listener->left_after_handshake && !listener->called)
        smtp_report_distrust(listener, "it hung up after the handshake");
}

void smtp_listener_free(struct smtp_listener *listener)
{
    for (struct smtp_session *session = TAILQ_FIRST(&listener->sessions), *next; session;
         session = next) {
        next = TAILQ_NEXT(session, link);
        smtp_session_free(session);
    }
    free(listener->captured.name);
    url_release(&listener->captured.url);
    free(listener->url);
    free(listener);
}
