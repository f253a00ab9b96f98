/* The one error type. The code that finds a problem writes a message for the user (where, what,
 * how to fix it); only proxy/cli prints it. */
#pragma once

#include "support/memory.h"

#include <stdbool.h>

struct error {
    char message[1024];
};

void error_format(struct error *err, const char *format, ...) PRINTF(2, 3);
/* Sets the message and is false, for `return error_set(err, ...)`. The arguments may include
 * err->message, to add context in front of it. */
#define error_set(...) (error_format(__VA_ARGS__), error_result())

static inline bool error_result(void)
{
    return false;
}
