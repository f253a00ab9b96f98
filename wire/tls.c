#include "wire/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>

static SSL_CTX *client_context;

void tls_load_trust(void)
{
    static const unsigned char protocols[] = "\x08http/1.1";
    if (client_context)
        return;
    client_context = allocated(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_min_proto_version(client_context, TLS1_2_VERSION);
    /* Many servers close without close_notify; HTTP's own framing shows whether a reply was cut.
     * Without renegotiation, a read never waits on a write, nor a write on a read. */
    SSL_CTX_set_options(client_context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(client_context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
                                         SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_alpn_protos(client_context, protocols, sizeof(protocols) - 1);
    SSL_CTX_set_verify(client_context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_default_verify_paths(client_context);
}

SSL *tls_client_new(const char *host)
{
    tls_load_trust();
    SSL *session = allocated(SSL_new(client_context));
    X509_VERIFY_PARAM *expected = SSL_get0_param(session);
    /* SNI carries names only (RFC 6066, section 3). */
    if (!X509_VERIFY_PARAM_set1_ip_asc(expected, host)) {
        X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        /* Only a lack of memory fails here, and going on would accept any name. */
        allocated(X509_VERIFY_PARAM_set1_host(expected, host, 0) ? session : NULL);
        SSL_set_tlsext_host_name(session, host);
    }
    SSL_set_connect_state(session);
    return session;
}

/* SSL_get_error is right only if nothing was left over from an earlier call. */
static void forget_errors(void)
{
    ERR_clear_error();
    errno = 0;
}

static void explain_handshake(const SSL *session, int code, struct error *err)
{
    long verdict = SSL_get_verify_result(session);
    unsigned long cause = ERR_peek_error();
    const char *reason = ERR_reason_error_string(cause);
    bool untrusted = verdict == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT ||
                     verdict == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN ||
                     verdict == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY;
    if (verdict != X509_V_OK)
        error_format(err, "its certificate was rejected: %s%s",
                     X509_verify_cert_error_string(verdict),
                     untrusted ? "; to trust its issuer, name that file in SSL_CERT_FILE" : "");
    else if (ERR_GET_REASON(cause) == SSL_R_WRONG_VERSION_NUMBER)
        error_format(err, "it does not speak TLS; try http://");
    else if (reason || code)
        error_format(err, "the TLS handshake failed: %s", reason ? reason : strerror(code));
    else
        error_format(err, "it closed the connection during the TLS handshake");
}

enum tls_progress tls_handshake(SSL *session, struct error *err)
{
    forget_errors();
    int result = SSL_do_handshake(session);
    int code = errno;
    switch (SSL_get_error(session, result)) {
    case SSL_ERROR_NONE:
        return TLS_READY;
    case SSL_ERROR_WANT_READ:
        return TLS_WANTS_READ;
    case SSL_ERROR_WANT_WRITE:
        return TLS_WANTS_WRITE;
    default:
        explain_handshake(session, code, err);
        return TLS_FAILED;
    }
}

/* Sets errno after a read or write that failed. EPIPE stands for the peer's orderly close. */
static void set_errno(const SSL *session)
{
    int code = errno;
    switch (SSL_get_error(session, 0)) {
    case SSL_ERROR_WANT_READ:
    case SSL_ERROR_WANT_WRITE:
        errno = EAGAIN;
        break;
    case SSL_ERROR_ZERO_RETURN:
        errno = EPIPE;
        break;
    case SSL_ERROR_SYSCALL:
        errno = code ? code : ECONNRESET;
        break;
    default:
        errno = EPROTO;
    }
}

ssize_t tls_read(SSL *session, void *data, size_t len)
{
    size_t got = 0;
    forget_errors();
    if (SSL_read_ex(session, data, len, &got))
        return (ssize_t)got;
    set_errno(session);
    return errno == EPIPE ? 0 : -1;
}

ssize_t tls_write(SSL *session, const void *data, size_t len)
{
    size_t total = 0;
    for (size_t took = 0; total < len; total += took) {
        forget_errors();
        if (!SSL_write_ex(session, (const char *)data + total, len - total, &took)) {
            set_errno(session);
            return total && errno == EAGAIN ? (ssize_t)total : -1;
        }
    }
    return (ssize_t)total;
}
