#include "store/store_internal.h"

#include "store/file_checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Address space only: the file grows with what is in it. */
#define LARGEST_MAP ((size_t)1 << (sizeof(size_t) > 4 ? 36 : 30))
#define SMALLEST_MAP ((size_t)16 << 20)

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
    store->map_size = map_size;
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
    store->is_shared = !access(store->lock_path, W_OK);
    unsigned flags = MDB_RDONLY | (store->is_shared ? 0 : MDB_NOLOCK);
    size_t size = (size_t)file.st_size + (store->is_shared ? SMALLEST_MAP : 0);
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

int store_begin(struct store *store)
{
    if (!store->failure && !store->txn)
        store->failure =
            mdb_txn_begin(store->env, NULL, store->writable ? 0 : MDB_RDONLY, &store->txn);
    return store->failure;
}

uint64_t store_tick(struct store *store)
{
    return ++store->tick;
}

void store_put(struct store *store, MDB_dbi table, uint32_t trace, uint64_t order, MDB_val start,
               struct buffer rest)
{
    unsigned char place[PLACE_SIZE];
    MDB_val key = table_key(place, trace, order), room = { start.mv_size + rest.len, NULL };
    if (trace > store->last_trace)
        store->last_trace = trace;
    if (!store_begin(store))
        store->failure = mdb_put(store->txn, table, &key, &room,
                                 MDB_RESERVE | (trace == store->last_trace ? MDB_APPEND : 0));
    if (store->failure)
        return;
    memcpy(room.mv_data, start.mv_data, start.mv_size);
    memcpy((char *)room.mv_data + start.mv_size, buffer_text(&rest), rest.len);
}

uint64_t store_append(struct store *store, const struct record *record)
{
    enum { SCRATCH_KEPT = 1 << 16 };
    uint64_t order = store_tick(store);
    buffer_clear(&store->scratch);
    const struct buffer body = record_encode_start(record, &store->scratch);
    store_put(store, store->records, record->trace, order,
              (MDB_val){ store->scratch.len, store->scratch.data }, body);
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
    store_put(store, store->keys, trace, order, (MDB_val){ count * sizeof(*keys), (void *)keys },
              (struct buffer){ 0 });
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
