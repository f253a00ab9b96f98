/* Allocation that cannot fail: when memory runs out the process exits with status 2, "could not
 * judge". Anything whose size a peer or a file chooses has a cap before it gets here. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Passes on the result of a library's allocator, or exits if it is NULL. */
NEVER_NULL void *allocated(void *pointer);
NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *pointer, size_t size);
NEVER_NULL char *xstrdup(const char *text);
/* Copies exactly len bytes and adds a NUL. */
NEVER_NULL char *xmemdup(const void *data, size_t len);
NEVER_NULL char *xformat(const char *format, ...) PRINTF(1, 2);
NEVER_NULL char *xvformat(const char *format, va_list args) PRINTF(1, 0);

/* Makes room for, and zeroes, element `count` of an array that only this function has sized. */
NEVER_NULL void *array_grow(void *array, size_t count, size_t size);
/* Appends a zeroed element and gives its address. Earlier addresses may become invalid. */
#define ARRAY_PUSH(array, count) \
    ((array) = array_grow((array), (count), sizeof(*(array))), &(array)[(count)++])
