#include "tests/unit/wire/peer.h"
#include "wire/server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define GET(target) "GET " target " HTTP/1.1\r\n\r\n"
#define POST(target, len, body) "POST " target " HTTP/1.1\r\nContent-Length: " #len "\r\n\r\n" body
#define OK "HTTP/1.1 200 OK\r\n"
#define REPLY(len, body) OK "Content-Length: " #len "\r\n\r\n" body
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"

static struct server *server;
static struct peer *peer;
static struct exchange *held;
static struct buffer events; /* each request's target, `gone` and `drained`, in order */

static void on_gone(void *context)
{
    (void)context;
    held = NULL;
    buffer_add_text(&events, "gone ");
}

static void on_drained(void *context)
{
    (void)context;
    buffer_add_text(&events, "drained ");
}

/* Echoes the body, in the way that the target names. */
static void answer(void *context, struct exchange *exchange, struct message *request)
{
    static const struct exchange_watcher watcher = { on_gone, on_drained };
    const char *target = request->target;
    struct message *reply = reply_new(strstr(target, "204") ? 204 : 200);
    message_set_body(reply, request->body.data, request->body.len);
    buffer_printf(&events, "%s ", target);
    if (strstr(target, "hold")) {
        held = exchange;
        exchange_watch(exchange, &watcher, context);
    } else if (strstr(target, "stream")) {
        exchange_begin(exchange, reply, strstr(target, "3") ? 3 : -1);
        exchange_write(exchange, "", 0);
        exchange_write(exchange, reply->body.data, reply->body.len);
        (strstr(target, "close") ? exchange_close : exchange_end)(exchange);
    } else if (strstr(target, "cut")) {
        exchange_truncate(exchange, reply);
    } else if (strstr(target, "close")) {
        exchange_close(exchange);
    } else if (strstr(target, "reset")) {
        exchange_reset(exchange);
    } else {
        exchange_reply(exchange, reply);
    }
    message_free(reply);
    message_free(request);
}

static int start(void **state)
{
    (void)state;
    struct error err;
    loop_open();
    held = NULL;
    server = server_new(loop, "127.0.0.1", 0, answer, NULL, &err);
    assert_non_null(server);
    peer = peer_connect(server_port(server));
    return 0;
}

static int stop(void **state)
{
    (void)state;
    peer_free(peer);
    server_free(server);
    buffer_release(&events);
    loop_close();
    return 0;
}

static void assert_serves(struct peer *client)
{
    peer_send(client, POST("/", 2, "ok"));
    peer_expect(client, REPLY(2, "ok"));
}

enum { STAYS_OPEN = -1 };

static const struct dialogue {
    const char *name, *request, *reply;
    int end;
} dialogues[] = {
    { "pipelined requests", POST("/", 1, "a") GET("/") POST("/", 1, "b"),
      REPLY(1, "a") REPLY(0, "") REPLY(1, "b"), STAYS_OPEN },
    { "HEAD", "HEAD / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", REPLY(2, ""), STAYS_OPEN },
    { "204", POST("/204", 2, "hi"), "HTTP/1.1 204 No Content\r\n\r\n", STAYS_OPEN },
    { "an unknown length", POST("/stream", 2, "hi"), OK CHUNKED "2\r\nhi\r\n0\r\n\r\n",
      STAYS_OPEN },
    { "more than was promised", POST("/stream3", 4, "abcd"), REPLY(3, "abc"), STAYS_OPEN },
    { "less than was promised", POST("/stream3", 2, "ab"), REPLY(3, "ab"), 0 },
    { "Connection: close", "GET / HTTP/1.1\r\nConnection: close\r\n\r\n" GET("/"),
      OK "Content-Length: 0\r\nConnection: close\r\n\r\n", 0 },
    { "HTTP/1.0 gets no chunks",
      "POST /stream HTTP/1.0\r\nConnection: keep-alive\r\nContent-Length: 2\r\n\r\nhi",
      OK "Connection: close\r\n\r\nhi", 0 },
    { "an unfinished body in HTTP/1.0", "GET /stream-close HTTP/1.0\r\n\r\n", "", ECONNRESET },
    { "HTTP/1.0 with keep-alive", "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
      OK "Content-Length: 0\r\nConnection: keep-alive\r\n\r\n", STAYS_OPEN },
    { "a close", GET("/close"), "", 0 },
    { "a reset", GET("/reset"), "", ECONNRESET },
    { "a cut body", POST("/cut", 4, "abcd"), REPLY(4, "ab"), 0 },
    { "a cut byte", POST("/cut", 1, "a"), REPLY(1, ""), 0 },
    { "a cut empty body", GET("/cut"), REPLY(1, ""), 0 },
    { "a cut 204", GET("/cut204"), "HTTP/1.1 204 No Content\r\n", ECONNRESET },
    { "a cut reply to HEAD", "HEAD /cut HTTP/1.1\r\n\r\n", OK, ECONNRESET },
};

static void replies_byte_for_byte(void **state)
{
    const struct dialogue *row = *state;
    start(NULL);
    peer_send(peer, row->request);
    peer_expect(peer, row->reply);
    if (row->end == STAYS_OPEN)
        assert_serves(peer);
    else
        peer_expect_end(peer, row->end);
    assert_int_equal(server_refusals(server, NULL), 0);
    stop(NULL);
}

static const struct refusal {
    const char *name, *request;
    size_t filler; /* bytes that the client sends on, before it reads */
    const char *status, *reason;
} refusals[] = {
    { "bad framing", "POST / HTTP/1.1\r\nContent-Length : 2\r\n\r\n", 8 << 20, "400", "colon" },
    { "TLS", "\x16\x03\x01", 500, "400", "TLS" },
    { "CONNECT", "CONNECT a.test:443 HTTP/1.1\r\n\r\n", 0, "501", "CONNECT" },
    { "a large head", "GET / HTTP/1.1\r\nA: ", 1 << 20, "431", "80 KiB" },
    { "a large length",
      "POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 67108865\r\n\r\n", 0, "413",
      "64 MiB" },
    { "large chunks", "POST / HTTP/1.1\r\n" CHUNKED "5000000\r\n", BODY_CAP + 1, "413", "64 MiB" },
};

static void refuses_and_serves_others(void **state)
{
    const struct refusal *row = *state;
    start(NULL);
    struct peer *other = peer_connect(server_port(server));
    struct buffer filler = { 0 };
    add_pattern(&filler, row->filler);
    peer_send(peer, row->request);
    peer_send_bytes(peer, filler.data, filler.len);
    peer_expect(peer, "HTTP/1.1 ");
    peer_expect(peer, row->status);
    UNTIL(peer->ended);
    assert_int_equal(peer->error, 0);
    assert_contains(buffer_text(&peer->got), "\r\n\r\n{\"error\":{\"message\":\"");
    assert_contains(buffer_text(&peer->got), row->reason);
    const char *reason = "";
    assert_int_equal(server_refusals(server, &reason), 1);
    assert_contains(reason, row->reason);
    assert_int_equal(events.len, 0);
    assert_serves(other);
    buffer_release(&filler);
    peer_free(other);
    stop(NULL);
}

static void answers_expect(void **state)
{
    (void)state;
    peer_send(peer, "POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    peer_expect(peer, "HTTP/1.1 100 Continue\r\n\r\n");
    peer_send(peer, "hi");
    peer_expect(peer, REPLY(2, "hi"));
}

static void hold(const char *requests)
{
    peer_send(peer, requests);
    UNTIL(held);
}

static void begin_held(int64_t length)
{
    struct message *head = reply_new(200);
    exchange_begin(held, head, length);
    message_free(head);
}

static void streams_each_part_promptly_and_holds_the_next_request(void **state)
{
    (void)state;
    hold(GET("/hold") POST("/next", 1, "n"));
    begin_held(-1);
    peer_expect(peer, OK CHUNKED);
    assert_true(exchange_write(held, "data", 4));
    peer_expect(peer, "4\r\ndata\r\n");
    assert_string_equal(buffer_text(&events), "/hold ");
    exchange_end(held);
    peer_expect(peer, "0\r\n\r\n" REPLY(1, "n"));
}

static void notices_a_close_and_a_reset(void **state)
{
    (void)state;
    hold(GET("/hold"));
    peer_free(peer);
    UNTIL(!held);
    peer = peer_connect(server_port(server));
    hold(GET("/hold"));
    peer_reset(peer);
    peer = NULL;
    UNTIL(!held);
    assert_string_equal(buffer_text(&events), "/hold gone /hold gone ");
}

static void handles_whole_requests_before_a_hang_up(void **state)
{
    (void)state;
    peer_send(peer, GET("/hold1") GET("/2") GET("/hold3") POST("/4", 9, "cut"));
    shutdown(peer->fd, SHUT_WR);
    peer_expect_end(peer, 0);
    loop_spin();
    assert_string_equal(buffer_text(&events), "/hold1 gone /2 /hold3 gone ");
}

static void drains_without_the_loop(void **state)
{
    (void)state;
    struct peer *second = peer_connect(server_port(server));
    peer_send(peer, GET("/1") GET("/hold2") GET("/reset3"));
    peer_send(second, GET("/4"));
    peer_free(peer);
    peer = second;
    server_drain(server);
    assert_string_equal(buffer_text(&events), "/1 /hold2 gone /reset3 /4 ");
}

static void freeing_tells_open_exchanges(void **state)
{
    (void)state;
    hold(GET("/hold"));
    server_free(server);
    server = NULL;
    assert_null(held);
    peer_expect_end(peer, 0);
}

static void a_slow_reader_holds_the_writer_back(void **state)
{
    (void)state;
    struct buffer block = { 0 };
    add_pattern(&block, 5000);
    hold("GET /hold HTTP/1.0\r\n\r\n");
    begin_held(-1);
    size_t blocks = 1;
    while (exchange_write(held, block.data, block.len))
        assert_true(++blocks * block.len < BODY_CAP);
    UNTIL(strstr(buffer_text(&events), "drained"));
    exchange_end(held);
    peer_expect(peer, OK "Connection: close\r\n\r\n");
    UNTIL(peer->ended);
    assert_int_equal(peer->got.len, blocks * block.len);
    for (size_t i = 0; i < blocks; i++)
        assert_memory_equal(peer->got.data + i * block.len, block.data, block.len);
    buffer_release(&block);
}

static void a_large_reply_outlasts_a_half_close(void **state)
{
    (void)state;
    struct buffer body = { 0 };
    add_pattern(&body, 20000000);
    peer_send(peer, POST("/", 20000000, ""));
    peer_send(peer, body.data);
    peer_send(peer, POST("/", 1, "x"));
    shutdown(peer->fd, SHUT_WR);
    peer_expect(peer, REPLY(20000000, ""));
    UNTIL(peer->ended);
    buffer_add_text(&body, REPLY(1, "x"));
    assert_true(strcmp(buffer_text(&peer->got), body.data) == 0);
    buffer_release(&body);
}

static void input_behind_a_held_request_is_bounded(void **state)
{
    (void)state;
    static const char block[65536];
    hold(GET("/hold"));
    for (size_t sent = 0; write(peer->fd, block, sizeof(block)) > 0; sent += sizeof(block)) {
        assert_true(sent < BODY_CAP);
        loop_spin();
    }
    assert_int_equal(errno, EAGAIN);
    assert_non_null(held);
}

/* Stops at an event that watches a socket other than the peer's, and gives that socket. */
static int server_socket(const struct event_base *base, const struct event *event, void *context)
{
    (void)base;
    const int *skipped = context;
    int fd = event_get_fd(event);
    return fd > 0 && fd != peer->fd && fd != *skipped ? fd : 0;
}

static void rests_while_out_of_descriptors(void **state)
{
    (void)state;
    int none = -1;
    struct rlimit usual, low;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    low = (struct rlimit){ (rlim_t)peer->fd + 1, usual.rlim_max };
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &low), 0);
    event_base_loop(loop, EVLOOP_ONCE);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(event_base_foreach_event(loop, server_socket, &none), 0);
    assert_serves(peer);
}

static void sockets_close_on_exec(void **state)
{
    (void)state;
    int none = -1;
    int listener = event_base_foreach_event(loop, server_socket, &none);
    assert_serves(peer);
    int connection = event_base_foreach_event(loop, server_socket, &listener);
    assert_true(listener > 0 && connection > 0);
    assert_int_equal(fcntl(listener, F_GETFD), FD_CLOEXEC);
    assert_int_equal(fcntl(connection, F_GETFD), FD_CLOEXEC);
}

static void says_why_it_cannot_listen(void **state)
{
    (void)state;
    struct error err;
    assert_null(server_new(loop, "127.0.0.1", server_port(server), answer, NULL, &err));
    assert_contains(err.message, strerror(EADDRINUSE));
    assert_null(server_new(loop, "localhost", 0, answer, NULL, &err));
    assert_contains(err.message, "numeric address");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(answers_expect),
        TEST(streams_each_part_promptly_and_holds_the_next_request),
        TEST(notices_a_close_and_a_reset),
        TEST(handles_whole_requests_before_a_hang_up),
        TEST(drains_without_the_loop),
        TEST(freeing_tells_open_exchanges),
        TEST(a_slow_reader_holds_the_writer_back),
        TEST(a_large_reply_outlasts_a_half_close),
        TEST(input_behind_a_held_request_is_bounded),
        TEST(rests_while_out_of_descriptors),
        TEST(sockets_close_on_exec),
        TEST(says_why_it_cannot_listen),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, dialogues, replies_byte_for_byte);
    RUN_ROWS(failed, refusals, refuses_and_serves_others);
    return failed != 0;
}
