/* Server certificates for any host, each made when it is first needed. */
#pragma once

#include "wire/authority.h"

struct certificates;

/* Owns authority. */
NEVER_NULL struct certificates *certificates_new(struct authority *authority);
void certificates_free(struct certificates *certificates);

/* Has a server pass for whichever host a client asks for by name. */
void certificates_serve(struct certificates *certificates, SSL_CTX *server);
/* Lends the settings of such a server, which passes for `host` if a client asks for none. NULL if
 * that is no host, or there have been too many. */
SSL_CTX *certificates_server(struct certificates *certificates, const char *host, bool speaks_http);
