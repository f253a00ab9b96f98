#include "wire/resolve.h"

#include "support/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Shared with the thread, which closes its end of a pipe when it has the answer. Whichever side
 * lets go last frees it. */
struct resolution {
    atomic_int holders;
    char *host;
    int port;
    int pipe[2];
    struct address_list found;
    atomic_int result; /* getaddrinfo's; storing it publishes `found` */
    struct event *answered;
    resolve_handler *handler;
    void *context;
};

static int add_addresses(struct address_list *list, const char *host, int port)
{
    struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
    struct addrinfo *found = NULL;
    char service[16];
    snprintf(service, sizeof(service), "%d", port);
    int result = getaddrinfo(host, service, &hints, &found);
    if (result != 0)
        return result;
    for (struct addrinfo *each = found; each && list->count < ADDRESSES_CAP; each = each->ai_next) {
        struct address *address = &list->items[list->count++];
        memcpy(&address->storage, each->ai_addr, each->ai_addrlen);
        address->len = each->ai_addrlen;
    }
    freeaddrinfo(found);
    return 0;
}

bool resolve_at_once(const char *host, int port, struct address_list *found)
{
    struct in6_addr number;
    found->count = 0;
    /* localhost is both loopback addresses and no other, whatever the resolver would say. */
    if (text_equal(host, "localhost")) {
        add_addresses(found, "127.0.0.1", port);
        add_addresses(found, "::1", port);
    } else if (inet_pton(strchr(host, ':') ? AF_INET6 : AF_INET, host, &number) == 1) {
        add_addresses(found, host, port);
    }
    return found->count > 0;
}

static void let_go(struct resolution *resolution)
{
    if (atomic_fetch_sub(&resolution->holders, 1) > 1)
        return;
    free(resolution->host);
    free(resolution);
}

static void *ask_resolver(void *context)
{
    struct resolution *resolution = context;
    resolution->result = add_addresses(&resolution->found, resolution->host, resolution->port);
    close(resolution->pipe[1]);
    let_go(resolution);
    return NULL;
}

void resolve_cancel(struct resolution *resolution)
{
    if (!resolution)
        return;
    event_free(resolution->answered);
    close(resolution->pipe[0]);
    let_go(resolution);
}

static void on_answered(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct resolution *resolution = context;
    struct error problem;
    int result = resolution->result;
    if (result)
        error_format(&problem, "the name %s was not found (%s)", resolution->host,
                     gai_strerror(result));
    resolution->handler(resolution->context, result ? NULL : &resolution->found,
                        result ? problem.message : NULL);
    resolve_cancel(resolution);
}

/* Gives an errno, or 0. The thread takes no signals: they are the event loop's. */
static int start_thread(struct resolution *resolution)
{
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&thread, NULL, ask_resolver, resolution);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!code)
        pthread_detach(thread);
    return code;
}

struct resolution *resolve_start(struct event_base *base, const char *host, int port,
                                 resolve_handler *handler, void *context, struct error *err)
{
    int ends[2];
    if (pipe(ends) != 0) {
        error_format(err, "cannot look up %s: %s", host, strerror(errno));
        return NULL;
    }
    evutil_make_socket_closeonexec(ends[0]);
    evutil_make_socket_closeonexec(ends[1]);
    struct resolution *resolution = xmalloc(sizeof(*resolution));
    *resolution = (struct resolution){
        .holders = 2,
        .host = xstrdup(host),
        .port = port,
        .pipe = { ends[0], ends[1] },
        .answered = allocated(event_new(base, ends[0], EV_READ, on_answered, resolution)),
        .handler = handler,
        .context = context,
    };
    event_add(resolution->answered, NULL);
    int code = start_thread(resolution);
    if (!code)
        return resolution;
    error_format(err, "cannot look up %s: %s", host, strerror(code));
    close(ends[1]);
    resolution->holders = 1;
    resolve_cancel(resolution);
    return NULL;
}
