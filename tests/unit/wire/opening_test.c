#include "tests/unit/wire/peer.h"
#include "wire/opening.h"

#include <openssl/ssl.h>
#include <string.h>

/* A client's bytes come in any pieces, and no start of them may say anything else. */
static void assert_opens_as(const char *data, size_t len, enum opening_kind kind)
{
    for (size_t cut = 0; cut < len; cut++)
        if (opening_of(data, cut).kind != OPENING_UNFINISHED)
            assert_int_equal(opening_of(data, cut).kind, kind);
    assert_int_equal(opening_of(data, len).kind, kind);
}

static const struct plain {
    const char *name, *bytes;
    enum opening_kind kind;
} plain[] = {
    { "a request", "POST /a?b=c HTTP/1.1\r\n", OPENING_HTTP },
    { "an old request", "M-SEARCH * HTTP/1.0\n", OPENING_HTTP },
    { "half a request line", "GET /a HTTP", OPENING_UNFINISHED },
    { "HTTP/2", "PRI * HTTP/2.0\r\n", OPENING_OTHER },
    { "Redis", "*1\r\n$4\r\nPING\r\n", OPENING_OTHER },
    { "Redis, inline", "GET key\r\nx HTTP/1.1\r\n", OPENING_OTHER },
    { "SSH", "SSH-2.0-OpenSSH_9.2 Debian\r\n", OPENING_OTHER },
    { "MQTT", "\x10\x0c", OPENING_OTHER },
    { "broken TLS", "\x16hello, server", OPENING_OTHER },
};

static void tells_plain_protocols_apart(void **state)
{
    const struct plain *row = *state;
    assert_opens_as(row->bytes, strlen(row->bytes), row->kind);
}

static const struct hello {
    const char *name, *protocols, *host;
    enum opening_kind kind;
} hellos[] = {
    { "a web client", "\x02h2\x08http/1.1", "api.shop.test", OPENING_HTTP },
    { "gRPC", "\x02h2", "rpc.test", OPENING_OTHER },
    { "no protocol and no host", "", "", OPENING_BARE_TLS },
};

static void reads_a_tls_greeting(void **state)
{
    const struct hello *row = *state;
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *client = SSL_new(context);
    SSL_set_bio(client, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_alpn_protos(client, (const unsigned char *)row->protocols, strlen(row->protocols));
    if (*row->host)
        SSL_set_tlsext_host_name(client, row->host);
    SSL_connect(client);
    char *bytes;
    size_t len = (size_t)BIO_get_mem_data(SSL_get_wbio(client), &bytes);
    assert_opens_as(bytes, len, row->kind);
    struct opening opening = opening_of(bytes, len);
    assert_string_equal(opening.host, row->host);
    SSL_free(client);
    SSL_CTX_free(context);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, plain, tells_plain_protocols_apart);
    RUN_ROWS(failed, hellos, reads_a_tls_greeting);
    return failed != 0;
}
