/* One system call that the filter has stopped: where it is bound, and the ways to end it. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum stopped_kind {
    STOPPED_LOCAL,      /* its address is not of the internet, or the kernel will reject it */
    STOPPED_CONNECT,    /* to `address` and `port` */
    STOPPED_SEND,       /* the same */
    STOPPED_32_BIT,     /* a 32-bit program makes a socket */
    STOPPED_UNREADABLE, /* the process does not let its memory be read */
};

struct stopped_call {
    int listener;
    uint64_t id;
    pid_t thread;
    enum stopped_kind kind;
    int socket;              /* as that thread numbers it */
    struct in6_addr address; /* IPv4 as ::ffff:a.b.c.d */
    int port;
};

/* Whether this process may read the memory of its children. */
bool stopped_calls_are_readable(void);
/* Takes the next one from a readable listener. False if its thread has given it up. */
bool stopped_call_take(int listener, struct stopped_call *call);
/* False only if its socket is known to be of another kind than TCP. */
bool stopped_call_is_tcp(const struct stopped_call *call);
/* The name of its program, which the caller frees. */
char *stopped_call_program(const struct stopped_call *call);

/* Each of these ends it. */
void stopped_call_allow(const struct stopped_call *call);
void stopped_call_fail(const struct stopped_call *call, int code);
/* Connects its socket to this port of 127.0.0.1 instead. Gives the port that the connection comes
 * from, or 0 and errno. */
int stopped_call_redirect(const struct stopped_call *call, int port);
