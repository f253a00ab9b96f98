/* Where a run's calls go, and where they come in: its upstreams, the hosts that it intercepts and
 * its address. It lasts for the run and is shared by its episodes. Zeroed, it means that the mock
 * answers, nothing is intercepted, and each episode listens on a free port of 127.0.0.1. */
#pragma once

#include "support/scratch.h"
#include "wire/certificates.h"
#include "wire/client.h"

#include <openssl/types.h>

/* --upstream NAME=URL */
struct named_upstream {
    char *name;
    char *variable;
    struct origin *origin; /* NULL: the mock answers */
};

/* --upstream NAME=smtp://HOST, or the mock that every run has. */
struct mail_upstream {
    char *name;
    char *variable;
    struct url url;  /* with no host, the mock answers */
    bool is_default; /* no option names it */
};

/* Which clients are told to trust our CA. */
enum trust {
    TRUST_BY_NONE,
    TRUST_BY_NODE, /* whose variable only adds to the roots that it has */
    TRUST_BY_ALL,
};

struct intercepted_host {
    char *name;            /* or a contract's wildcard */
    bool is_real;          /* calls go on to the host itself */
    struct origin *origin; /* or else to this borrowed upstream; NULL: the mock answers */
    bool is_named;         /* by --upstream, which then takes its model calls too */
    bool is_asked_for;     /* by --intercept or --upstream, and not only by a contract */
    bool only_for_model;   /* the user did not ask for it; these come last */
};

/* A host itself, at one scheme and port. */
struct real_host {
    struct origin *origin;
    enum { HOST_UNTRIED, HOST_REACHED, HOST_UNREACHABLE } reach;
};

struct network {
    struct origin *upstream; /* the unnamed one; NULL: the mock answers */
    struct named_upstream *named;
    size_t named_count;
    struct mail_upstream *mail;
    size_t mail_count;
    struct intercepted_host *hosts; /* any makes the listener a forward proxy */
    size_t host_count;

    char **allowed; /* --allow-remote; NULL, or a list that ends in NULL */
    bool takes_all; /* --connections all, which makes the listener a forward proxy too */
    bool captures;  /* and a client that ignores the proxy variables comes to us as well */

    bool finds_models; /* set before the options are read: model calls come through the proxy */

    /* Set before the options are read, by a command that guards its listeners itself. */
    bool may_listen_anywhere;
    char *address; /* numeric; NULL: 127.0.0.1 */
    int port;      /* 0: free ones */

    enum trust trust; /* the least that is wanted; network_open raises it to what is needed */

    /* After network_open. */
    SSL_CTX *tls;                      /* if it intercepts */
    SSL_CTX *mail_tls;                 /* if it takes mail, and some client trusts it */
    struct certificates *certificates; /* if it takes all */
    struct scratch folder;             /* with the files of trust.h */

    struct real_host **real; /* those that were called */
    size_t real_count;
};

/* Once the hosts are known: makes the CA, or takes or makes the one kept in `ca_folder`, which may
 * be NULL, and writes the files that clients need. */
bool network_open(struct network *network, const char *ca_folder, struct error *err);
/* Whether no real tool stands behind any HTTP call or mail. */
bool network_is_mock(const struct network *network);
static inline bool network_intercepts_tools(const struct network *network)
{
    return network->host_count && !network->hosts->only_for_model;
}

bool network_allows(const struct network *network, const char *host);

/* The numeric address that listeners bind to. */
const char *network_address(const struct network *network);
/* The intercepted host of this lower-case name, with or without a final dot; else a wildcard
 * that matches it; else NULL. */
struct intercepted_host *network_host(const struct network *network, const char *name);
/* As outer_proxy_find, but never by way of our own listener. */
bool network_outer_proxy(const struct network *network, const struct url *to, struct url *via,
                         struct error *err);
/* Lends it. NULL and err on failure. */
struct real_host *network_real_host(struct network *network, struct event_base *base,
                                    const struct url *url, struct error *err);
/* Closes idle connections, as after the upstreams were restarted. */
void network_flush(struct network *network);
void network_release(struct network *network);
