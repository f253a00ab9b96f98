#include "support/error.h"

#include <stdio.h>

void error_format(struct error *err, const char *format, ...)
{
    struct error written;
    va_list args;
    va_start(args, format);
    vsnprintf(written.message, sizeof(written.message), format, args);
    va_end(args);
    *err = written;
}
