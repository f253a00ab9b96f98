#include "support/message.h"

#include "tests/unit/check.h"

#include <string.h>
#include <zlib.h>

static void headers_compare_in_any_case(void **state)
{
    (void)state;
    struct message *reply = reply_new_error(504, "a \"b\"");
    assert_string_equal(reply->body.data, "{\"error\":{\"message\":\"a \\\"b\\\"\"}}");
    assert_true(message_has_type(reply, "Application/JSON"));
    message_add_header(reply, "X-A", "1");
    message_add_header(reply, "x-a", "2");
    assert_string_equal(message_header(reply, "x-A"), "1");
    message_set_header(reply, "X-a", "3");
    assert_string_equal(message_header(reply, "X-A"), "3");
    message_remove_header(reply, "content-type");
    assert_int_equal(reply->header_count, 1);
    assert_false(message_has_type(reply, "application/json"));
    message_free(reply);
}

static void a_copy_outlives_its_original(void **state)
{
    (void)state;
    enum { LONGEST = 1000 };
    char value[LONGEST + 1] = { 0 };
    memset(value, 'v', LONGEST);
    struct message *request = request_new("POST", "/a?b");
    for (size_t len = 0; len <= LONGEST; len++)
        message_add_header(request, "N", value + LONGEST - len);
    message_set_body(request, "x\0y", 3);
    struct message *copy = message_copy(request);
    message_free(request);
    assert_string_equal(copy->method, "POST");
    assert_string_equal(copy->target, "/a?b");
    assert_int_equal(copy->header_count, LONGEST + 1);
    for (size_t len = 0; len <= LONGEST; len++)
        assert_string_equal(copy->headers[len].value, value + LONGEST - len);
    assert_int_equal(copy->body.len, 3);
    assert_memory_equal(copy->body.data, "x\0y", 3);
    message_free(copy);
}

enum { ZLIB = MAX_WBITS, GZIP = MAX_WBITS + 16, PLAIN_SIZE = 40000 };

static const struct inflate_case {
    const char *name, *encoding;
    size_t cut;
    int window;
    bool inflates;
} packings[] = {
    { "gzip", "GZip", 0, GZIP, true },       { "deflate", "deflate", 0, ZLIB, true },
    { "cut short", "gzip", 1, GZIP, false }, { "another encoding", "br", 0, GZIP, false },
    { "no encoding", NULL, 0, GZIP, false },
};

static void inflates_as_stated(void **state)
{
    const struct inflate_case *row = *state;
    static Bytef plain[PLAIN_SIZE], packed[PLAIN_SIZE];
    for (size_t i = 0; i < PLAIN_SIZE; i++)
        plain[i] = (Bytef)(i % 251);
    z_stream stream = {
        .next_in = plain, .avail_in = PLAIN_SIZE, .next_out = packed, .avail_out = PLAIN_SIZE
    };
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, row->window, 8, 0), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    struct message *reply = reply_new(201);
    message_set_body(reply, packed, stream.total_out - row->cut);
    deflateEnd(&stream);
    if (row->encoding)
        message_add_header(reply, "Content-Encoding", row->encoding);

    struct message *inflated = message_inflated(reply);
    assert_int_equal(inflated != NULL, row->inflates);
    if (inflated) {
        assert_int_equal(inflated->status, 201);
        assert_null(message_header(inflated, "Content-Encoding"));
        assert_int_equal(inflated->body.len, PLAIN_SIZE);
        assert_memory_equal(inflated->body.data, plain, PLAIN_SIZE);
    }
    message_free(inflated);
    message_free(reply);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(headers_compare_in_any_case),
                                        cmocka_unit_test(a_copy_outlives_its_original) };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, packings, inflates_as_stated);
    return failed != 0;
}
