/* Finds a host's addresses without blocking the event loop. The system's resolver does the work,
 * on a thread, so that a name means here what it means to the agent. */
#pragma once

#include "support/error.h"

#include <sys/socket.h>

enum { ADDRESSES_CAP = 16 };

struct address_list {
    struct address {
        struct sockaddr_storage storage;
        socklen_t len;
    } items[ADDRESSES_CAP];
    size_t count;
};

struct event_base;
struct resolution;

/* The addresses of a numeric host or of localhost, which need no resolver. False for a name. */
bool resolve_at_once(const char *host, int port, struct address_list *found);

/* The resolution has ended. If `found` is NULL, `problem` says why. */
typedef void resolve_handler(void *context, const struct address_list *found, const char *problem);

/* The handler runs later, from the event loop. NULL and err on failure. */
struct resolution *resolve_start(struct event_base *base, const char *host, int port,
                                 resolve_handler *handler, void *context, struct error *err);
/* Does not wait for the resolver. Accepts NULL. */
void resolve_cancel(struct resolution *resolution);
