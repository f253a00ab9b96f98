/* Files built into the binary by scripts/embed.py. */
#pragma once

#include <stddef.h>

struct embedded {
    const char *name; /* the file's name without its extension; NULL ends a table */
    const char *data; /* followed by a NUL */
    size_t len;
};

/* NULL when the table has no such file. */
const struct embedded *embedded_find(const struct embedded *table, const char *name);
