#include "support/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GLIBC__
#include <malloc.h>

/* Left alone, glibc takes blocks of up to 32 MiB from its heap once it has freed one so large, and
 * the holes that a few large bodies leave there count against a limit on memory. */
__attribute__((constructor)) static void map_large_blocks_apart(void)
{
    enum { LARGE_BLOCK = 4 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK);
}
#endif

void *allocated(void *pointer)
{
    if (!pointer) {
        fputs("retrytrap: out of memory\n", stderr);
        _Exit(2);
    }
    return pointer;
}

void *xmalloc(size_t size)
{
    return allocated(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size));
}

void *xrealloc(void *pointer, size_t size)
{
    return allocated(realloc(pointer, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return xmemdup(text, strlen(text));
}

char *xmemdup(const void *data, size_t len)
{
    char *copy = xmalloc(len + 1);
    if (len)
        memcpy(copy, data, len);
    copy[len] = '\0';
    return copy;
}

char *xvformat(const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = xmalloc(size);
    vsnprintf(text, size, format, args);
    return text;
}

char *xformat(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    return text;
}

void *array_grow(void *array, size_t count, size_t size)
{
    /* The capacity is the next power of two, and at least 8 small items, so it need not be stored.
     */
    size_t least = size <= 16 ? 8 : 1;
    if (!count || (count >= least && (count & (count - 1)) == 0))
        array = xrealloc(array, (count ? count * 2 : least) * size);
    memset((char *)array + count * size, 0, size);
    return array;
}
