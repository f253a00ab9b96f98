/* Private to the server: one client's connection, which reads requests in turn. */
#pragma once

#include "wire/parser.h"
#include "wire/server.h"
#include "wire/stream.h"

#include <sys/queue.h>

struct server {
    struct event_base *base;
    struct acceptor *acceptor;
    server_handler *handler;
    void *context;
    SSL_CTX *tls; /* NULL unless it acts as a proxy */
    server_mute_handler *mute;
    TAILQ_HEAD(, connection) connections; /* oldest first */
    size_t refusals;
    struct error first_refusal;
    struct buffer head; /* where each reply's head is put together */
};

enum reply_framing { REPLY_NO_BODY, REPLY_COUNTED, REPLY_CHUNKED, REPLY_UNTIL_CLOSE };

struct exchange {
    struct connection *connection;
    bool to_head, http_1_0, keep_alive;
    bool throttled; /* the caller awaits `drained` */
    enum reply_framing framing;
    uint64_t unsent; /* of a counted body */
    const struct exchange_watcher *watcher;
    void *context;
};

enum connection_state {
    CONNECTION_READING,
    CONNECTION_ANSWERING, /* the exchange is open */
    CONNECTION_CLOSING,
    CONNECTION_CLOSED, /* waits to be freed, so that no caller is left with a stale pointer */
};

enum security {
    SECURITY_UNDECIDED, /* the next byte will show */
    SECURITY_NONE,
    SECURITY_SHAKING_HANDS,
    SECURITY_UNUSED, /* TLS, with no request so far */
    SECURITY_USED,
};

struct connection {
    struct server *server;
    struct stream *stream;
    enum connection_state state;
    enum security security;
    char *tunnel; /* the target of the CONNECT that is being looked into, or NULL */
    SSL_CTX *tls;
    bool unproven; /* adopted, and no request has come yet */
    bool hung_up;
    struct event *wake;
    struct parser parser;
    struct buffer ahead; /* input that came before its turn */
    size_t ahead_used;
    struct exchange exchange;
    TAILQ_ENTRY(connection) entry;
};

/* Owns fd, and joins the server's list. */
void connection_open(struct server *server, int fd);
/* Handles all that has arrived. Frees no connection. */
void connection_drain(struct connection *connection);
/* Ends the open exchange, if any, with `gone`. */
void connection_abandon(struct connection *connection);
void connection_free(struct connection *connection);

/* What follows an exchange: the next request, or an orderly close. */
void connection_continue(struct connection *connection);
void connection_close(struct connection *connection);

/* Has the connection looked at again, once the present callback is over. */
void connection_wake(struct connection *connection);
/* Drops the input that came before its turn. */
void connection_forget_ahead(struct connection *connection);
/* Once all output has gone, gives the client some time to close first. */
void connection_linger(struct connection *connection);
