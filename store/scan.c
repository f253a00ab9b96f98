/* Reads a store's records and keys. */
#include "store/store_internal.h"

#include "store/format1.h"

#include <stdlib.h>
#include <string.h>

/* A page that was read stays in the process's memory, so the file is mapped anew after this much.
 */
#define MOST_MAPPED ((size_t)4 << 20)
/* About how much the kernel maps around a page that is read. */
#define STRETCH ((size_t)256 << 10)

/* False if the entry is damaged. */
typedef bool entry_visitor(void *context, uint64_t order, MDB_val value);

/* The journal's pages lie far apart, so its few bytes bring much of the file with them. */
static void count_read(struct store *store, MDB_val value)
{
    uintptr_t stretch = (uintptr_t)value.mv_data / STRETCH;
    store->bytes_read += value.mv_size + (stretch == store->last_stretch ? 0 : STRETCH);
    store->last_stretch = stretch;
}

static bool has_read_much(const struct store *store)
{
    return store->bytes_read > MOST_MAPPED && !store->is_shared;
}

static void map_anew(struct store *store)
{
    struct error reported_later;
    if (store_commit(store, &reported_later))
        store->failure = mdb_env_set_mapsize(store->env, store->map_size);
    store->bytes_read = 0;
}

/* Visits entries from *next on. Gives 0 if it stops because much was read. */
static int scan_part(struct store *store, MDB_dbi table, uint32_t trace, uint64_t *next,
                     entry_visitor *visit, void *context)
{
    unsigned char first[PLACE_SIZE];
    MDB_val key = table_key(first, trace, *next), value;
    MDB_cursor *cursor = NULL;
    int code = store_begin(store);
    if (!code)
        code = mdb_cursor_open(store->txn, table, &cursor);
    for (MDB_cursor_op step = MDB_SET_RANGE; !code && !has_read_much(store); step = MDB_NEXT) {
        code = mdb_cursor_get(cursor, &key, &value, step);
        if (!code && key.mv_size != PLACE_SIZE)
            code = MDB_CORRUPTED;
        if (!code && get_number(key.mv_data, TRACE_SIZE) != trace)
            code = MDB_NOTFOUND;
        if (code)
            break;
        uint64_t order = get_number((unsigned char *)key.mv_data + TRACE_SIZE, ORDER_SIZE);
        if (order < *next || order == UINT64_MAX || !visit(context, order, value))
            code = MDB_CORRUPTED;
        *next = order + 1;
        count_read(store, value);
    }
    mdb_cursor_close(cursor);
    return code;
}

static bool scan_table(struct store *store, MDB_dbi table, uint32_t trace, entry_visitor *visit,
                       void *context, struct error *err)
{
    int code;
    for (uint64_t next = 0; !(code = scan_part(store, table, trace, &next, visit, context));)
        map_anew(store);
    if (store->failure)
        return store_commit(store, err);
    return code == MDB_NOTFOUND ||
           error_set(err, "%s is damaged; copy it again, or repeat the run", store->path);
}

struct copy {
    struct store *store;
    MDB_dbi table;
    uint32_t trace;
};

static bool copy_entry(void *context, uint64_t order, MDB_val value)
{
    const struct copy *copy = context;
    store_put(copy->store, copy->table, copy->trace, order, value, (struct buffer){ 0 });
    return true;
}

bool store_copy_trace(struct store *store, uint32_t trace, struct store *source,
                      uint32_t source_trace, struct error *err)
{
    struct copy records = { store, store->records, trace }, keys = { store, store->keys, trace };
    return scan_table(source, source->records, source_trace, copy_entry, &records, err) &&
           scan_table(source, source->keys, source_trace, copy_entry, &keys, err);
}

struct scan {
    const struct store *store;
    struct map format1_calls;
    uint32_t trace;
    record_visitor *visit;
    void *context;
};

static bool decode(struct scan *scan, MDB_val value, struct record *record)
{
    if (!record_decode(value.mv_data, value.mv_size, record))
        return false;
    if (scan->store->is_format1)
        format1_migrate(record, &scan->format1_calls);
    return true;
}

static bool visit_record(void *context, uint64_t order, MDB_val value)
{
    struct scan *scan = context;
    struct record record;
    if (!decode(scan, value, &record))
        return false;
    record.trace = scan->trace;
    record.order = order;
    scan->visit(scan->context, &record);
    record_release(&record);
    return true;
}

bool store_scan(struct store *store, uint32_t trace, record_visitor *visit, void *context,
                struct error *err)
{
    struct scan scan = { .store = store, .trace = trace, .visit = visit, .context = context };
    bool ok = scan_table(store, store->records, trace, visit_record, &scan, err);
    map_release(&scan.format1_calls);
    return ok;
}

struct ledger {
    struct ledger_entry {
        struct digest key;
        uint64_t order;
    } * entries;
    size_t count;
};

static bool gather_key(void *context, uint64_t order, MDB_val value)
{
    struct ledger *ledger = context;
    struct ledger_entry entry = { .order = order };
    if (!value.mv_size || value.mv_size % sizeof(entry.key))
        return false;
    for (size_t at = 0; at < value.mv_size; at += sizeof(entry.key)) {
        memcpy(&entry.key, (const char *)value.mv_data + at, sizeof(entry.key));
        *ARRAY_PUSH(ledger->entries, ledger->count) = entry;
    }
    return true;
}

static int by_key_then_order(const void *left, const void *right)
{
    const struct ledger_entry *a = left, *b = right;
    int keys = memcmp(&a->key, &b->key, sizeof(a->key));
    return keys ? keys : (a->order > b->order) - (a->order < b->order);
}

bool store_scan_keys(struct store *store, uint32_t trace, key_visitor *visit, void *context,
                     struct error *err)
{
    struct ledger ledger = { 0 };
    bool ok = scan_table(store, store->keys, trace, gather_key, &ledger, err);
    if (ledger.count)
        qsort(ledger.entries, ledger.count, sizeof(*ledger.entries), by_key_then_order);
    for (size_t i = 0; ok && i < ledger.count; i++)
        visit(context, ledger.entries[i].key, ledger.entries[i].order);
    free(ledger.entries);
    return ok;
}

struct message *store_message(struct store *store, uint32_t trace, uint64_t order)
{
    unsigned char place[PLACE_SIZE];
    MDB_val key = table_key(place, trace, order), value;
    struct record record;
    struct scan scan = { .store = store };
    if (store_begin(store) || mdb_get(store->txn, store->records, &key, &value) ||
        !decode(&scan, value, &record))
        return NULL;
    count_read(store, value);
    map_release(&scan.format1_calls);
    struct message *message = record_take_message(&record);
    record_release(&record);
    return message;
}
