#include "wire/authority.h"

#include "support/digest.h"
#include "support/file.h"
#include "wire/tls.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>

/* Apple's verifier takes no server certificate that lasts much over a year. */
enum { AUTHORITY_DAYS = 3650, SERVER_DAYS = 365, PEM_CAP = 1 << 20 };

struct authority {
    EVP_PKEY *key;
    X509 *certificate;
};

/* For calls that, with our own arguments, fail only for want of memory. */
static void must(bool succeeded)
{
    static char token;
    allocated(succeeded ? &token : NULL);
}

static void add_extension(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = allocated(X509V3_EXT_nconf_nid(NULL, &context, nid, value));
    must(X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

/* Not yet signed. A NULL issuer makes it its own. Strict verifiers want both key identifiers. */
static X509 *certificate_new(EVP_PKEY *key, const char *role, X509 *issuer, int days)
{
    X509 *certificate = allocated(X509_new());
    char serial[16], name[64];
    issuer = issuer ? issuer : certificate;
    random_hex(serial, sizeof(serial) - 1);
    snprintf(name, sizeof(name), "retrytrap %s %s", role, serial);
    must(X509_set_version(certificate, X509_VERSION_3) &&
         ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate),
                                 strtoull(serial, NULL, 16) + 1) &&
         X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                    (const unsigned char *)name, -1, -1, 0) &&
         X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
         X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
         X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, NULL) &&
         X509_set_pubkey(certificate, key));
    add_extension(certificate, issuer, NID_subject_key_identifier, "hash");
    if (issuer != certificate)
        add_extension(certificate, issuer, NID_authority_key_identifier, "keyid,issuer");
    return certificate;
}

struct authority *authority_new(void)
{
    struct authority *authority = xmalloc(sizeof(*authority));
    authority->key = allocated(EVP_EC_gen("P-256"));
    X509 *own = authority->certificate =
        certificate_new(authority->key, "test CA", NULL, AUTHORITY_DAYS);
    add_extension(own, own, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    add_extension(own, own, NID_key_usage, "critical,keyCertSign,cRLSign");
    must(X509_sign(own, authority->key, EVP_sha256()));
    return authority;
}

void authority_free(struct authority *authority)
{
    if (!authority)
        return;
    EVP_PKEY_free(authority->key);
    X509_free(authority->certificate);
    free(authority);
}

void authority_add_certificate(const struct authority *authority, struct buffer *out)
{
    BIO *memory = allocated(BIO_new(BIO_s_mem()));
    char *text = NULL;
    must(PEM_write_bio_X509(memory, authority->certificate));
    long len = BIO_get_mem_data(memory, &text);
    buffer_add(out, text, (size_t)len);
    BIO_free(memory);
}

static bool save_key(EVP_PKEY *key, const char *path, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(err, "cannot create %s: %s", path, strerror(errno));
    FILE *file = allocated(fdopen(fd, "w"));
    PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL);
    return file_finish(file, path, err);
}

bool authority_save(const struct authority *authority, const char *folder, struct error *err)
{
    char *key_path = xformat("%s/" AUTHORITY_KEY, folder);
    char *path = xformat("%s/" AUTHORITY_CERTIFICATE, folder);
    FILE *file = save_key(authority->key, key_path, err) ? file_create(path, err) : NULL;
    if (file)
        PEM_write_X509(file, authority->certificate);
    bool ok = file && file_finish(file, path, err);
    free(key_path);
    free(path);
    return ok;
}

/* NULL and err on failure. */
static BIO *open_pem(const char *folder, const char *name, struct error *err)
{
    char *path = xformat("%s/%s", folder, name);
    struct buffer text = { 0 };
    BIO *memory = NULL;
    if (file_read(path, PEM_CAP, &text, err)) {
        memory = allocated(BIO_new(BIO_s_mem()));
        BIO_write(memory, buffer_text(&text), (int)text.len);
    }
    buffer_release(&text);
    free(path);
    return memory;
}

static const char *defect_of(const struct authority *authority)
{
    if (!authority->certificate)
        return AUTHORITY_CERTIFICATE " is not a PEM certificate";
    if (!authority->key)
        return AUTHORITY_KEY " is not a PEM key without a passphrase";
    if (!X509_check_private_key(authority->certificate, authority->key))
        return AUTHORITY_KEY " is not the key of " AUTHORITY_CERTIFICATE;
    if (!X509_check_ca(authority->certificate))
        return AUTHORITY_CERTIFICATE " is not the certificate of a CA";
    if (X509_cmp_current_time(X509_get0_notAfter(authority->certificate)) <= 0)
        return AUTHORITY_CERTIFICATE " has expired";
    return NULL;
}

struct authority *authority_load(const char *folder, struct error *err)
{
    /* Given no passphrase at all, OpenSSL would ask for one at the terminal. */
    char passphrase[] = "";
    BIO *certificate = open_pem(folder, AUTHORITY_CERTIFICATE, err);
    BIO *key = certificate ? open_pem(folder, AUTHORITY_KEY, err) : NULL;
    struct authority *authority = xcalloc(1, sizeof(*authority));
    bool ok = key != NULL;
    if (ok) {
        authority->certificate = PEM_read_bio_X509(certificate, NULL, NULL, passphrase);
        authority->key = PEM_read_bio_PrivateKey(key, NULL, NULL, passphrase);
        const char *defect = defect_of(authority);
        ok = !defect || error_set(err, "%s/%s", folder, defect);
    }
    BIO_free(certificate);
    BIO_free(key);
    if (ok)
        return authority;
    authority_free(authority);
    return NULL;
}

static void add_hosts(X509 *certificate, const char *const *hosts)
{
    GENERAL_NAMES *names = allocated(GENERAL_NAMES_new());
    for (; *hosts; hosts++) {
        ASN1_OCTET_STRING *address = a2i_IPADDRESS(*hosts);
        int type = address ? GEN_IPADD : GEN_DNS;
        ASN1_OCTET_STRING_free(address);
        must(sk_GENERAL_NAME_push(names,
                                  allocated(a2i_GENERAL_NAME(NULL, NULL, NULL, type, *hosts, 0))));
    }
    must(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) == 1);
    GENERAL_NAMES_free(names);
}

SSL_CTX *authority_server_new(const struct authority *authority, const char *const *hosts,
                              struct error *err)
{
    EVP_PKEY *key = allocated(EVP_EC_gen("P-256"));
    X509 *issuer = authority->certificate;
    X509 *certificate = certificate_new(key, "server", issuer, SERVER_DAYS);
    add_extension(certificate, issuer, NID_basic_constraints, "critical,CA:FALSE");
    add_extension(certificate, issuer, NID_key_usage, "critical,digitalSignature");
    add_extension(certificate, issuer, NID_ext_key_usage, "serverAuth");
    add_hosts(certificate, hosts);
    ERR_clear_error();
    SSL_CTX *server = X509_sign(certificate, authority->key, EVP_sha256())
                          ? tls_server_context_new(certificate, key)
                          : NULL;
    if (!server) {
        const char *reason = ERR_reason_error_string(ERR_peek_error());
        error_format(err, "the CA cannot sign a certificate (%s); it needs an ECDSA or RSA key",
                     reason ? reason : "no reason given");
    }
    X509_free(certificate);
    EVP_PKEY_free(key);
    return server;
}
