/* What store.c, which opens and writes a store, shares with scan.c, which reads it. */
#pragma once

#include "store/store.h"

#include <lmdb.h>

/* Table keys are big-endian, so that LMDB's order is the numbers' order:
 *     records   trace, order -> record
 *     keys      trace, order -> key digest, or one for each item of a batch
 * Both grow at their end. In the order of the digests, each write would dirty a page of its own. */
enum { TRACE_SIZE = 4, ORDER_SIZE = 8, PLACE_SIZE = TRACE_SIZE + ORDER_SIZE };

struct store {
    char *path, *lock_path;
    bool writable;
    bool is_format1;
    MDB_env *env;
    bool is_shared; /* another process may be writing it */
    size_t map_size, bytes_read;
    uintptr_t last_stretch; /* of the map, in which the last value that was read lies */
    MDB_txn *txn; /* if it is shared, one throughout; a writer's lasts from a write to its commit */
    MDB_dbi meta, records, keys;
    int failure; /* the first LMDB or errno code that a write met */
    uint64_t tick;
    uint32_t last_trace;
    struct buffer scratch;
};

static inline void put_number(unsigned char *at, size_t size, uint64_t number)
{
    for (; size-- > 0; number >>= 8)
        at[size] = (unsigned char)number;
}

static inline uint64_t get_number(const unsigned char *at, size_t size)
{
    uint64_t number = 0;
    while (size-- > 0)
        number = number << 8 | *at++;
    return number;
}

static inline MDB_val table_key(unsigned char place[PLACE_SIZE], uint32_t trace, uint64_t order)
{
    put_number(place, TRACE_SIZE, trace);
    put_number(place + TRACE_SIZE, ORDER_SIZE, order);
    return (MDB_val){ PLACE_SIZE, place };
}

/* A writer also reads through its write transaction, and so sees what it has not yet committed. */
int store_begin(struct store *store);
/* The entry is `start` and then `rest`. */
void store_put(struct store *store, MDB_dbi table, uint32_t trace, uint64_t order, MDB_val start,
               struct buffer rest);
