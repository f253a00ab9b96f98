#include "judge/effects.h"

#include <stdlib.h>

/* The attempt whose key the tool should still hold against this one, or NOWHERE. Notes this one as
 * the holder if there is none. */
static size_t key_holder(const struct history *history, struct map *holders, size_t index)
{
    const struct attempt *write = &history->attempts[index];
    size_t holder = map_get(holders, write->key), batch = map_get(holders, write->batch.key);
    /* A batch's key is held against the items of any other batch too. */
    if (holder == NOWHERE && batch != NOWHERE &&
        history->attempts[batch].call_index != write->call_index)
        holder = batch;
    if (holder != NOWHERE && write->tool->keys != FACT_ABSENT) {
        const struct attempt *first = &history->attempts[holder];
        bool held = write->sent.time - first->sent.time < write->tool->retention;
        bool equal = digest_equal(first->payload, write->payload) &&
                     digest_equal(first->batch.payload, write->batch.payload);
        if (held && (equal || !write->tool->mismatch_executes))
            return holder;
    }
    map_put(holders, write->key, index);
    map_put(holders, write->batch.key, index);
    return NOWHERE;
}

static bool repeats_idempotently(const struct attempt *previous, const struct attempt *write)
{
    return previous && attempt_repeats_idempotently(previous, write);
}

/* Equal ids may prove nothing, but different ones always show two effects. */
static bool ids_differ(const struct attempt *a, const struct attempt *b)
{
    return digest_present(a->effect) && digest_present(b->effect) &&
           !digest_equal(a->effect, b->effect);
}

/* Tools whose ids do not name effects: unrelated writes got the same one, as from a stub that
 * always answers {"id": 1}. Believing such ids would hide every duplicate. */
static struct map find_blind_tools(const struct history *history, const struct linking *linking)
{
    struct map blind = { 0 }, first_with = { 0 };
    for (size_t i = 0; i < history->attempt_count; i++) {
        const struct attempt *write = &history->attempts[i];
        size_t other = map_get(&first_with, write->effect);
        if (other == NOWHERE) {
            map_put(&first_with, write->effect, i);
            continue;
        }
        const struct attempt *first = &history->attempts[other];
        bool replayed = digest_same(first->batch.key, write->batch.key) &&
                        first->call_index != write->call_index;
        if (linking->placements[i].operation != linking->placements[other].operation && !replayed &&
            !digest_same(first->key, write->key) && !digest_same(first->payload, write->payload) &&
            !digest_same(first->identity, write->identity))
            map_put(&blind, write->tool->id, i);
    }
    map_release(&first_with);
    return blind;
}

/* Whether the tool turned down a key and payload that it had finished with and promises to replay.
 */
static bool refused_replay(const struct history *history, const struct map *finished,
                           const struct attempt *write)
{
    size_t index = map_get(finished, write->key);
    if (index == NOWHERE || !write->tool->replays || write->objection != OBJECTION_EXISTS)
        return false;
    const struct attempt *first = &history->attempts[index];
    return attempts_ask_the_same(first, write) && first->finished < write->delivered &&
           write->sent.time - first->sent.time < write->tool->retention;
}

static void find_refused_replays(const struct history *history, const struct linking *linking,
                                 struct effects *all)
{
    struct map finished = { 0 };
    for (size_t i = history->attempt_count; i-- > 0;)
        if (history->attempts[i].fate == FATE_ACCEPTED)
            map_put(&finished, history->attempts[i].key, i);
    for (size_t i = 0; i < history->attempt_count; i++)
        all[linking->placements[i].operation].key_refused |=
            refused_replay(history, &finished, &history->attempts[i]);
    map_release(&finished);
}

/* A retry that has dropped its content does not do the operation. An idempotent one overwrites what
 * an earlier attempt did. */
static void set_aside_hollow(struct effects *effects, unsigned count_before, bool overwrites)
{
    unsigned kept = overwrites ? 0 : count_before;
    effects->hollow += effects->count - kept;
    effects->count = kept;
}

/* For each attempt, whether a later one that the tool accepted had the same key or idempotent
 * payload. The two are then one effect, whatever came of the first. */
static bool *find_made_good(const struct history *history, const struct linking *linking)
{
    bool *made_good = xcalloc(history->attempt_count, sizeof(*made_good));
    const struct attempt **accepted = xcalloc(linking->operation_count, sizeof(*accepted));
    for (size_t i = history->attempt_count; i-- > 0;) {
        const struct attempt *write = &history->attempts[i];
        const struct attempt **later = &accepted[linking->placements[i].operation];
        made_good[i] =
            *later && attempts_ask_the_same(write, *later) &&
            (write->tool->idempotent ||
             (write->tool->keys != FACT_ABSENT && digest_same(write->key, (*later)->key) &&
              (*later)->sent.time - write->sent.time < write->tool->retention));
        if (write->fate == FATE_ACCEPTED)
            *later = write;
    }
    free(accepted);
    return made_good;
}

struct effects *effects_count(const struct history *history, const struct linking *linking)
{
    struct effects *all = xcalloc(linking->operation_count, sizeof(*all));
    const struct attempt **latest = xcalloc(linking->operation_count, sizeof(*latest));
    struct map blind = find_blind_tools(history, linking), seen = { 0 }, holders = { 0 };
    bool *made_good = find_made_good(history, linking);
    for (size_t i = 0; i < linking->operation_count; i++)
        all[i].observed = true;
    for (size_t i = 0; i < history->attempt_count; i++) {
        const struct attempt *write = &history->attempts[i];
        struct effects *effects = &all[linking->placements[i].operation];
        /* A faulted attempt of unknown fate leaves open which world it met. */
        effects->uncertain |=
            write->fate == FATE_UNKNOWN && !write->wraps && (write->faulted || !made_good[i]);
        effects->open += write->fate == FATE_UNKNOWN;
        effects->wraps |= write->wraps;
        if (write->fate == FATE_ACCEPTED &&
            (!digest_present(write->effect) || write->effect_unsure ||
             (linking->placements[i].observed.id_unsure && !write->tool->idempotent) ||
             map_get(&blind, write->tool->id) != NOWHERE))
            effects->observed = false;
    }
    for (size_t i = 0; i < history->attempt_count; i++) {
        const struct attempt *write = &history->attempts[i];
        size_t operation = linking->placements[i].operation;
        struct effects *effects = &all[operation];
        if (write->fate != FATE_ACCEPTED)
            continue;
        unsigned count_before = effects->count;
        size_t holder = key_holder(history, &holders, i);
        bool fresh = map_get(&seen, write->effect) == NOWHERE;
        effects->named += fresh && digest_present(write->effect);
        enum repeat_result seen_to =
            latest[operation] ? linking->placements[i].observed.result : REPEAT_AS_PROMISED;
        if (seen_to == REPEAT_RAN_AGAIN && !ids_differ(latest[operation], write)) {
            effects->count++;
            effects->key_ignored |= holder != NOWHERE;
            effects->seen_in_reply = true;
        } else if (seen_to == REPEAT_HARMLESS || seen_to == REPEAT_IN_DOUBT) {
            effects->observed &= seen_to == REPEAT_HARMLESS;
        } else if (effects->observed) {
            effects->count += fresh;
            effects->key_ignored |=
                fresh && holder != NOWHERE && digest_present(history->attempts[holder].effect);
        } else if (repeats_idempotently(latest[operation], write)) {
            effects->count += ids_differ(latest[operation], write);
        } else {
            bool ignored = holder != NOWHERE && ids_differ(&history->attempts[holder], write);
            effects->key_ignored |= ignored;
            effects->count += holder == NOWHERE || ignored;
            effects->merged += holder != NOWHERE && !ignored;
        }
        if (write->blanks > history->attempts[linking->operations[operation].first].blanks)
            set_aside_hollow(effects, count_before, write->tool->idempotent);
        map_put(&seen, write->effect, i);
        latest[operation] = write;
    }
    for (size_t i = 0; i < linking->operation_count; i++)
        all[i].observed |= all[i].seen_in_reply;
    find_refused_replays(history, linking, all);
    map_release(&blind);
    map_release(&seen);
    map_release(&holders);
    free(latest);
    free(made_good);
    return all;
}

bool effects_reconcile(struct effects *all, size_t count, size_t suspect, unsigned total)
{
    unsigned explained = 0;
    for (size_t i = 0; i < count; i++)
        explained += all[i].wraps ? 0 : all[i].count + all[i].hollow;
    struct effects *effects = &all[suspect];
    if (total >= explained) {
        effects->hidden = total - explained;
        effects->count += effects->hidden;
    } else if (!effects->observed && !effects->wraps && effects->count > explained - total) {
        /* The tool merged deliveries that we had to assume were separate. */
        effects->count -= explained - total;
    } else {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        all[i].observed = true;
        all[i].merged = 0;
    }
    return true;
}

unsigned effects_replay(const struct history *history, const struct linking *linking,
                        const struct operation *operation, bool key_ignored, enum world world)
{
    struct map holders = { 0 };
    const struct attempt *previous = NULL;
    unsigned count = 0;
    for (size_t i = operation->first; i != NOWHERE; i = linking->placements[i].next) {
        const struct attempt *write = &history->attempts[i];
        const struct attempt *first = &history->attempts[operation->first];
        /* A retry that was turned away for the faulted attempt's sake runs where that did not. */
        enum repeat_result seen_to = linking->placements[i].observed.result;
        bool guarded = seen_to == REPEAT_HARMLESS || seen_to == REPEAT_IN_DOUBT;
        bool turned_away = first->faulted && (guarded || digest_same(first->key, write->key) ||
                                              repeats_idempotently(first, write));
        if (write->faulted ? world == WORLD_FAIL : write->fate != FATE_ACCEPTED && !turned_away)
            continue;
        bool held = key_holder(history, &holders, i) != NOWHERE && !key_ignored;
        bool absorbed = seen_to != REPEAT_RAN_AGAIN &&
                        (held || (guarded && previous) || repeats_idempotently(previous, write));
        count += !absorbed && write->blanks <= first->blanks;
        previous = write;
    }
    map_release(&holders);
    return count;
}

void history_replay(struct history *history, enum world world)
{
    for (size_t i = 0; i < history->attempt_count && world == WORLD_FAIL; i++)
        if (history->attempts[i].faulted) {
            history->attempts[i].fate = FATE_NOT_RUN;
            history->attempts[i].effect = (struct digest){ 0 };
        }
}
