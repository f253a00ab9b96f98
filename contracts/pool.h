/* Memory that is freed all at once, so that a tool can point at its parts without owning them.
 * A zeroed pool is empty. */
#pragma once

#include "support/memory.h"

#include <jansson.h>

struct pool {
    void **blocks;
    size_t block_count;
    json_t *values;
};

/* Takes a block from malloc, and lends it back. */
NEVER_NULL void *pool_adopt(struct pool *pool, void *block);
/* A zeroed array. */
NEVER_NULL void *pool_alloc(struct pool *pool, size_t count, size_t size);
/* A copy. */
NEVER_NULL char *pool_text(struct pool *pool, const char *text);
/* Adds a reference to the value, and lends it back. */
json_t *pool_hold(struct pool *pool, json_t *value);
void pool_release(struct pool *pool);
