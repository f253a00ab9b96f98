/* Growing bytes. A zeroed buffer is empty; once anything was added, data ends in a NUL that len
 * does not count. */
#pragma once

#include "support/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct buffer {
    char *data;
    size_t len;
    size_t room;
};

/* Grows, so that there is room for len more bytes and a NUL. */
void buffer_reserve(struct buffer *buffer, size_t len);
/* For bytes whose amount a peer or a file chooses: false, adding nothing, past `cap` in all. */
bool buffer_add_capped(struct buffer *buffer, const void *data, size_t len, size_t cap);
/* For bytes that are already bounded. */
static inline void buffer_add(struct buffer *buffer, const void *data, size_t len)
{
    if (!buffer->data || len >= buffer->room - buffer->len)
        buffer_reserve(buffer, len);
    if (len)
        memcpy(buffer->data + buffer->len, data, len);
    buffer->len += len;
    buffer->data[buffer->len] = '\0';
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

/* In decimal, and much faster than buffer_printf. */
void buffer_add_number(struct buffer *buffer, uint64_t number);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
/* Removes the first len bytes. */
void buffer_drop(struct buffer *buffer, size_t len);
/* Empties the buffer and keeps its memory. */
void buffer_clear(struct buffer *buffer);
/* The bytes as a string, "" when there are none. */
NEVER_NULL const char *buffer_text(const struct buffer *buffer);
/* Gives the bytes to the caller as a string, and leaves the buffer empty. */
NEVER_NULL char *buffer_take(struct buffer *buffer);
/* Frees the bytes and leaves the buffer empty. */
void buffer_release(struct buffer *buffer);
