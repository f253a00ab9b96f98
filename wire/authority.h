/* A certificate authority of our own, and the server certificates that it signs. */
#pragma once

#include "support/buffer.h"
#include "support/error.h"

#include <openssl/types.h>

#define AUTHORITY_CERTIFICATE "ca.pem"
#define AUTHORITY_KEY "ca.key"

struct authority;

/* A new ECDSA authority, in memory alone. */
NEVER_NULL struct authority *authority_new(void);
/* Writes its two files into a folder, the key for the owner's eyes only. Overwrites nothing. */
bool authority_save(const struct authority *authority, const char *folder, struct error *err);
/* NULL and err unless the folder holds a current CA certificate and its key. */
struct authority *authority_load(const char *folder, struct error *err);
void authority_free(struct authority *authority);

/* Adds its certificate, as PEM. */
void authority_add_certificate(const struct authority *authority, struct buffer *out);
/* What a TLS server needs to pass for all of these names and numeric addresses, a list that ends
 * in NULL. The caller frees it. NULL and err on failure. */
SSL_CTX *authority_server_new(const struct authority *authority, const char *const *hosts,
                              struct error *err);
