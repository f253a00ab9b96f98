/* A base URL, taken apart: http(s)://[user:password@]host[:port][/prefix]. */
#pragma once

#include "support/error.h"

struct url {
    bool secure;
    int port;
    char *host;          /* in lower case, without brackets */
    char *authority;     /* as a Host header has it */
    char *prefix;        /* "" or a path with no trailing slash */
    char *text;          /* the whole, without credentials */
    char *authorization; /* the credentials as a header's value, or NULL */
};

/* False and err, which shows no credentials, on failure. */
bool url_parse(const char *text, struct url *url, struct error *err);
/* Takes apart a request's target that is a whole URL, and lends what follows the host in *rest. */
bool url_parse_target(const char *target, struct url *url, const char **rest, struct error *err);
/* Takes apart host[:port], as CONNECT and Host give it. */
bool url_parse_authority(const char *authority, bool secure, struct url *url, struct error *err);
/* The same from a name or a numeric address without brackets. False if that is neither. */
bool url_of_host(const char *host, int port, bool secure, struct url *url);
/* host:port, for the caller to free. */
NEVER_NULL char *url_address_new(const struct url *url);
void url_copy(struct url *copy, const struct url *url);
/* Whether the host is localhost or a loopback address. */
bool url_is_loopback(const struct url *url);
void url_release(struct url *url);
