#include "support/text.h"
#include "tests/unit/wire/peer.h"
#include "wire/client.h"
#include "wire/stream.h"
#include "wire/tls.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DAY = 86400, BODY_SIZE = 8 << 20 };

struct identity {
    EVP_PKEY *key;
    X509 *certificate;
};

static struct identity authority;

/* Self-signed if issuer is NULL. */
static struct identity identity_new(const char *name, int extension, const char *value,
                                    long lifetime, const struct identity *issuer)
{
    struct identity made = { EVP_EC_gen("P-256"), X509_new() };
    X509 *certificate = made.certificate;
    issuer = issuer ? issuer : &made;
    X509_set_version(certificate, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -2L * DAY);
    X509_gmtime_adj(X509_getm_notAfter(certificate), lifetime);
    X509_set_pubkey(certificate, made.key);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "O", MBSTRING_ASC,
                               (const unsigned char *)name, -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate));
    X509_EXTENSION *added = X509V3_EXT_conf_nid(NULL, NULL, extension, value);
    X509_add_ext(certificate, added, -1);
    X509_EXTENSION_free(added);
    assert_true(X509_sign(certificate, issuer->key, EVP_sha256()) > 0);
    return made;
}

static void identity_release(struct identity *identity)
{
    EVP_PKEY_free(identity->key);
    X509_free(identity->certificate);
}

static void trust_new_authority(void)
{
    char path[] = "/tmp/retrytrap-ca-XXXXXX";
    authority = identity_new("authority", NID_basic_constraints, "CA:TRUE", DAY, NULL);
    FILE *file = allocated(fdopen(mkstemp(path), "w"));
    PEM_write_X509(file, authority.certificate);
    fclose(file);
    setenv("SSL_CERT_FILE", path, 1);
    tls_load_trust();
    unlink(path);
}

/* A server for one connection, which echoes each request's body. */
struct echo {
    SSL_CTX *context;
    SSL *session;
    struct stream *stream;
    struct buffer got, protocols;
};

static void on_nothing(void *context)
{
    (void)context;
}

static void on_ended(void *context, const char *problem)
{
    (void)context;
    (void)problem;
}

static void on_data(void *context, const char *data, size_t len)
{
    struct echo *echo = context;
    buffer_add(&echo->got, data, len);
    if (echo->got.len < BODY_SIZE)
        return;
    const char *body = text_find(echo->got.data, echo->got.len, "\r\n\r\n", 4) + 4;
    if (body + BODY_SIZE > echo->got.data + echo->got.len)
        return;
    char *head = xformat("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", BODY_SIZE);
    stream_queue(echo->stream, head, strlen(head));
    stream_send(echo->stream, body, BODY_SIZE);
    buffer_clear(&echo->got);
    free(head);
}

static int on_protocols(SSL *session, const unsigned char **chosen, unsigned char *chosen_len,
                        const unsigned char *offered, unsigned offered_len, void *context)
{
    (void)session;
    struct echo *echo = context;
    buffer_add(&echo->protocols, offered, offered_len);
    *chosen = offered + 1;
    *chosen_len = offered[0];
    return SSL_TLSEXT_ERR_OK;
}

static void on_acceptable(evutil_socket_t listener, short what, void *context)
{
    static const struct stream_watcher watcher = { on_nothing, on_data, on_nothing, on_ended };
    (void)what;
    struct echo *echo = context;
    echo->session = SSL_new(echo->context);
    SSL_set_mode(echo->session,
                 SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_set_accept_state(echo->session);
    echo->stream = stream_new(loop, accept(listener, NULL, NULL), &watcher, echo);
    stream_secure(echo->stream, echo->session);
}

static const struct row {
    const char *name, *host, *certified;
    long lifetime;
    bool trusted;
    const char *sni, *problem;
} rows[] = {
    { "the right name", "localhost", "DNS:localhost", DAY, true, "localhost", NULL },
    { "the right address", "127.0.0.1", "IP:127.0.0.1", DAY, true, "", NULL },
    { "another name", "localhost", "DNS:a.test", DAY, true, NULL, "hostname mismatch" },
    { "another address", "127.0.0.1", "DNS:localhost", DAY, true, NULL, "IP address mismatch" },
    { "expired", "localhost", "DNS:localhost", -DAY, true, NULL, "has expired" },
    { "self-signed", "localhost", "DNS:localhost", DAY, false, NULL, "SSL_CERT_FILE" },
};

static void assert_echoes(struct origin *origin, const struct message *request)
{
    struct error err;
    struct message *reply = fetch_wait(origin, request, FOREVER, &err);
    assert_string_equal(reply ? "" : err.message, "");
    assert_true(reply && text_equal(reply->body.data, request->body.data));
    message_free(reply);
}

static void check_fetch(const struct row *row, struct origin *origin, const struct echo *echo)
{
    struct error err;
    struct message *request = request_new("GET", "/");
    add_pattern(&request->body, BODY_SIZE);
    if (row->problem) {
        assert_null(fetch_wait(origin, request, FOREVER, &err));
        assert_contains(err.message, "its certificate was rejected");
        assert_contains(err.message, row->problem);
        assert_int_equal(echo->got.len, 0);
    } else {
        assert_echoes(origin, request);
        assert_echoes(origin, request);
        const char *sni = SSL_get_servername(echo->session, TLSEXT_NAMETYPE_host_name);
        assert_string_equal(sni ? sni : "", row->sni);
        assert_string_equal(buffer_text(&echo->protocols), "\x08http/1.1");
    }
    message_free(request);
}

static void verifies_the_server(void **state)
{
    const struct row *row = *state;
    struct identity server = identity_new("server", NID_subject_alt_name, row->certified,
                                          row->lifetime, row->trusted ? &authority : NULL);
    struct echo echo = { .context = SSL_CTX_new(TLS_server_method()) };
    SSL_CTX_use_certificate(echo.context, server.certificate);
    SSL_CTX_use_PrivateKey(echo.context, server.key);
    SSL_CTX_set_alpn_select_cb(echo.context, on_protocols, &echo);
    loop_open();
    int port = 0;
    int listener = bind_loopback("127.0.0.1", &port);
    assert_int_equal(listen(listener, 1), 0);
    event_base_once(loop, listener, EV_READ, on_acceptable, &echo, NULL);

    struct error err;
    char *url = xformat("https://%s:%d", row->host, port);
    struct origin *origin = origin_new(loop, url, &err);
    check_fetch(row, origin, &echo);

    origin_free(origin);
    free(url);
    stream_free(echo.stream);
    close(listener);
    loop_close();
    SSL_CTX_free(echo.context);
    buffer_release(&echo.got);
    buffer_release(&echo.protocols);
    identity_release(&server);
}

int main(void)
{
    int failed = 0;
    trust_new_authority();
    RUN_ROWS(failed, rows, verifies_the_server);
    identity_release(&authority);
    return failed != 0;
}
