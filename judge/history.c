#include "judge/history.h"

#include <stdlib.h>

static int compare_hashes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

void field_hashes_sort(struct field_hashes *field_hashes)
{
    if (field_hashes->count)
        qsort(field_hashes->items, field_hashes->count, sizeof(*field_hashes->items),
              compare_hashes);
}

bool field_hashes_have(const struct field_hashes *field_hashes, uint64_t field)
{
    return field_hashes->count &&
           bsearch(&field, field_hashes->items, field_hashes->count, sizeof(field), compare_hashes);
}

size_t history_add_call(struct history *history, uint64_t record, size_t parent,
                        const struct attempt *attempts, size_t count)
{
    size_t index = history->call_count;
    *ARRAY_PUSH(history->calls, history->call_count) =
        (struct write_call){ record, parent, history->attempt_count, count };
    for (size_t i = 0; i < count; i++) {
        struct attempt *added = ARRAY_PUSH(history->attempts, history->attempt_count);
        *added = attempts[i];
        added->call_index = index;
    }
    for (size_t i = 0; parent != NOWHERE && i < history->calls[parent].count; i++)
        history->attempts[history->calls[parent].first + i].wraps = true;
    return index;
}

const struct write_call *history_call(const struct history *history, size_t attempt)
{
    return &history->calls[history->attempts[attempt].call_index];
}

size_t history_parent(const struct history *history, size_t attempt)
{
    size_t parent = history_call(history, attempt)->parent;
    return parent == NOWHERE ? NOWHERE : history->calls[parent].first;
}

enum answer answer_as_seen(enum answer said, enum view view)
{
    if (view == VIEW_HUNG_UP)
        return ANSWER_UNCLEAR;
    return view == VIEW_CUT && said == ANSWER_SUCCESS ? ANSWER_CUT : said;
}

struct digest effect_digest(const struct promises *tool, struct digest id)
{
    return digest_present(id) ? (struct digest){ id.high ^ tool->id.low, id.low ^ tool->id.high }
                              : id;
}

enum fate answer_fate(enum answer answer)
{
    if (answer == ANSWER_UNCLEAR)
        return FATE_UNKNOWN;
    return answer == ANSWER_SUCCESS ? FATE_ACCEPTED : FATE_REJECTED;
}

bool attempt_is_unclear(const struct attempt *attempt)
{
    return attempt->answer == ANSWER_UNCLEAR || attempt->answer == ANSWER_CUT ||
           attempt->answer == ANSWER_CONFLICT;
}

bool attempt_invites_retry(const struct attempt *attempt)
{
    return attempt_is_unclear(attempt) || (attempt->faulted && attempt->answer != ANSWER_SUCCESS);
}

bool attempts_ask_the_same(const struct attempt *a, const struct attempt *b)
{
    return digest_same(a->payload, b->payload) && digest_equal(a->batch.payload, b->batch.payload);
}

/* Whether every word is kept and some are added. A time or a count may change meanwhile. */
static bool has_only_grown(const struct field_hashes *words, const struct field_hashes *later)
{
    size_t at = 0;
    for (size_t i = 0; i < words->count; i++) {
        if (words->items[i] & WORD_HAS_DIGIT)
            continue;
        while (at < later->count && later->items[at] < words->items[i])
            at++;
        if (at == later->count || later->items[at++] != words->items[i])
            return false;
    }
    return later->count > words->count;
}

/* Whether a line that stood once now stands twice. */
static bool doubles_a_line(const struct field_hashes *lines, const struct field_hashes *later)
{
    size_t at = 0;
    for (size_t i = 1; i < later->count; i++) {
        uint64_t line = later->items[i];
        while (at < lines->count && lines->items[at] < line)
            at++;
        if (line == later->items[i - 1] && at < lines->count && lines->items[at] == line &&
            (at + 1 == lines->count || lines->items[at + 1] != line))
            return true;
    }
    return false;
}

/* Whether `later` may hold the attempt's change a second time, as when a line is added twice: the
 * agent has read the first result, or has added to its own copy without knowing of a success. A
 * tool with a key of its own does not overwrite, so there an addition comes to nothing. */
static bool may_build_on(const struct attempt *attempt, const struct attempt *later)
{
    if (attempt->read_back && attempt->read_back < later->sent.order)
        return true;
    return attempt->answer != ANSWER_SUCCESS && later->tool->keys != FACT_DECLARED &&
           (has_only_grown(&attempt->wording.words, &later->wording.words) ||
            doubles_a_line(&attempt->wording.lines, &later->wording.lines));
}

bool attempt_repeats_idempotently(const struct attempt *attempt, const struct attempt *later)
{
    if (!later->tool->idempotent)
        return false;
    return digest_same(attempt->payload, later->payload) ||
           (later->tool->one_per_identity && digest_same(attempt->identity, later->identity) &&
            !may_build_on(attempt, later));
}

bool attempt_within(const struct attempt *attempt, const struct attempt *later, int64_t window)
{
    int64_t since = attempt->answered.time == FOREVER ? attempt->sent.time : attempt->answered.time;
    return later->sent.time - since <= window;
}

static void attempt_release(struct attempt *attempt)
{
    free(attempt->field_hashes.items);
    free(attempt->values.items);
    free(attempt->phrases.items);
    free(attempt->undoes.items);
    free(attempt->wording.words.items);
    free(attempt->wording.lines.items);
    reading_free(attempt->reading);
}

void history_remove(struct history *history, const bool *marked)
{
    struct history kept = { 0 };
    size_t *moved_to = xcalloc(history->attempt_count, sizeof(*moved_to));
    for (size_t c = 0; c < history->call_count; c++) {
        const struct write_call *call = &history->calls[c];
        for (size_t i = call->first; i < call->first + call->count; i++) {
            moved_to[i] = kept.attempt_count + i - call->first;
            if (marked[call->first])
                attempt_release(&history->attempts[i]);
        }
        size_t parent = history_parent(history, call->first);
        if (!marked[call->first])
            history_add_call(&kept, call->record,
                             parent == NOWHERE ? NOWHERE
                                               : kept.attempts[moved_to[parent]].call_index,
                             &history->attempts[call->first], call->count);
    }
    size_t sightings = 0;
    for (size_t i = 0; i < history->sighting_count; i++)
        if (!marked[history->sightings[i].attempt]) {
            history->sightings[sightings] = history->sightings[i];
            history->sightings[sightings++].attempt = moved_to[history->sightings[i].attempt];
        }
    free(moved_to);
    free(history->calls);
    free(history->attempts);
    history->sighting_count = sightings;
    history->calls = kept.calls;
    history->call_count = kept.call_count;
    history->attempts = kept.attempts;
    history->attempt_count = kept.attempt_count;
}

void history_release(struct history *history)
{
    for (size_t i = 0; i < history->attempt_count; i++)
        attempt_release(&history->attempts[i]);
    free(history->calls);
    free(history->attempts);
    free(history->sightings);
    free(history->aftermath.stragglers);
    *history = (struct history){ 0 };
}
