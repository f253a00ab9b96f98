#include "tests/unit/check.h"
#include "wire/lines.h"

static const struct row {
    const char *name, *input;
    const char *expected; /* each event's data, then the last id and the wait in milliseconds */
} rows[] = {
    { "LF", "id: 1\ndata: a\n\ndata:b\n\n", "<a><b> 1 0" },
    { "CRLF", "data: a\r\ndata:  b\r\n\r\n", "<a\n b> - 0" },
    { "CR", "data: a\r\rid: 2\rdata: b\r\r", "<a><b> 2 0" },
    { "a BOM", "\357\273\277data: a\n\n\357\273\277data: b\n\n", "<a><> - 0" },
    { "fields with no colon", "id: 1\n\nid\ndata: a\ndata\ndata: b\n\n", "<><a\n\nb>  0" },
    { "other fields", "database: x\nidle: 1\nevent: message\n\n", "<> - 0" },
    { "a comment comes at once, unless it is inside an event", ":\r\ndata: a\n: x\n\n:\n",
      "<><a><> - 0" },
    { "the id of a cut event does not count", "id: 1\n\nid: 2\ndata: a\n", "<> 1 0" },
    { "a wait", "retry: 250\nretry: 1s\nretry: -1\nretry\n", " - 250" },
};

static void describe(void *out, const struct sse *event)
{
    buffer_printf(out, "<%s>", buffer_text(&event->data));
}

static void reads_alike_in_pieces_of_any_size(void **state)
{
    const struct row *row = *state;
    size_t total = strlen(row->input);
    for (size_t size = 1; size <= total; size++) {
        struct sse sse = { 0 };
        struct buffer out = { 0 };
        for (size_t at = 0; at < total; at += size)
            assert_true(sse_feed(&sse, row->input + at, size < total - at ? size : total - at,
                                 describe, &out));
        buffer_printf(&out, " %s %d", sse.last_id ? sse.last_id : "-", (int)(sse.retry / 1000));
        assert_string_equal(out.data, row->expected);
        buffer_release(&out);
        sse_release(&sse);
    }
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, rows, reads_alike_in_pieces_of_any_size);
    return failed != 0;
}
