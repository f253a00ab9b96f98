#include "support/buffer.h"

#include <stdlib.h>
#include <string.h>

bool buffer_add_capped(struct buffer *buffer, const void *data, size_t len, size_t cap)
{
    /* Subtract: adding a length the peer chose could wrap. */
    if (buffer->len > cap || len > cap - buffer->len)
        return false;
    buffer_add(buffer, data, len);
    return true;
}

void buffer_reserve(struct buffer *buffer, size_t len)
{
    /* Most buffers hold a short text built piece by piece, which then takes one allocation. */
    enum { LEAST_ROOM = 56, LARGE = 1 << 20 };
    /* Room that is never used still counts against a limit on memory. */
    size_t step = buffer->room < LARGE ? buffer->room : buffer->room / 16;
    size_t needed = buffer->len + len + 1, grown = buffer->room ? buffer->room + step : LEAST_ROOM;
    buffer->room = needed > grown ? needed : grown;
    buffer->data = xrealloc(buffer->data, buffer->room);
}

void buffer_add_number(struct buffer *buffer, uint64_t number)
{
    char digits[20], *start = digits + sizeof(digits);
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    buffer_add(buffer, start, (size_t)(digits + sizeof(digits) - start));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    buffer_add_text(buffer, text);
    free(text);
}

void buffer_drop(struct buffer *buffer, size_t len)
{
    if (!len)
        return;
    buffer->len -= len;
    memmove(buffer->data, buffer->data + len, buffer->len + 1);
}

void buffer_clear(struct buffer *buffer)
{
    buffer_drop(buffer, buffer->len);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : xstrdup("");
    *buffer = (struct buffer){ 0 };
    return text;
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}
