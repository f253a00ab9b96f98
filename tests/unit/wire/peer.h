/* The other end of a connection under test: a bare loopback socket on the test's event loop. */
#pragma once

#include "support/buffer.h"
#include "tests/unit/check.h"

#include <event2/event.h>

extern struct event_base *loop;
void loop_open(void);
void loop_close(void);
/* Runs whatever is ready, without waiting. */
void loop_spin(void);

#define UNTIL(condition) \
    while (!(condition)) \
    assert_int_equal(event_base_loop(loop, EVLOOP_ONCE), 0)

struct peer {
    int fd;
    struct event *readable;
    struct buffer got;
    bool ended;
    int error; /* an errno, or 0 after an orderly close */
};

/* A socket bound to a free port of this numeric address, or -1. It is not yet listening. */
int bind_loopback(const char *address, int *port);

struct peer *peer_connect(int port);
/* Runs the loop until a connection comes. */
struct peer *peer_accept(int listener);
void peer_free(struct peer *peer);
void peer_reset(struct peer *peer);
/* Runs the loop only while the socket is full. */
void peer_send_bytes(struct peer *peer, const char *data, size_t len);
void peer_send(struct peer *peer, const char *text);
/* The next bytes to arrive must be these. */
void peer_expect(struct peer *peer, const char *text);
/* The connection must end, with this errno or 0, before any more bytes. */
void peer_expect_end(struct peer *peer, int error);

/* Adds len bytes of text in which a lost or repeated stretch would show. */
void add_pattern(struct buffer *out, size_t len);
void assert_contains(const char *text, const char *part);
