#include "wire/lines.h"

#include "support/text.h"

#include <stdlib.h>
#include <string.h>

bool lines_feed(struct lines *lines, const char *data, size_t len, line_handler *handle,
                void *context)
{
    struct buffer *line = &lines->partial;
    while (len) {
        const char *newline = memchr(data, '\n', len);
        size_t taken = newline ? (size_t)(newline - data) : len;
        if (!buffer_add_capped(line, data, taken, LINE_CAP))
            return false;
        if (!newline)
            break;
        if (line->len && line->data[line->len - 1] == '\r')
            line->data[--line->len] = '\0';
        handle(context, line->data, line->len);
        buffer_clear(line);
        data += taken + 1;
        len -= taken + 1;
    }
    return true;
}

void lines_release(struct lines *lines)
{
    buffer_release(&lines->partial);
}

struct feeding {
    struct sse *sse;
    sse_handler *handle;
    void *context;
    bool overflowed;
};

/* The value of a line that has this field name, or NULL. */
static const char *field(const char *line, const char *name)
{
    if (!text_starts(line, name))
        return NULL;
    line += strlen(name);
    return *line == ':' ? line + 1 + (line[1] == ' ') : *line ? NULL : line;
}

static void take_field(struct sse *sse, const char *line, const char *end)
{
    const char *value;
    struct error ignored;
    int64_t delay;
    if ((value = field(line, "data"))) {
        buffer_add_text(&sse->data, sse->data.len ? "\n" : "");
        buffer_add(&sse->data, value, (size_t)(end - value));
    } else if ((value = field(line, "id")) && value + strlen(value) == end) {
        free(sse->next_id);
        sse->next_id = xstrdup(value);
    } else if ((value = field(line, "retry")) && !value[strspn(value, "0123456789")] &&
               number_parse(value, 0, INT32_MAX, &delay, &ignored)) {
        sse->retry = delay * MILLISECOND;
    }
}

static void take_line(void *context, const char *line, size_t len)
{
    static const char bom[] = "\xef\xbb\xbf";
    struct feeding *feeding = context;
    struct sse *sse = feeding->sse;
    const char *end = line + len;
    if (!sse->begun && text_starts(line, bom))
        line += strlen(bom);
    sse->begun = true;
    bool lone_comment = *line == ':' && !sse->raw.len;
    if (feeding->overflowed ||
        !buffer_add_capped(&sse->raw, line, (size_t)(end - line), LINE_CAP)) {
        feeding->overflowed = true;
        return;
    }
    buffer_add_text(&sse->raw, "\n");
    if (line < end && !lone_comment) {
        take_field(sse, line, end);
        return;
    }
    /* An id counts only once its event is whole: resuming from it skips that event. */
    if (sse->next_id) {
        free(sse->last_id);
        sse->last_id = sse->next_id;
        sse->next_id = NULL;
    }
    feeding->handle(feeding->context, sse);
    buffer_clear(&sse->raw);
    buffer_clear(&sse->data);
}

bool sse_feed(struct sse *sse, const char *data, size_t len, sse_handler *handle, void *context)
{
    struct feeding feeding = { sse, handle, context, false };
    /* Here a CR ends a line by itself, and any LF after it is part of that ending. */
    for (const char *end = data + len, *cr; data < end; data = cr ? cr + 1 : end) {
        data += sse->after_cr && *data == '\n';
        cr = memchr(data, '\r', (size_t)(end - data));
        sse->after_cr = cr;
        if (!lines_feed(&sse->lines, data, (size_t)((cr ? cr : end) - data), take_line, &feeding) ||
            (cr && !lines_feed(&sse->lines, "\n", 1, take_line, &feeding)))
            return false;
    }
    return !feeding.overflowed;
}

void sse_release(struct sse *sse)
{
    lines_release(&sse->lines);
    buffer_release(&sse->raw);
    buffer_release(&sse->data);
    free(sse->last_id);
    free(sse->next_id);
    *sse = (struct sse){ 0 };
}
