#include "wire/server.h"

#include "support/clock.h"
#include "wire/connection.h"

#include <errno.h>
#include <event2/event.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long to leave the listener alone when there is no descriptor for a new connection. */
#define ACCEPT_REST (50 * MILLISECOND)

static void accept_all(struct server *server)
{
    for (;;) {
        int fd = accept(server->fd, NULL, NULL);
        if (fd >= 0)
            connection_open(server, fd);
        else if (errno != EINTR && errno != ECONNABORTED)
            break;
    }
    if (errno != EAGAIN) {
        struct timeval rest = clock_timeval(ACCEPT_REST);
        event_del(server->acceptable);
        event_add(server->rested, &rest);
    }
}

static void on_listener(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct server *server = context;
    if (what & EV_TIMEOUT)
        event_add(server->acceptable, NULL);
    else
        accept_all(server);
}

/* The socket, or -1 and errno. */
static int listen_at(const struct addrinfo *address, int *port)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound;
    socklen_t len = sizeof(bound);
    int fd = socket(address->ai_family, SOCK_STREAM, 0);
    if (fd < 0)
        return -1;
    if (evutil_make_socket_closeonexec(fd) != 0 || evutil_make_socket_nonblocking(fd) != 0 ||
        evutil_make_listen_socket_reuseable(fd) != 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &bound.any, &len) != 0) {
        int code = errno;
        close(fd);
        errno = code;
        return -1;
    }
    *port = ntohs(address->ai_family == AF_INET ? bound.v4.sin_port : bound.v6.sin6_port);
    return fd;
}

static int open_listener(const char *address, int *port, struct error *err)
{
    struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                              .ai_socktype = SOCK_STREAM };
    struct addrinfo *found = NULL;
    char service[16];
    snprintf(service, sizeof(service), "%d", *port);
    if (*port < 0 || *port > UINT16_MAX || getaddrinfo(address, service, &hints, &found) != 0) {
        error_format(err,
                     "cannot listen on %s port %d: expected a numeric address such as 127.0.0.1 "
                     "and a port up to 65535",
                     address, *port);
        return -1;
    }
    int fd = listen_at(found, port);
    if (fd < 0)
        error_format(err, "cannot listen on %s port %d: %s", address, *port, strerror(errno));
    freeaddrinfo(found);
    return fd;
}

struct server *server_new(struct event_base *base, const char *address, int port,
                          server_handler *handler, void *context, struct error *err)
{
    int fd = open_listener(address, &port, err);
    if (fd < 0)
        return NULL;
    struct server *server = xmalloc(sizeof(*server));
    *server = (struct server){
        .base = base,
        .fd = fd,
        .port = port,
        .acceptable = allocated(event_new(base, fd, EV_READ | EV_PERSIST, on_listener, server)),
        .rested = allocated(evtimer_new(base, on_listener, server)),
        .handler = handler,
        .context = context,
    };
    TAILQ_INIT(&server->connections);
    event_add(server->acceptable, NULL);
    return server;
}

void server_act_as_proxy(struct server *server, SSL_CTX *tls, server_mute_handler *mute)
{
    server->tls = tls;
    server->mute = mute;
}

int server_port(const struct server *server)
{
    return server->port;
}

size_t server_refusals(const struct server *server, const char **reason)
{
    if (server->refusals && reason)
        *reason = server->first_refusal.message;
    return server->refusals;
}

void server_drain(struct server *server)
{
    struct connection *connection;
    accept_all(server);
    TAILQ_FOREACH (connection, &server->connections, entry)
        connection_drain(connection);
}

void server_free(struct server *server)
{
    struct connection *connection;
    if (!server)
        return;
    /* All are told before any is freed, since one's handler may end another's exchange. */
    TAILQ_FOREACH (connection, &server->connections, entry)
        connection_abandon(connection);
    while ((connection = TAILQ_FIRST(&server->connections)))
        connection_free(connection);
    event_free(server->acceptable);
    event_free(server->rested);
    close(server->fd);
    buffer_release(&server->head);
    free(server);
}
