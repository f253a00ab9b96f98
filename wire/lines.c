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
    return line + (*line == ' ');
}

static void take_line(void *context, const char *line, size_t len)
{
    struct feeding *feeding = context;
    struct sse *sse = feeding->sse;
    const char *value;
    if (feeding->overflowed || !buffer_add_capped(&sse->raw, line, len, LINE_CAP)) {
        feeding->overflowed = true;
        return;
    }
    buffer_add_text(&sse->raw, "\n");
    if (!len) {
        feeding->handle(feeding->context, sse);
        buffer_clear(&sse->raw);
        buffer_clear(&sse->data);
    } else if ((value = field(line, "data:"))) {
        buffer_add_text(&sse->data, sse->data.len ? "\n" : "");
        buffer_add(&sse->data, value, len - (size_t)(value - line));
    } else if ((value = field(line, "id:"))) {
        free(sse->last_id);
        sse->last_id = xstrdup(value);
    }
}

bool sse_feed(struct sse *sse, const char *data, size_t len, sse_handler *handle, void *context)
{
    struct feeding feeding = { sse, handle, context, false };
    return lines_feed(&sse->lines, data, len, take_line, &feeding) && !feeding.overflowed;
}

void sse_release(struct sse *sse)
{
    lines_release(&sse->lines);
    buffer_release(&sse->raw);
    buffer_release(&sse->data);
    free(sse->last_id);
    sse->last_id = NULL;
}
