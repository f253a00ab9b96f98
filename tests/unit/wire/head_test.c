#include "tests/unit/check.h"
#include "wire/head.h"

static const struct row {
    const char *name, *method, *prefix, *target, *expected;
} rows[] = {
    { "a prefix goes first", "GET", "/v1", "/a?b", "GET /v1/a?b HTTP/1.1\r\n" },
    { "an empty target is the root", "GET", "", "", "GET / HTTP/1.1\r\n" },
    { "an empty target is the prefix", "GET", "/mcp", "", "GET /mcp HTTP/1.1\r\n" },
    { "an absolute target stands alone", "GET", "/v1", "http://a.test/",
      "GET http://a.test/ HTTP/1.1\r\n" },
    { "nothing splits the line", "G T\n", "", "/a b\r\nc", "G_T_ /a%20b%0D%0Ac HTTP/1.1\r\n" },
};

static void writes_request_line(void **state)
{
    const struct row *row = *state;
    struct buffer out = { 0 };
    head_add_request_line(&out, row->method, row->prefix, row->target);
    assert_string_equal(buffer_text(&out), row->expected);
    buffer_release(&out);
}

static void a_message_cannot_add_lines_or_framing(void **state)
{
    (void)state;
    struct message *reply = reply_new(599);
    message_add_header(reply, "A", "1\r\nB: 2\n");
    message_add_header(reply, "C:\r\nD", "3");
    message_add_header(reply, "content-length", "4");
    message_add_header(reply, "Transfer-Encoding", "chunked");
    struct buffer out = { 0 };
    head_add_status_line(&out, reply->status);
    head_add_headers(&out, reply, NULL);
    assert_string_equal(buffer_text(&out), "HTTP/1.1 599 \r\nA: 1  B: 2 \r\nC___D: 3\r\n");
    buffer_release(&out);
    message_free(reply);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_message_cannot_add_lines_or_framing) };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, rows, writes_request_line);
    return failed != 0;
}
