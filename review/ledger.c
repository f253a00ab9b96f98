#include "review/ledger.h"

#include <stdlib.h>

struct counting {
    const struct history *history;
    struct ledger *ledger;
    struct map by_order, seen;
};

static bool is_new(struct counting *counting, struct digest key, struct digest value)
{
    struct digest both = digest_pair(key, value);
    bool unseen = map_get(&counting->seen, both) == NOWHERE;
    map_put(&counting->seen, both, 0);
    return unseen;
}

/* The store gives the uses of one key together. */
static void count_use(void *context, struct digest key, uint64_t order)
{
    struct counting *counting = context;
    struct ledger *ledger = counting->ledger;
    size_t index = map_get(&counting->by_order, digest_pair(digest_number(order), key));
    if (index == NOWHERE)
        index = map_get(&counting->by_order, digest_number(order));
    if (index == NOWHERE)
        return;
    const struct attempt *attempt = &counting->history->attempts[index];
    if (is_new(counting, key, key) || !ledger->count)
        ARRAY_PUSH(ledger->entries, ledger->count)->first = index;
    struct ledger_entry *entry = &ledger->entries[ledger->count - 1];
    entry->attempts++;
    entry->payloads += is_new(counting, key, attempt->payload);
    /* With no id, deliveries are one effect if the tool honours keys, and one each if not. */
    if (attempt->fate == FATE_ACCEPTED)
        entry->effects += is_new(counting, key, attempt->effect) ||
                          (!digest_present(attempt->effect) && attempt->tool->keys == FACT_ABSENT);
}

static int by_first_use(const void *a, const void *b)
{
    const struct ledger_entry *left = a, *right = b;
    return (left->first > right->first) - (left->first < right->first);
}

/* Gives the entries from `at` on that began in one call their keys, and says where the next is. */
static size_t name_keys(struct ledger *ledger, size_t at, const struct review *review,
                        const struct trace *trace)
{
    size_t attempt = ledger->entries[at].first;
    const struct write_call *sent = history_call(&trace->history, attempt);
    struct message *request = review_request_new(review, trace, attempt);
    struct call *call =
        request ? call_new_as(tool_of(trace->history.attempts[attempt].tool), request) : NULL;
    const struct write_items *items = call ? call_items(call) : NULL;
    for (; at < ledger->count && ledger->entries[at].first < sent->first + sent->count; at++) {
        size_t item = ledger->entries[at].first - sent->first;
        const char *key = items && item < items->count ? call_key(items->at[item].call) : NULL;
        ledger->entries[at].key = xstrdup(key ? key : "");
    }
    call_free(call);
    message_free(request);
    return at;
}

static bool add_trace(struct ledger *ledger, const struct review *review, const struct trace *trace,
                      size_t episode, struct error *err)
{
    struct counting counting = { .history = &trace->history, .ledger = ledger };
    size_t start = ledger->count;
    for (size_t i = 0; i < trace->history.attempt_count; i++) {
        struct digest order = digest_number(history_call(&trace->history, i)->record);
        /* The items of a batch share a record, and are told apart by their keys. */
        map_put(&counting.by_order,
                trace->details[i].item ? digest_pair(order, trace->history.attempts[i].key) : order,
                i);
    }
    bool ok = store_scan_keys(review->store, trace->id, count_use, &counting, err);
    if (ledger->count > start)
        qsort(ledger->entries + start, ledger->count - start, sizeof(*ledger->entries),
              by_first_use);
    for (size_t i = start; i < ledger->count; i++) {
        struct ledger_entry *entry = &ledger->entries[i];
        entry->episode = episode;
        entry->tool = xstrdup(trace->history.attempts[entry->first].tool->name);
    }
    for (size_t i = start; i < ledger->count;)
        i = name_keys(ledger, i, review, trace);
    map_release(&counting.by_order);
    map_release(&counting.seen);
    return ok;
}

bool ledger_load(struct archive *archive, struct ledger *ledger, struct error *err)
{
    struct review *review = archive->review;
    bool ok = add_trace(ledger, review, &review->clean.trace, 0, err);
    for (size_t i = 0; ok && i < archive->journal.episode_count; i++) {
        const struct planned *episode = &archive->journal.episodes[i];
        struct judged_trace judged = { 0 };
        if (episode->trace && !episode->replayed)
            ok = review_judge(review, episode, &judged, err) &&
                 add_trace(ledger, review, &judged.trace, i + 1, err);
        judged_trace_release(&judged);
    }
    return ok;
}

void ledger_release(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++) {
        free(ledger->entries[i].tool);
        free(ledger->entries[i].key);
    }
    free(ledger->entries);
}
