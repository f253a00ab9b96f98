#include "contracts/pool.h"

#include <stdlib.h>

void *pool_adopt(struct pool *pool, void *block)
{
    *ARRAY_PUSH(pool->blocks, pool->block_count) = block;
    return block;
}

void *pool_alloc(struct pool *pool, size_t count, size_t size)
{
    return pool_adopt(pool, xcalloc(count, size));
}

char *pool_text(struct pool *pool, const char *text)
{
    return pool_adopt(pool, xstrdup(text));
}

json_t *pool_hold(struct pool *pool, json_t *value)
{
    if (!pool->values)
        pool->values = allocated(json_array());
    json_array_append(pool->values, value);
    return value;
}

void pool_release(struct pool *pool)
{
    for (size_t i = 0; i < pool->block_count; i++)
        free(pool->blocks[i]);
    free(pool->blocks);
    json_decref(pool->values);
    *pool = (struct pool){ 0 };
}
