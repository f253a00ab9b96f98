/* One LMDB file per run: its records, the ledger of idempotency keys, and a format version.
 *
 * Writes gather in one transaction until store_commit. A write that fails spoils the store: all
 * later ones are dropped and every commit reports it, so callers check only there. */
#pragma once

#include "store/record.h"
#include "support/error.h"

#define STORE_FORMAT 2
#define STORE_FILE "trace.mdb"

struct store;

/* In a folder that exists and holds no store. NULL and err on failure. */
struct store *store_create(const char *folder, struct error *err);
/* To read. `path` is the folder or the file itself. NULL and err on failure. */
struct store *store_open(const char *path, struct error *err);
/* Whether another process is writing the store in this folder. */
bool store_is_in_use(const char *folder);
/* Drops what was not committed. */
void store_close(struct store *store);

/* A number that is greater each time, shared with the `order` of records. */
uint64_t store_tick(struct store *store);
/* Gives the record's order. Nothing here masks credentials: that is the caller's duty. */
uint64_t store_append(struct store *store, const struct record *record);
/* Appends a RECORD_NOTE or RECORD_END. Takes the reference. */
void store_note(struct store *store, uint32_t trace, enum record_kind kind, json_t *note);
/* Enters the request record just appended in the ledger, with its key's digest. */
void store_add_key(struct store *store, uint32_t trace, uint64_t order, struct digest key);
/* The same, with the keys of all its items. */
void store_add_keys(struct store *store, uint32_t trace, uint64_t order, const struct digest *keys,
                    size_t count);
/* Copies a trace of another store, with its keys, under a number that no trace here has reached. */
bool store_copy_trace(struct store *store, uint32_t trace, struct store *source,
                      uint32_t source_trace, struct error *err);
/* After this the records survive the process, even a SIGKILL. */
bool store_commit(struct store *store, struct error *err);
/* Commits, and flushes to the disk. */
bool store_sync(struct store *store, struct error *err);

/* The visitor may take the record's message. It may not write to this store, nor scan it. */
typedef void record_visitor(void *context, struct record *record);
/* Visits a trace's records in order. It may commit what was written before. */
bool store_scan(struct store *store, uint32_t trace, record_visitor *visit, void *context,
                struct error *err);
/* The message of a RECORD_REQUEST, for the caller to free; NULL if there is none or it is damaged.
 */
struct message *store_message(struct store *store, uint32_t trace, uint64_t order);

typedef void key_visitor(void *context, struct digest key, uint64_t order);
/* Visits a trace's ledger, with the entries of one key together and in the order sent. */
bool store_scan_keys(struct store *store, uint32_t trace, key_visitor *visit, void *context,
                     struct error *err);
