#include "judge/layers.h"

#include "judge/context.h"

#include <stdlib.h>

/* A call and the writes that were made for it. */
struct family {
    struct attempt *attempts;
    size_t outer, first;
    const size_t *next; /* per attempt: the next write made for the same call */
    size_t *answered_by;
};

#define EACH_INNER(index, family) \
    for (size_t index = (family)->first; (index) != NOWHERE; (index) = (family)->next[index])

static void take_answer(const struct family *family, size_t to, size_t from, enum answer answer)
{
    family->attempts[to].answer = answer;
    if (family->answered_by)
        family->answered_by[to] = from;
}

/* The last request decides, but a refusal excuses only the request that it answered. Many tools
 * hand the model a failure as an ordinary result; others fail after their request went through. */
static void combine_answers(const struct family *family)
{
    size_t last = family->first;
    EACH_INNER(i, family)
    if (family->attempts[i].answer != ANSWER_REFUSED ||
        family->attempts[last].answer == ANSWER_REFUSED)
        last = i;
    struct attempt *outer = &family->attempts[family->outer];
    const struct attempt *inner = &family->attempts[last];
    outer->fate = inner->fate;
    outer->created |= inner->created;
    if (inner->fate != FATE_ACCEPTED || digest_present(inner->effect))
        outer->effect = effect_digest(outer->tool, effect_digest(inner->tool, inner->effect));
    if (inner->answer != ANSWER_SUCCESS) {
        take_answer(family, family->outer, last, inner->answer);
    } else if (outer->answer != ANSWER_SUCCESS) {
        outer->answer = ANSWER_UNCLEAR;
        take_answer(family, last, family->outer, ANSWER_UNCLEAR);
    }
}

/* A contract for the requests says more than a guess about the call. */
static bool is_superseded(const struct family *family)
{
    EACH_INNER(i, family)
    if (family->attempts[i].tool->writes != FACT_DECLARED ||
        !digest_present(family->attempts[i].payload))
        return false;
    return family->attempts[family->outer].tool->writes != FACT_DECLARED;
}

/* Where a call has a promise of its own, its requests can be retries only of one another. */
static void keep_requests_apart(const struct family *family)
{
    struct digest call = digest_number(family->attempts[family->outer].sent.order);
    family->attempts[family->outer].wraps = false;
    EACH_INNER(i, family)
    {
        struct attempt *inner = &family->attempts[i];
        inner->scope = call.high;
        inner->scope_kind = SCOPE_DECLARED;
        inner->identity =
            digest_present(inner->identity) ? digest_pair(call, inner->identity) : inner->identity;
        inner->key = digest_present(inner->key) ? digest_pair(call, inner->key) : inner->key;
    }
}

/* Equal arguments are taken to make an equal first request to each address. */
static void lend_arguments(const struct family *family)
{
    const struct attempt *outer = &family->attempts[family->outer];
    struct map places = { 0 };
    EACH_INNER(i, family)
    {
        struct attempt *inner = &family->attempts[i];
        struct digest place = digest_number(inner->place ^ inner->topic.values);
        if (!digest_present(inner->payload) && map_get(&places, place) == NOWHERE) {
            inner->payload = digest_pair(outer->payload, place);
            inner->topic = outer->topic;
        }
        map_put(&places, place, i);
    }
    map_release(&places);
}

/* A call whose requests are all guarded has the first one's key, for these arguments alone. */
static void borrow_key(const struct family *family)
{
    struct attempt *outer = &family->attempts[family->outer];
    struct digest key = { 0 };
    EACH_INNER(i, family)
    {
        const struct attempt *inner = &family->attempts[i];
        if (!digest_present(inner->key) && !inner->tool->idempotent)
            return;
        key = digest_present(key) ? key : inner->key;
    }
    if (digest_present(key) && !digest_present(outer->key))
        outer->key = digest_pair(outer->payload, key);
}

static void combine(const struct family *family)
{
    struct attempt *outer = &family->attempts[family->outer];
    bool has_promise = outer->tool->writes == FACT_DECLARED || outer->tool->idempotent ||
                       digest_present(outer->key);
    combine_answers(family);
    if (is_superseded(family)) {
        outer->superseded = true;
        outer->answer = ANSWER_REFUSED;
        outer->fate = FATE_NOT_RUN;
        outer->payload = outer->key = outer->effect = (struct digest){ 0 };
        outer->place = 0;
        outer->topic = (struct topic){ 0 };
        return;
    }
    if (!digest_present(outer->payload))
        return;
    borrow_key(family);
    if (has_promise)
        keep_requests_apart(family);
    else
        lend_arguments(family);
}

void layers_combine(struct history *history, size_t *answered_by)
{
    size_t count = history->attempt_count;
    size_t *first = xcalloc(count, sizeof(*first)), *next = xcalloc(count, sizeof(*next));
    for (size_t i = 0; i < count; i++) {
        first[i] = next[i] = NOWHERE;
        if (answered_by)
            answered_by[i] = i;
    }
    /* Backwards, since a call comes before all that was made for it. */
    for (size_t i = count; i-- > 0;) {
        if (first[i] != NOWHERE)
            combine(&(struct family){ history->attempts, i, first[i], next, answered_by });
        size_t parent = history_parent(history, i);
        if (parent != NOWHERE) {
            next[i] = first[parent];
            first[parent] = i;
        }
    }
    free(first);
    free(next);
}

/* Whether the operation was retried, or may have been, inside one call. */
static bool is_retried_inside(const struct judge_context *context, size_t index)
{
    const struct linking *linking = &context->verdict->linking;
    size_t possible = context->verdict->outcomes[index].possible_retry;
    for (size_t i = linking->operations[index].first; i != NOWHERE;
         i = linking->placements[i].next) {
        size_t parent = history_parent(context->history, i), next = linking->placements[i].next;
        if ((next != NOWHERE && history_parent(context->history, next) == parent) ||
            (possible != NOWHERE && history_parent(context->history, possible) == parent))
            return true;
    }
    return false;
}

/* Whether the operation adds nothing to what the other layer shows. */
static bool is_echo(const struct judge_context *context, size_t index)
{
    const struct verdict *verdict = context->verdict;
    const struct attempt *attempts = context->history->attempts;
    size_t last = verdict->linking.operations[index].last;
    size_t parent = history_parent(context->history, last);
    if (parent == NOWHERE || attempts[parent].superseded)
        return attempts[last].superseded;
    const struct outcome *own = &verdict->outcomes[index];
    const struct outcome *outer = &verdict->outcomes[verdict->linking.placements[parent].operation];
    uint64_t trouble = ~BIT(FINDING_REPEAT);
    bool told = outer->is_poll ||
                (outer->findings & trouble && !(own->findings & trouble & ~outer->findings));
    return !is_retried_inside(context, index) &&
           (told || (!(own->findings & trouble) && !own->doubts));
}

void judge_layers(const struct judge_context *context)
{
    struct verdict *verdict = context->verdict;
    verdict->doubts = 0;
    verdict->doubt = DOUBT_NONE;
    for (size_t i = 0; i < verdict->linking.operation_count; i++) {
        if (is_echo(context, i))
            verdict->outcomes[i] = (struct outcome){ .unsupported.attempt = NOWHERE,
                                                     .possible_retry = NOWHERE,
                                                     .is_echo = true };
        for (enum doubt reason = 0; verdict->outcomes[i].doubts >> reason; reason++)
            if (verdict->outcomes[i].doubts & BIT(reason))
                doubt(context, reason, i);
    }
}
