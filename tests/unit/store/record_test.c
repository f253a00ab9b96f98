#include "store/record.h"

#include "support/json.h"
#include "tests/unit/sample.h"

#include <zlib.h>

static const struct record_case {
    const char *name;
    struct record record;
    const char *message, *note;
} rows[] = {
    { .name = "a request",
      .record = { .kind = RECORD_REQUEST, .call = 7, .time = 12, .treatment = TREAT_HOLD },
      .message = "POST /issues?a=1|X-A: 1|X-A: 2|Empty: ||{'title':'a'}" },
    { .name = "a bare request", .record.kind = RECORD_REQUEST, .message = "DELETE /issues/1" },
    { .name = "a reply",
      .record = { .kind = RECORD_REPLY,
                  .call = UINT64_MAX,
                  .time = INT64_MAX,
                  .delivery = DELIVERY_MOCKED,
                  .view = VIEW_REPLY,
                  .effect = UINT64_MAX - 1 },
      .message = "201|Location: /issues/1||\xff\xfe" },
    { .name = "a symptom",
      .record = { .kind = RECORD_SHOWN, .view = VIEW_SYMPTOM, .symptom = SYMPTOM_504 } },
    { .name = "an end", .record.kind = RECORD_END, .note = "{\"output\":\"a\\u0000b\",\"n\":3}" },
};

static struct record record_of(const struct record_case *row)
{
    struct record record = row->record;
    record.message = row->message ? sample_message_new(row->message) : NULL;
    record.note = row->note ? jparse(row->note, strlen(row->note)) : NULL;
    return record;
}

static void assert_same_message(const struct message *got, const struct message *sent)
{
    assert_true(sent->method ? text_equal(got->method, sent->method) : !got->method);
    assert_true(sent->target ? text_equal(got->target, sent->target) : !got->target);
    assert_int_equal(got->status, sent->status);
    assert_int_equal(got->header_count, sent->header_count);
    for (size_t i = 0; i < sent->header_count; i++) {
        assert_string_equal(got->headers[i].name, sent->headers[i].name);
        assert_string_equal(got->headers[i].value, sent->headers[i].value);
    }
    assert_int_equal(got->body.len, sent->body.len);
    assert_memory_equal(buffer_text(&got->body), buffer_text(&sent->body), sent->body.len);
}

static void comes_back_whole(void **state)
{
    struct record sent = record_of(*state), got;
    struct buffer bytes = { 0 };
    if (sent.message && sent.message->body.len)
        buffer_add(&((struct message *)sent.message)->body, "\0after a NUL", 12);
    record_encode(&sent, &bytes);
    assert_true(record_decode(bytes.data, bytes.len, &got));
    assert_int_equal(got.kind, sent.kind);
    assert_int_equal(got.call, sent.call);
    assert_int_equal(got.time, sent.time);
    assert_int_equal(got.treatment, sent.treatment);
    assert_int_equal(got.delivery, sent.delivery);
    assert_int_equal(got.view, sent.view);
    assert_int_equal(got.symptom, sent.symptom);
    assert_int_equal(got.effect, sent.effect);
    assert_true(sent.note ? json_equal(got.note, sent.note) : !got.note);
    assert_int_equal(!got.message, !sent.message);
    if (sent.message && got.message)
        assert_same_message(got.message, sent.message);
    record_release(&got);
    record_release(&sent);
    buffer_release(&bytes);
}

static void is_refused_when_cut_or_changed(void **state)
{
    struct record sent = record_of(*state), got;
    struct buffer bytes = { 0 };
    record_encode(&sent, &bytes);
    for (size_t at = 0; at < bytes.len; at++) {
        assert_false(record_decode(bytes.data, at, &got));
        for (int bit = 0; bit < 8; bit++) {
            bytes.data[at] ^= (char)(1 << bit);
            assert_false(record_decode(bytes.data, bytes.len, &got));
            bytes.data[at] ^= (char)(1 << bit);
        }
    }
    record_release(&sent);
    buffer_release(&bytes);
}

/* Records whose checksum holds and whose meaning this version does not know. */
static const struct record_case strangers[] = {
    { .name = "a kind", .record.kind = 200 },
    { .name = "a treatment", .record = { .kind = RECORD_SHOWN, .treatment = 200 } },
    { .name = "a wait", .record = { .kind = RECORD_SHOWN, .treatment = TREAT_WAIT } },
    { .name = "a delivery", .record = { .kind = RECORD_REPLY, .delivery = 200 } },
    { .name = "a view", .record = { .kind = RECORD_SHOWN, .view = 200 } },
    { .name = "a symptom", .record = { .kind = RECORD_SHOWN, .symptom = SYMPTOM_COUNT } },
    { .name = "a request with no message", .record.kind = RECORD_REQUEST },
    { .name = "a reply that is a request", .record.kind = RECORD_REPLY, .message = "GET /" },
};

static void is_refused(void **state)
{
    struct record sent = record_of(*state), got;
    struct buffer bytes = { 0 };
    record_encode(&sent, &bytes);
    assert_false(record_decode(bytes.data, bytes.len, &got));
    record_release(&sent);
    buffer_release(&bytes);
}

static void facts_come_back(void **state)
{
    (void)state;
    struct message *request = request_new("POST", "/");
    request->facts = (struct facts){ CARRIER_MCP_STDIO,
                                     "service",
                                     1,
                                     "meta",
                                     "server",
                                     HINT_IDEMPOTENT,
                                     true,
                                     "token",
                                     "source",
                                     UINT64_MAX,
                                     SCOPE_DECLARED,
                                     "layers",
                                     "",
                                     true,
                                     true,
                                     true,
                                     true,
                                     true,
                                     true,
                                     REPLY_TOOL_ERROR,
                                     true,
                                     3 };
    struct record sent = { .kind = RECORD_REQUEST, .message = request }, got;
    struct buffer bytes = { 0 };
    record_encode(&sent, &bytes);
    assert_true(record_decode(bytes.data, bytes.len, &got));
    buffer_release(&bytes);
    const struct facts *facts = &got.message->facts;
    assert_true(facts->carrier == CARRIER_MCP_STDIO && facts->hint == HINT_IDEMPOTENT &&
                facts->kind == REPLY_TOOL_ERROR);
    assert_true(facts->parent == 1 && facts->scope == UINT64_MAX && facts->instance == 3);
    assert_true(facts->key_hidden && facts->headers_unrecorded && facts->counted_already);
    assert_true(facts->scope_kind == SCOPE_DECLARED && facts->earlier_try_unrecorded);
    assert_true(facts->untimed && facts->in_process && facts->refusal_guessed);
    assert_string_equal(facts->service, "service");
    assert_string_equal(facts->meta, "meta");
    assert_string_equal(facts->key_argument, "token");
    assert_string_equal(facts->source, "source");
    assert_string_equal(facts->layers, "layers");
    assert_string_equal(facts->unknown_payload, "");
    record_release(&got);
    request->facts.carrier = CARRIER_COUNT;
    record_encode(&sent, &bytes);
    assert_false(record_decode(bytes.data, bytes.len, &got));
    record_release(&sent);
    buffer_release(&bytes);
}

static void a_head_that_ends_early_is_refused_whatever_its_checksum(void **state)
{
    (void)state;
    struct record sent = { .kind = RECORD_REQUEST, .message = sample_message_new("GET /a|B: c") };
    ((struct message *)sent.message)->facts = (struct facts){ .parent = 1, .service = "a" };
    struct record got;
    struct buffer bytes = { 0 };
    record_encode(&sent, &bytes);
    for (size_t len = sizeof(uint32_t); len <= bytes.len; len++) {
        uint32_t sum = (uint32_t)crc32_z(0, (Bytef *)bytes.data + sizeof(sum), len - sizeof(sum));
        char *cut = xmemdup(bytes.data, len);
        memcpy(cut, &sum, sizeof(sum));
        assert_int_equal(record_decode(cut, len, &got), len == bytes.len);
        free(cut);
    }
    record_release(&got);
    record_release(&sent);
    buffer_release(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(facts_come_back),
        cmocka_unit_test(a_head_that_ends_early_is_refused_whatever_its_checksum),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, rows, comes_back_whole);
    RUN_ROWS(failed, rows, is_refused_when_cut_or_changed);
    RUN_ROWS(failed, strangers, is_refused);
    return failed != 0;
}
