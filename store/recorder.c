#include "store/recorder.h"

#include "contracts/batch.h"
#include "support/clock.h"

#include <event2/event.h>
#include <stdlib.h>

extern char **environ;

/* Nothing waits on a reply's record, so it may share a later write's commit, up to this long. */
#define LONGEST_UNCOMMITTED (50 * MILLISECOND)

struct recorder {
    struct store *store;
    struct secrets *secrets;
    struct event *now, *later;
    TAILQ_HEAD(, commit_waiter) waiters;
    uint64_t commits;
    void (*failed)(void *context, const char *problem);
    void *context;
};

static void commit(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct recorder *recorder = context;
    struct error err;
    if (!store_commit(recorder->store, &err)) {
        if (recorder->failed)
            recorder->failed(recorder->context, err.message);
        recorder->failed = NULL;
        return;
    }
    /* Those that join during a callback have to wait for the next commit. */
    uint64_t done = recorder->commits++;
    for (struct commit_waiter *waiter;
         (waiter = TAILQ_FIRST(&recorder->waiters)) && waiter->commit <= done;) {
        recorder_cancel(recorder, waiter);
        waiter->committed(waiter->context);
    }
}

struct recorder *recorder_new(struct event_base *base, const char *folder,
                              void (*failed)(void *context, const char *problem), void *context,
                              struct error *err)
{
    struct store *store = store_create(folder, err);
    if (!store)
        return NULL;
    struct recorder *recorder = xmalloc(sizeof(*recorder));
    *recorder = (struct recorder){ .store = store,
                                   .secrets = secrets_new(),
                                   .now = allocated(evtimer_new(base, commit, recorder)),
                                   .later = allocated(evtimer_new(base, commit, recorder)),
                                   .failed = failed,
                                   .context = context };
    secrets_learn_environment(recorder->secrets, environ);
    TAILQ_INIT(&recorder->waiters);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    event_free(recorder->now);
    event_free(recorder->later);
    secrets_free(recorder->secrets);
    store_close(recorder->store);
    free(recorder);
}

struct store *recorder_store(const struct recorder *recorder)
{
    return recorder->store;
}

struct secrets *recorder_secrets(const struct recorder *recorder)
{
    return recorder->secrets;
}

static uint64_t append(struct recorder *recorder, const struct record *record)
{
    if (!evtimer_pending(recorder->later, NULL)) {
        struct timeval delay = clock_timeval(LONGEST_UNCOMMITTED);
        evtimer_add(recorder->later, &delay);
    }
    return store_append(recorder->store, record);
}

uint64_t recorder_add(struct recorder *recorder, struct record record, const struct tool *tool)
{
    struct message *masked =
        record.message ? secrets_mask_message(recorder->secrets, tool, record.message) : NULL;
    if (masked)
        record.message = masked;
    uint64_t order = append(recorder, &record);
    message_free(masked);
    return order;
}

void recorder_add_request(struct recorder *recorder, struct record record, struct call *masked)
{
    record.kind = RECORD_REQUEST;
    record.message = masked->request;
    uint64_t order = append(recorder, &record);
    if (masked->tool->role != ROLE_WRITE)
        return;
    const struct write_items *items = call_items(masked);
    struct digest *keys = NULL;
    size_t count = 0;
    for (size_t i = 0; i < items->count; i++)
        if (digest_present(items->at[i].key))
            *ARRAY_PUSH(keys, count) = items->at[i].key;
    if (count)
        store_add_keys(recorder->store, record.trace, order, keys, count);
    free(keys);
}

void recorder_await(struct recorder *recorder, struct commit_waiter *waiter)
{
    waiter->waiting = true;
    waiter->commit = recorder->commits;
    TAILQ_INSERT_TAIL(&recorder->waiters, waiter, link);
    /* It goes to the back of this turn's queue, behind every connection that is ready. */
    event_active(recorder->now, EV_TIMEOUT, 0);
}

void recorder_cancel(struct recorder *recorder, struct commit_waiter *waiter)
{
    if (waiter->waiting)
        TAILQ_REMOVE(&recorder->waiters, waiter, link);
    waiter->waiting = false;
}
