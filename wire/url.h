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
/* Whether the host is localhost or a loopback address. */
bool url_is_loopback(const struct url *url);
void url_release(struct url *url);
