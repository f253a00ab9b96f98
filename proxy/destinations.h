/* What a run makes of the address that a connection is bound for, under --connections all. It
 * touches no network. docs/https.md has the table. */
#pragma once

#include "proxy/network.h"

enum { DNS_PORT = 53 };

/* On loopback, or link-local as the services of a cloud machine's own host are. */
bool destination_is_local(const struct url *to);
/* Whether bytes that retrytrap cannot judge may go there: it is local, or allowed. */
bool destination_is_open(const struct network *network, const struct url *to);
/* Whether retrytrap has to see what is sent there. */
bool destination_is_taken(const struct network *network, const struct url *to);

/* The HTTP upstream whose real address this is: 0 for the unnamed one, and from 1 as in
 * network->named; or NOWHERE. Unless `target` is NULL, it must lie under the upstream's path, whose
 * length goes to *prefix. */
size_t destination_upstream(const struct network *network, const struct url *to, const char *target,
                            size_t *prefix);
/* The same for mail, as in network->mail. */
size_t destination_mail_upstream(const struct network *network, const struct url *to);

/* What is usually spoken at an address. Some clients say nothing until the server has. */
enum usage { USAGE_UNKNOWN, USAGE_HTTP, USAGE_SMTP, USAGE_SMTPS, USAGE_TELEMETRY, USAGE_OTHER };
enum usage destination_usage(const struct network *network, const struct url *to);
/* "db.test:5432 (PostgreSQL)", for the caller to free. */
NEVER_NULL char *destination_name_new(const struct url *to);
/* Gives it the host that a client names, as host[:port], in TLS or a Host header. Several hosts may
 * share an address, and an address may come with no name. What is local stays as it is. */
void destination_rename(struct url *to, const char *authority);
