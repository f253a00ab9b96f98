#include "store/store.h"

#include "store/file_checksum.h"
#include "store/format1.h"

#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Address space only: the file grows with what is in it. */
#define LARGEST_MAP ((size_t)1 << (sizeof(size_t) > 4 ? 36 : 30))
#define SMALLEST_MAP ((size_t)16 << 20)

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
    MDB_txn *txn; /* a reader keeps one throughout; a writer from a write to its commit */
    MDB_dbi meta, records, keys;
    int failure; /* the first LMDB or errno code that a write met */
    uint64_t tick;
    uint32_t last_trace;
    struct buffer scratch;
};

static void put_number(unsigned char *at, size_t size, uint64_t number)
{
    for (; size-- > 0; number >>= 8)
        at[size] = (unsigned char)number;
}

static uint64_t get_number(const unsigned char *at, size_t size)
{
    uint64_t number = 0;
    while (size-- > 0)
        number = number << 8 | *at++;
    return number;
}

static MDB_val place_of(unsigned char place[PLACE_SIZE], uint32_t trace, uint64_t order)
{
    put_number(place, TRACE_SIZE, trace);
    put_number(place + TRACE_SIZE, ORDER_SIZE, order);
    return (MDB_val){ PLACE_SIZE, place };
}

static struct store *store_new(char *path, bool writable)
{
    struct store *store = xcalloc(1, sizeof(*store));
    store->path = path;
    store->lock_path = xformat("%s-lock", path);
    store->writable = writable;
    return store;
}

static int open_environment(struct store *store, unsigned flags, size_t map_size)
{
    if (store->env)
        mdb_env_close(store->env);
    store->env = NULL;
    int fd, code = mdb_env_create(&store->env);
    if (code || (code = mdb_env_set_maxdbs(store->env, 3)) ||
        (code = mdb_env_set_mapsize(store->env, map_size)) ||
        (code = mdb_env_open(store->env, store->path, flags | MDB_NOSUBDIR, 0666)) ||
        (code = mdb_env_get_fd(store->env, &fd)))
        return code;
    /* LMDB leaves this one open across exec, and an agent must not see its world. */
    return fcntl(fd, F_SETFD, FD_CLOEXEC) ? errno : 0;
}

static int open_tables(struct store *store, unsigned flags)
{
    int code = mdb_dbi_open(store->txn, "records", flags, &store->records);
    return code ? code : mdb_dbi_open(store->txn, "keys", flags, &store->keys);
}

static MDB_val format_key = { sizeof("format") - 1, "format" };

/* LMDB maps its lock file without writing it, and to touch a page for which the disk has no room is
 * a SIGBUS. So the file is written first, at the size that LMDB would give it. */
static int fill_lock_file(const char *path)
{
    static const char zeros[8192];
    FILE *file = fopen(path, "wb");
    if (!file)
        return errno;
    bool written = fwrite(zeros, sizeof(zeros), 1, file) == 1;
    return fclose(file) == 0 && written ? 0 : errno;
}

struct store *store_create(const char *folder, struct error *err)
{
    struct store *store = store_new(xformat("%s/" STORE_FILE, folder), true);
    /* Of two runs given the same folder at once, only one gets it. */
    int fd = open(store->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int code = fd < 0 ? errno : close(fd);
    store->writable = !code;
    if (!code)
        code = fill_lock_file(store->lock_path);
    for (size_t size = LARGEST_MAP; !code; size /= 4) {
        code = open_environment(store, MDB_NOSYNC, size);
        if ((code != ENOMEM && code != EINVAL) || size <= SMALLEST_MAP)
            break;
        code = 0;
    }
    unsigned char format[4];
    put_number(format, sizeof(format), STORE_FORMAT);
    if (!code && !(code = mdb_txn_begin(store->env, NULL, 0, &store->txn)) &&
        !(code = mdb_dbi_open(store->txn, "meta", MDB_CREATE, &store->meta)) &&
        !(code = open_tables(store, MDB_CREATE)))
        code = mdb_put(store->txn, store->meta, &format_key, &(MDB_val){ 4, format }, 0);
    store->failure = code;
    if (store_commit(store, err))
        return store;
    if (store->writable)
        unlink(store->path);
    store_close(store);
    return NULL;
}

/* Reading a page past the end of a file that was cut short would be a SIGBUS. */
static bool is_whole(const struct store *store)
{
    MDB_envinfo info;
    MDB_stat pages;
    struct stat file;
    return !mdb_env_info(store->env, &info) && !mdb_env_stat(store->env, &pages) &&
           !stat(store->path, &file) && (size_t)file.st_size / pages.ms_psize > info.me_last_pgno;
}

static bool open_to_read(struct store *store, struct error *err)
{
    struct stat file;
    if (stat(store->path, &file))
        return error_set(err, "%s: %s; name a result folder that retrytrap wrote", store->path,
                         strerror(errno));
    if (file_checksum_fails(store->path))
        return error_set(err, "%s is damaged; copy it again, or repeat the run", store->path);
    /* A finished run has no lock file and needs none, so read-only copies open too. */
    unsigned flags = MDB_RDONLY | (access(store->lock_path, W_OK) ? MDB_NOLOCK : 0);
    size_t size = (size_t)file.st_size + (flags & MDB_NOLOCK ? 0 : SMALLEST_MAP);
    int code = file.st_size ? open_environment(store, flags, size) : MDB_INVALID;
    if (!code && !is_whole(store))
        return error_set(err, "%s is cut short; copy it again, or repeat the run", store->path);
    MDB_val format = { 0 };
    if (code || (code = mdb_txn_begin(store->env, NULL, MDB_RDONLY, &store->txn)) ||
        (code = mdb_dbi_open(store->txn, "meta", 0, &store->meta)) ||
        (code = mdb_get(store->txn, store->meta, &format_key, &format)))
        return error_set(err, "%s is not a retrytrap trace (%s); name a result folder", store->path,
                         mdb_strerror(code));
    uint64_t version = format.mv_size == 4 ? get_number(format.mv_data, 4) : 0;
    store->is_format1 = version == 1;
    if (version != STORE_FORMAT && !store->is_format1)
        return error_set(err,
                         "%s has format %u and this retrytrap reads up to %d; use the version "
                         "that wrote it, or a later one",
                         store->path, (unsigned)version, STORE_FORMAT);
    code = open_tables(store, 0);
    return !code || error_set(err, "%s is damaged (%s)", store->path, mdb_strerror(code));
}

struct store *store_open(const char *path, struct error *err)
{
    struct stat info;
    bool is_file = !stat(path, &info) && S_ISREG(info.st_mode);
    struct store *store =
        store_new(is_file ? xstrdup(path) : xformat("%s/" STORE_FILE, path), false);
    if (open_to_read(store, err))
        return store;
    store_close(store);
    return NULL;
}

bool store_is_in_use(const char *folder)
{
    /* LMDB holds a lock on the first byte of this file for as long as it has the store open. */
    char *path = xformat("%s/" STORE_FILE "-lock", folder);
    struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1 };
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool used = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    if (fd >= 0)
        close(fd);
    free(path);
    return used;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    if (store->txn)
        mdb_txn_abort(store->txn);
    if (store->env)
        mdb_env_close(store->env);
    if (store->writable) {
        file_checksum_append(store->path);
        unlink(store->lock_path);
    }
    buffer_release(&store->scratch);
    free(store->path);
    free(store->lock_path);
    free(store);
}

/* A writer also reads through its write transaction, and so sees what it has not yet committed. */
static int begin(struct store *store)
{
    if (!store->failure && !store->txn)
        store->failure = mdb_txn_begin(store->env, NULL, 0, &store->txn);
    return store->failure;
}

uint64_t store_tick(struct store *store)
{
    return ++store->tick;
}

static void put(struct store *store, MDB_dbi table, uint32_t trace, uint64_t order, MDB_val value)
{
    unsigned char place[PLACE_SIZE];
    MDB_val key = place_of(place, trace, order);
    if (trace > store->last_trace)
        store->last_trace = trace;
    if (!begin(store))
        store->failure =
            mdb_put(store->txn, table, &key, &value, trace == store->last_trace ? MDB_APPEND : 0);
}

uint64_t store_append(struct store *store, const struct record *record)
{
    enum { SCRATCH_KEPT = 1 << 16 };
    uint64_t order = store_tick(store);
    buffer_clear(&store->scratch);
    record_encode(record, &store->scratch);
    put(store, store->records, record->trace, order,
        (MDB_val){ store->scratch.len, store->scratch.data });
    if (store->scratch.room > SCRATCH_KEPT)
        buffer_release(&store->scratch);
    return order;
}

void store_note(struct store *store, uint32_t trace, enum record_kind kind, json_t *note)
{
    store_append(store, &(struct record){ .trace = trace, .kind = kind, .note = allocated(note) });
    json_decref(note);
}

void store_add_keys(struct store *store, uint32_t trace, uint64_t order, const struct digest *keys,
                    size_t count)
{
    put(store, store->keys, trace, order, (MDB_val){ count * sizeof(*keys), (void *)keys });
}

void store_add_key(struct store *store, uint32_t trace, uint64_t order, struct digest key)
{
    store_add_keys(store, trace, order, &key, 1);
}

static const char *remedy(int failure)
{
    if (failure == MDB_MAP_FULL)
        return "split the work between several runs";
    if (failure == EMFILE || failure == ENFILE)
        return "raise the limit on open files (ulimit -n)";
    if (failure == EEXIST || failure == EACCES || failure == EROFS)
        return "choose another folder with --out";
    return "free some space, or choose another folder with --out";
}

bool store_commit(struct store *store, struct error *err)
{
    if (store->txn && store->failure)
        mdb_txn_abort(store->txn);
    else if (store->txn)
        store->failure = mdb_txn_commit(store->txn);
    store->txn = NULL;
    return !store->failure || error_set(err, "cannot write %s: %s; %s", store->path,
                                        mdb_strerror(store->failure), remedy(store->failure));
}

bool store_sync(struct store *store, struct error *err)
{
    if (store_commit(store, err))
        store->failure = mdb_env_sync(store->env, 1);
    return store_commit(store, err);
}

/* False if the entry is damaged. */
typedef bool entry_visitor(void *context, uint64_t order, MDB_val value);

static bool scan_table(struct store *store, MDB_dbi table, uint32_t trace, entry_visitor *visit,
                       void *context, struct error *err)
{
    unsigned char first[PLACE_SIZE];
    MDB_val key = place_of(first, trace, 0), value;
    MDB_cursor *cursor = NULL;
    int code = begin(store);
    if (!code)
        code = mdb_cursor_open(store->txn, table, &cursor);
    for (MDB_cursor_op step = MDB_SET_RANGE; !code; step = MDB_NEXT) {
        code = mdb_cursor_get(cursor, &key, &value, step);
        if (!code && key.mv_size != PLACE_SIZE)
            code = MDB_CORRUPTED;
        if (!code && get_number(key.mv_data, TRACE_SIZE) != trace)
            code = MDB_NOTFOUND;
        if (!code &&
            !visit(context, get_number((unsigned char *)key.mv_data + TRACE_SIZE, ORDER_SIZE),
                   value))
            code = MDB_CORRUPTED;
    }
    mdb_cursor_close(cursor);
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
    put(copy->store, copy->table, copy->trace, order, value);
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
    MDB_val key = place_of(place, trace, order), value;
    struct record record;
    struct scan scan = { .store = store };
    if (begin(store) || mdb_get(store->txn, store->records, &key, &value) ||
        !decode(&scan, value, &record))
        return NULL;
    map_release(&scan.format1_calls);
    struct message *message = record_take_message(&record);
    record_release(&record);
    return message;
}
