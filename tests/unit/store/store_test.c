#include "store/journal.h"

#include "support/file.h"
#include "support/json.h"
#include "tests/unit/sample.h"

#include <lmdb.h>
#include <unistd.h>

/* A folder with a finished store: traces 1 and 2 interleaved, as parallel episodes leave them. */
struct saved {
    char *folder, *file;
    struct buffer bytes;
};

static void add_request(struct store *store, uint32_t trace, const char *sample, const char *key)
{
    struct message *request = sample_message_new(sample);
    uint64_t order = store_append(
        store, &(struct record){ .trace = trace, .kind = RECORD_REQUEST, .message = request });
    store_add_key(store, trace, order, digest_text(key));
    message_free(request);
}

static int save(void **state)
{
    struct saved *saved = *state = xcalloc(1, sizeof(*saved));
    const char *temporary = getenv("TMPDIR");
    struct error err;
    saved->folder = allocated(mkdtemp(xformat("%s/store-XXXXXX", temporary ? temporary : "/tmp")));
    saved->file = xformat("%s/" STORE_FILE, saved->folder);
    struct store *store = allocated(store_create(saved->folder, &err));
    add_request(store, 1, "POST /a||the first body", "k");
    add_request(store, 2, "POST /b", "k");
    add_request(store, 1, "POST /c", "other");
    add_request(store, 1, "POST /d", "k");
    assert_true(store_sync(store, &err));
    add_request(store, 1, "POST /never-committed", "k");
    store_close(store);
    return !file_read(saved->file, 1 << 20, &saved->bytes, &err);
}

static int discard(void **state)
{
    struct saved *saved = *state;
    folder_remove(saved->folder);
    buffer_release(&saved->bytes);
    free(saved->folder);
    free(saved->file);
    free(saved);
    return 0;
}

static void replace_file(const struct saved *saved, const char *data, size_t len)
{
    FILE *file = allocated(fopen(saved->file, "wb"));
    assert_int_equal(fwrite(data, 1, len, file), len);
    assert_int_equal(fclose(file), 0);
}

static void list_record(void *context, struct record *record)
{
    buffer_printf(context, "%u:%d%s ", record->trace, (int)record->order, record->message->target);
}

static void list_key(void *context, struct digest key, uint64_t order)
{
    buffer_printf(context, "%s%d", digest_equal(key, digest_text("k")) ? "k" : "o", (int)order);
}

static void assert_trace(const char *path, uint32_t trace, const char *expected)
{
    struct error err;
    struct buffer listed = { 0 };
    struct store *store = store_open(path, &err);
    if (!store || !store_scan(store, trace, list_record, &listed, &err))
        fail_msg("%s", err.message);
    assert_string_equal(buffer_text(&listed), expected);
    buffer_release(&listed);
    store_close(store);
}

static void assert_refused(const struct saved *saved, const char *cause)
{
    struct error err;
    assert_null(store_open(saved->folder, &err));
    if (!strstr(err.message, cause) || !strstr(err.message, saved->file))
        fail_msg("%s", err.message);
}

static void committed_records_come_back_by_trace(void **state)
{
    const struct saved *saved = *state;
    assert_trace(saved->folder, 1, "1:1/a 1:3/c 1:4/d ");
    assert_trace(saved->file, 2, "2:2/b ");
    assert_trace(saved->folder, JOURNAL, "");
    assert_trace(saved->folder, 3, "");
}

static void the_ledger_keeps_a_key_together(void **state)
{
    const struct saved *saved = *state;
    struct error err;
    struct buffer listed = { 0 };
    struct store *store = allocated(store_open(saved->folder, &err));
    assert_true(store_scan_keys(store, 1, list_key, &listed, &err));
    assert_true(text_equal(listed.data, "k1k4o3") || text_equal(listed.data, "o3k1k4"));
    struct message *request = allocated(store_message(store, 1, 1));
    assert_string_equal(request->body.data, "the first body");
    assert_null(store_message(store, 2, 1));
    message_free(request);
    buffer_release(&listed);
    store_close(store);
}

static void nothing_is_overwritten_or_left_behind(void **state)
{
    const struct saved *saved = *state;
    struct error err;
    struct buffer after = { 0 };
    assert_null(store_create(saved->folder, &err));
    assert_non_null(strstr(err.message, saved->file));
    assert_trace(saved->folder, 2, "2:2/b ");
    assert_true(file_read(saved->file, 1 << 20, &after, &err));
    assert_int_equal(after.len, saved->bytes.len);
    assert_memory_equal(after.data, saved->bytes.data, after.len);
    assert_int_equal(unlink(saved->file), 0);
    assert_int_equal(rmdir(saved->folder), 0);
    buffer_release(&after);
}

enum { CHECKSUM_SIZE = 4 };

static void a_damaged_record_is_an_error(void **state)
{
    struct saved *saved = *state;
    struct error err;
    struct buffer listed = { 0 };
    char *body =
        allocated((char *)text_find(saved->bytes.data, saved->bytes.len, "first body", 10));
    *body = 'F';
    replace_file(saved, saved->bytes.data, saved->bytes.len);
    assert_refused(saved, "is damaged");
    /* A killed run has no seal, and then the record's own checksum tells. */
    replace_file(saved, saved->bytes.data, saved->bytes.len - CHECKSUM_SIZE);
    struct store *store = allocated(store_open(saved->folder, &err));
    assert_false(store_scan(store, 1, list_record, &listed, &err));
    assert_non_null(strstr(err.message, "is damaged"));
    assert_int_equal(listed.len, 0);
    assert_null(store_message(store, 1, 1));
    store_close(store);
}

static void a_file_cut_anywhere_is_refused(void **state)
{
    const struct saved *saved = *state;
    for (size_t len = 0; len < saved->bytes.len - CHECKSUM_SIZE; len += 1024) {
        replace_file(saved, saved->bytes.data, len);
        assert_refused(saved, "");
    }
    replace_file(saved, saved->bytes.data, saved->bytes.len - CHECKSUM_SIZE - 1);
    assert_refused(saved, "cut short");
}

static void another_file_or_none_is_refused(void **state)
{
    struct saved *saved = *state;
    memset(saved->bytes.data, 'x', saved->bytes.len);
    replace_file(saved, saved->bytes.data, saved->bytes.len - CHECKSUM_SIZE);
    assert_refused(saved, "not a retrytrap trace");
    assert_int_equal(unlink(saved->file), 0);
    assert_refused(saved, "name a result folder");
}

static void a_newer_format_is_refused(void **state)
{
    const struct saved *saved = *state;
    unsigned char newer[] = { 0, 0, 0, STORE_FORMAT + 1 };
    MDB_env *env = NULL;
    MDB_txn *txn = NULL;
    MDB_dbi meta = 0;
    replace_file(saved, saved->bytes.data, saved->bytes.len - CHECKSUM_SIZE);
    assert_false(mdb_env_create(&env) || mdb_env_set_maxdbs(env, 3) ||
                 mdb_env_set_mapsize(env, 1 << 20) ||
                 mdb_env_open(env, saved->file, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0600) ||
                 mdb_txn_begin(env, NULL, 0, &txn) || mdb_dbi_open(txn, "meta", 0, &meta) ||
                 mdb_put(txn, meta, &(MDB_val){ 6, "format" }, &(MDB_val){ 4, newer }, 0) ||
                 mdb_txn_commit(txn));
    mdb_env_close(env);
    assert_refused(saved, "or a later one");
}

static void the_journal_comes_back(void **state)
{
    const struct saved *saved = *state;
    struct error err;
    assert_int_equal(unlink(saved->file), 0);
    struct store *store = allocated(store_create(saved->folder, &err));
    const struct planned second = {
        .fault = { .target = 4,
                   .world = WORLD_STALE,
                   .symptom = SYMPTOM_502,
                   .failures = 10,
                   .lag = 3 },
        .follow_up = true,
        .trace = 9,
        .replayed = true,
    };
    journal_describe(store, json_pack("{s:i,s:i}", "a", 1, "b", 1));
    journal_plan(store, &(struct planned){ .fault.failures = 1 });
    journal_plan(store, &second);
    journal_describe(store, json_pack("{s:i}", "b", 2));
    journal_ran(store, 1, &second);
    journal_end(store, false, "why");

    struct journal journal;
    assert_true(journal_load(store, &journal, &err));
    assert_true(jget_int(journal.run, "a") == 1 && jget_int(journal.run, "b") == 2);
    assert_int_equal(journal.episode_count, 2);
    assert_int_equal(journal.episodes[0].trace, 0);
    const struct planned *got = &journal.episodes[1];
    assert_true(got->fault.target == 4 && got->fault.world == WORLD_STALE &&
                got->fault.symptom == SYMPTOM_502);
    assert_true(got->fault.failures == 10 && got->fault.lag == 3);
    assert_true(got->follow_up && got->trace == 9 && got->replayed);
    assert_true(!jget_bool(journal.end, "complete") && jget_is(journal.end, "problem", "why"));
    journal_release(&journal);

    journal_ran(store, 2, &second);
    assert_false(journal_load(store, &journal, &err));
    assert_non_null(strstr(err.message, "plan is damaged"));
    store_close(store);
}

static void count_in_order(void *context, struct record *record)
{
    size_t *count = context;
    const struct buffer *body = &record->message->body;
    assert_int_equal(body->data[body->len - 1], 'a' + (*count)++);
}

/* The file is mapped anew several times on the way. */
static void a_long_trace_comes_back_whole(void **state)
{
    enum { RECORDS = 12, SIZE = 1 << 20 };
    const struct saved *saved = *state;
    struct error err;
    unlink(saved->file);
    struct store *store = allocated(store_create(saved->folder, &err));
    struct message *reply = reply_new(200);
    char *bytes = xcalloc(SIZE, 1);
    for (int i = 0; i < RECORDS; i++) {
        bytes[SIZE - 1] = (char)('a' + i);
        message_set_body(reply, bytes, SIZE);
        store_append(store, &(struct record){ .trace = 1, .kind = RECORD_REPLY, .message = reply });
    }
    free(bytes);
    message_free(reply);
    size_t by_writer = 0, by_reader = 0;
    assert_true(store_scan(store, 1, count_in_order, &by_writer, &err) && store_sync(store, &err));
    store_close(store);
    store = allocated(store_open(saved->folder, &err));
    assert_true(store_scan(store, 1, count_in_order, &by_reader, &err));
    store_close(store);
    assert_int_equal(by_writer, RECORDS);
    assert_int_equal(by_reader, RECORDS);
}

#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, save, discard)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_STORE(committed_records_come_back_by_trace),
        WITH_STORE(a_long_trace_comes_back_whole),
        WITH_STORE(the_ledger_keeps_a_key_together),
        WITH_STORE(nothing_is_overwritten_or_left_behind),
        WITH_STORE(a_damaged_record_is_an_error),
        WITH_STORE(a_file_cut_anywhere_is_refused),
        WITH_STORE(another_file_or_none_is_refused),
        WITH_STORE(a_newer_format_is_refused),
        WITH_STORE(the_journal_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
