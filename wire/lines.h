/* Splits a stream of bytes into lines, and lines into server-sent events. No I/O. Zeroed structs
 * are ready for use. Handlers must not release the splitter that called them. */
#pragma once

#include "support/message.h"

#define LINE_CAP BODY_CAP

struct lines {
    struct buffer partial;
};

/* `line` has no LF or CRLF, and is followed by a NUL. */
typedef void line_handler(void *context, const char *line, size_t len);
/* False if a line exceeds LINE_CAP. */
bool lines_feed(struct lines *lines, const char *data, size_t len, line_handler *handle,
                void *context);
void lines_release(struct lines *lines);

struct sse {
    struct buffer raw;  /* the event's lines, the blank one too, each ended by LF */
    struct buffer data; /* its data lines, joined */
    char *last_id;      /* from this event or an earlier one; NULL or "" if there is none */
    int64_t retry;      /* how long the server wants a client to wait before resuming; or 0 */

    /* Private. */
    struct lines lines;
    char *next_id;
    bool begun, after_cr;
};

/* A comment between events, which keeps a stream alive, comes at once as an event with no data. */
typedef void sse_handler(void *context, const struct sse *event);
/* False if an event exceeds LINE_CAP. */
bool sse_feed(struct sse *sse, const char *data, size_t len, sse_handler *handle, void *context);
void sse_release(struct sse *sse);
