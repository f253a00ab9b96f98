#include "wire/opening.h"

#include "support/text.h"
#include "wire/head.h"
#include "wire/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

/* A client that has sent this much, and no whole line or greeting, speaks something else. */
enum { OPENING_CAP = 1 << 17 };

static enum opening_kind plain_kind(const char *data, size_t len)
{
    static const char version[] = " HTTP/1.";
    size_t at = 0;
    while (at < len && is_token_byte(data[at]))
        at++;
    if (at < len && (!at || data[at] != ' '))
        return OPENING_OTHER;
    while (at < len && (unsigned char)data[at] >= ' ')
        at++;
    if (text_find(data, at, version, strlen(version)))
        return OPENING_HTTP;
    return at == len ? OPENING_UNFINISHED : OPENING_OTHER;
}

static int on_hello(SSL *session, int *alert, void *context)
{
    /* The lengths of the list and of its one name, and that name's type (RFC 6066, section 3). */
    enum { BEFORE_NAME = 5 };
    static const char http[] = "\x08http/1.";
    struct opening *opening = context;
    const unsigned char *data;
    size_t len;
    if (!SSL_client_hello_get0_ext(session, TLSEXT_TYPE_application_layer_protocol_negotiation,
                                   &data, &len))
        opening->kind = OPENING_BARE_TLS;
    else if (text_find((const char *)data, len, http, strlen(http)))
        opening->kind = OPENING_HTTP;
    if (SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &data, &len) &&
        len > BEFORE_NAME && len - BEFORE_NAME < sizeof(opening->host))
        memcpy(opening->host, data + BEFORE_NAME, len - BEFORE_NAME);
    *alert = SSL_AD_CLOSE_NOTIFY;
    return SSL_CLIENT_HELLO_ERROR;
}

/* OpenSSL reads the greeting, in a handshake that goes no further. */
static void read_hello(const char *data, size_t len, struct opening *opening)
{
    static SSL_CTX *context;
    if (!context)
        context = allocated(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_set_client_hello_cb(context, on_hello, opening);
    SSL *session = tls_server_new(context, data, len);
    SSL_set0_wbio(session, allocated(BIO_new(BIO_s_null())));
    ERR_clear_error();
    if (SSL_get_error(session, SSL_do_handshake(session)) == SSL_ERROR_WANT_READ)
        opening->kind = OPENING_UNFINISHED;
    ERR_clear_error();
    SSL_free(session);
}

struct opening opening_of(const char *data, size_t len)
{
    struct opening opening = { .kind = OPENING_OTHER };
    if (len && *data == TLS_HANDSHAKE_RECORD)
        read_hello(data, len, &opening);
    else
        opening.kind = plain_kind(data, len);
    if (opening.kind == OPENING_UNFINISHED && len > OPENING_CAP)
        opening.kind = OPENING_OTHER;
    return opening;
}
