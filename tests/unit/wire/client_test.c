#include "support/clock.h"
#include "tests/unit/wire/peer.h"
#include "wire/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK "HTTP/1.1 200 OK\r\n"
#define REPLY OK "Content-Length: 2\r\n\r\nhi"
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"

/* These two stand in for support/clock.c, so that time passes only when a test says so. */
static int64_t now, tick;

int64_t clock_now(void)
{
    return now += tick;
}

struct timeval clock_timeval(int64_t duration)
{
    return (struct timeval){ duration / SECOND, duration % SECOND };
}

static int listener, port;
static struct origin *origin;
static struct peer *peer;
static struct {
    struct message *request;
    struct fetch *fetch; /* NULL once it has ended */
    int status;
    struct buffer body;
    enum fetch_result result;
    struct error problem;
    bool cancel_at_head;
} call;

static void on_head(void *context, struct message *head, int64_t length)
{
    (void)context;
    (void)length;
    call.status = head->status;
    message_free(head);
    if (call.cancel_at_head) {
        fetch_cancel(call.fetch);
        call.fetch = NULL;
    }
}

static void on_data(void *context, const char *data, size_t len)
{
    (void)context;
    assert_non_null(call.fetch);
    buffer_add(&call.body, data, len);
}

static void on_done(void *context, enum fetch_result result, const char *problem)
{
    (void)context;
    assert_non_null(call.fetch);
    assert_int_equal(problem == NULL, result == FETCH_DONE);
    call.fetch = NULL;
    call.result = result;
    error_format(&call.problem, "%s", problem ? problem : "");
}

static void forget_call(void)
{
    message_free(call.request);
    buffer_release(&call.body);
    memset(&call, 0, sizeof(call));
}

static void fetch(struct message *request)
{
    static const struct fetch_watcher watcher = { on_head, on_data, on_done };
    forget_call();
    call.request = request;
    call.fetch = fetch_start(origin, request, &watcher, NULL);
}

static void aim_at(const char *before_port, const char *after_port)
{
    struct error err;
    char *url = xformat("%s:%d%s", before_port, port, after_port);
    origin_free(origin);
    origin = origin_new(loop, url, &err);
    assert_non_null(origin);
    free(url);
}

static int start(void **state)
{
    (void)state;
    loop_open();
    tick = 0;
    peer = NULL;
    origin = NULL;
    listener = bind_loopback("127.0.0.1", &port);
    assert_int_equal(listen(listener, 8), 0);
    aim_at("http://127.0.0.1", "");
    return 0;
}

static int stop(void **state)
{
    (void)state;
    origin_free(origin);
    forget_call();
    peer_free(peer);
    close(listener);
    loop_close();
    return 0;
}

static void read_head(void)
{
    UNTIL(strstr(buffer_text(&peer->got), "\r\n\r\n"));
    const char *head = buffer_text(&peer->got);
    buffer_drop(&peer->got, (size_t)(strstr(head, "\r\n\r\n") - head) + 4);
}

static void accept_request(void)
{
    peer_free(peer);
    peer = peer_accept(listener);
    read_head();
}

static void hang_up(void)
{
    peer_free(peer);
    peer = NULL;
}

static void expect_result(enum fetch_result result, const char *problem)
{
    UNTIL(!call.fetch);
    assert_contains(call.problem.message, problem);
    assert_int_equal(call.result, result);
}

static void answer(void)
{
    peer_send(peer, REPLY);
    expect_result(FETCH_DONE, "");
    assert_string_equal(buffer_text(&call.body), "hi");
}

static void fill_pool(void)
{
    fetch(request_new("GET", "/"));
    accept_request();
    answer();
}

static void assert_no_new_connection(void)
{
    loop_spin();
    assert_int_equal(accept(listener, NULL, NULL), -1);
}

enum ending { POOLED, DROPPED, PEER_CLOSES, PEER_RESETS };

static const struct row {
    const char *name, *method, *reply;
    enum ending ending;
    enum fetch_result result;
    const char *body, *problem;
} rows[] = {
    { "counted", "POST", REPLY, POOLED, FETCH_DONE, "hi", "" },
    { "chunked after a 1xx", "POST", "HTTP/1.1 100 Go\r\n\r\n" OK CHUNKED "2\r\nhi\r\n0\r\n\r\n",
      POOLED, FETCH_DONE, "hi", "" },
    { "to HEAD", "HEAD", OK "Content-Length: 2\r\n\r\n", POOLED, FETCH_DONE, "", "" },
    { "Connection: close", "POST", OK "Connection: close\r\nContent-Length: 0\r\n\r\n", DROPPED,
      FETCH_DONE, "", "" },
    { "surplus bytes", "POST", REPLY REPLY, DROPPED, FETCH_DONE, "hi", "" },
    { "ended by a close", "POST", OK "\r\nhi", PEER_CLOSES, FETCH_DONE, "hi", "" },
    { "not ended by a reset", "POST", OK "\r\n", PEER_RESETS, FETCH_BROKEN, "", "reset" },
    { "cut", "GET", OK "Content-Length: 3\r\n\r\nhi", PEER_CLOSES, FETCH_BROKEN, "hi",
      "only part of a reply came from http://127.0.0.1:" },
    { "none, on a new connection", "GET", "", PEER_CLOSES, FETCH_BROKEN, "", "no reply came" },
    { "not HTTP", "POST", "+PONG\r\n", DROPPED, FETCH_BROKEN, "", "malformed" },
};

static void reads_reply(void **state)
{
    const struct row *row = *state;
    start(NULL);
    fetch(request_new(row->method, "/"));
    accept_request();
    peer_send(peer, row->reply);
    if (row->ending == PEER_RESETS) {
        peer_reset(peer);
        peer = NULL;
    } else if (row->ending == PEER_CLOSES) {
        hang_up();
    }
    expect_result(row->result, row->problem);
    assert_string_equal(buffer_text(&call.body), row->body);
    if (row->ending == POOLED) {
        fetch(request_new("POST", "/"));
        read_head();
        answer();
    } else if (row->ending == DROPPED) {
        peer_expect_end(peer, 0);
    }
    assert_no_new_connection();
    stop(NULL);
}

static void writes_host_prefix_credentials_and_length(void **state)
{
    (void)state;
    aim_at("http://me:p%40ss@127.0.0.1", "/v1/");
    struct message *request = request_new("POST", "/a?b");
    message_add_header(request, "X", "1");
    message_add_header(request, "host", "proxy.test");
    fetch(request);
    peer = peer_accept(listener);
    char *expected = xformat("POST /v1/a?b HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nX: 1\r\n"
                             "Authorization: Basic bWU6cEBzcw==\r\nContent-Length: 0\r\n\r\n",
                             port);
    peer_expect(peer, expected);
    free(expected);
    hang_up();
    expect_result(FETCH_BROKEN, "from http://127.0.0.1:");
}

static void repeats_a_read_once_and_a_write_never(void **state)
{
    (void)state;
    static const char *const writes[] = { "POST", "PUT", "PATCH", "DELETE", "QUERY" };
    for (size_t i = 0; i < COUNT(writes); i++) {
        fill_pool();
        fetch(request_new(writes[i], "/"));
        read_head();
        hang_up();
        expect_result(FETCH_BROKEN, "closed the connection");
        assert_no_new_connection();
    }
    fill_pool();
    fetch(request_new("GET", "/"));
    read_head();
    accept_request();
    hang_up();
    expect_result(FETCH_BROKEN, "closed the connection");
    assert_no_new_connection();
}

static void an_old_connection_carries_reads_only(void **state)
{
    (void)state;
    fill_pool();
    now += SECOND + 1;
    fetch(request_new("GET", "/"));
    read_head();
    answer();
    now += SECOND + 1;
    fetch(request_new("POST", "/"));
    peer_expect_end(peer, 0);
    accept_request();
    answer();
}

static void a_write_avoids_a_closed_connection(void **state)
{
    (void)state;
    fill_pool();
    shutdown(peer->fd, SHUT_WR);
    peer_expect_end(peer, 0);

    /* This time the loop has had no turn in which to see the close. */
    fill_pool();
    hang_up();
    now += 50 * MILLISECOND;
    fetch(request_new("POST", "/"));
    accept_request();
    answer();

    origin_flush(origin);
    peer_expect_end(peer, 0);
}

static struct message *large_request(void)
{
    struct message *request = request_new("POST", "/");
    add_pattern(&request->body, 20 << 20);
    return request;
}

static void sends_a_large_body(void **state)
{
    (void)state;
    fetch(large_request());
    accept_request();
    peer_expect(peer, call.request->body.data);
    answer();
}

static void takes_an_early_reply(void **state)
{
    (void)state;
    fetch(large_request());
    accept_request();
    answer();
    UNTIL(peer->ended);
    assert_true(peer->got.len < call.request->body.len);

    /* A close with input unread is a reset, which the sender meets while it writes. */
    fetch(large_request());
    accept_request();
    peer_send(peer, REPLY);
    hang_up();
    expect_result(FETCH_DONE, "");
}

static void a_paused_fetch_reads_nothing(void **state)
{
    (void)state;
    fetch(request_new("GET", "/"));
    fetch_pause(call.fetch);
    accept_request();
    peer_send(peer, REPLY);
    loop_spin();
    assert_int_equal(call.status, 0);
    fetch_resume(call.fetch);
    expect_result(FETCH_DONE, "");
}

static void cancels_at_any_stage(void **state)
{
    (void)state;
    fetch(request_new("POST", "/"));
    fetch_cancel(call.fetch);
    assert_no_new_connection();

    fetch(request_new("POST", "/"));
    call.cancel_at_head = true;
    accept_request();
    peer_send(peer, REPLY);
    peer_expect_end(peer, 0);
    assert_int_equal(call.body.len, 0);

    fetch(request_new("POST", "/"));
    accept_request();
    origin_free(origin);
    origin = NULL;
    peer_expect_end(peer, 0);
}

static void localhost_may_be_either_address(void **state)
{
    (void)state;
    aim_at("http://localhost", "");
    fill_pool();
    close(listener);
    listener = bind_loopback("::1", &port);
    if (listener < 0)
        skip();
    assert_int_equal(listen(listener, 8), 0);
    aim_at("http://localhost", "");
    fill_pool();
}

static void says_why_nothing_was_sent(void **state)
{
    (void)state;
    close(listener);
    listener = -1;
    fetch(request_new("POST", "/"));
    expect_result(FETCH_UNSENT, strerror(ECONNREFUSED));

    /* An empty label fails without a DNS query. */
    aim_at("http://no..such.test", "");
    fetch(request_new("POST", "/"));
    expect_result(FETCH_UNSENT, "the name no..such.test was not found");
}

static void gives_up_on_a_silent_handshake(void **state)
{
    (void)state;
    aim_at("https://127.0.0.1", "");
    tick = 10 * SECOND;
    fetch(request_new("POST", "/"));
    expect_result(FETCH_UNSENT, "timed out");
}

static void notices_a_server_without_tls(void **state)
{
    (void)state;
    aim_at("https://127.0.0.1", "");
    fetch(request_new("POST", "/"));
    peer = peer_accept(listener);
    peer_send(peer, REPLY);
    expect_result(FETCH_UNSENT, "does not speak TLS");
}

static void waiting_has_a_limit(void **state)
{
    (void)state;
    struct error err;
    call.request = request_new("GET", "/");
    assert_null(fetch_wait(origin, call.request, MILLISECOND, &err));
    assert_contains(err.message, "within 1 ms");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(writes_host_prefix_credentials_and_length),
        TEST(repeats_a_read_once_and_a_write_never),
        TEST(an_old_connection_carries_reads_only),
        TEST(a_write_avoids_a_closed_connection),
        TEST(sends_a_large_body),
        TEST(takes_an_early_reply),
        TEST(a_paused_fetch_reads_nothing),
        TEST(cancels_at_any_stage),
        TEST(localhost_may_be_either_address),
        TEST(says_why_nothing_was_sent),
        TEST(gives_up_on_a_silent_handshake),
        TEST(notices_a_server_without_tls),
        TEST(waiting_has_a_limit),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, rows, reads_reply);
    return failed != 0;
}
