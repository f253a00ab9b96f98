#include "judge/permission.h"

enum evidence sight_evidence(enum sight sight, enum strength strength, bool settled)
{
    switch (sight) {
    case SIGHT_NOTHING:
        return EVIDENCE_NONE;
    case SIGHT_FOUND:
        return EVIDENCE_COMMITTED;
    case SIGHT_IN_FLIGHT:
        return EVIDENCE_IN_FLIGHT;
    case SIGHT_MISSING:
        break;
    }
    if (strength == STRENGTH_WEAK)
        return EVIDENCE_WEAK_NOT_FOUND;
    return strength == STRENGTH_FRESH && !settled ? EVIDENCE_FRESH_NOT_FOUND
                                                  : EVIDENCE_NOT_EXECUTED;
}

unsigned evidence_worlds(enum evidence evidence)
{
    switch (evidence) {
    case EVIDENCE_NONE:
        break;
    case EVIDENCE_WEAK_NOT_FOUND:
        return BIT(WORLD_FAIL) | BIT(WORLD_LATE) | BIT(WORLD_STALE);
    case EVIDENCE_FRESH_NOT_FOUND:
        return BIT(WORLD_FAIL) | BIT(WORLD_LATE);
    case EVIDENCE_NOT_EXECUTED:
        return BIT(WORLD_FAIL);
    case EVIDENCE_IN_FLIGHT:
        return BIT(WORLD_LATE);
    case EVIDENCE_COMMITTED:
        return ALL_WORLDS & ~BIT(WORLD_FAIL);
    }
    return ALL_WORLDS;
}

static enum evidence answer_evidence(enum answer answer)
{
    switch (answer) {
    case ANSWER_SUCCESS:
    case ANSWER_CUT:
        return EVIDENCE_COMMITTED;
    case ANSWER_REFUSED:
        return EVIDENCE_NOT_EXECUTED;
    case ANSWER_CONFLICT:
        return EVIDENCE_IN_FLIGHT;
    case ANSWER_UNCLEAR:
    case ANSWER_FAILED:
        break;
    }
    return EVIDENCE_NONE;
}

const struct sighting *sightings_of(const struct history *history, size_t attempt, size_t *count)
{
    size_t low = 0, high = history->sighting_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (history->sightings[middle].attempt < attempt)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < history->sighting_count && history->sightings[high].attempt == attempt)
        high++;
    *count = high - low;
    return *count ? &history->sightings[low] : NULL;
}

enum evidence evidence_before(const struct history *history, size_t attempt, uint64_t order)
{
    const struct attempt *write = &history->attempts[attempt];
    enum evidence best =
        write->answered.order < order ? answer_evidence(write->answer) : EVIDENCE_NONE;
    size_t count;
    const struct sighting *sightings = sightings_of(history, attempt, &count);
    for (size_t i = 0; i < count; i++) {
        const struct sighting *seen = &sightings[i];
        bool settled = seen->sent.time - write->sent.time >= write->tool->settles_within;
        enum evidence evidence = sight_evidence(seen->sight, seen->strength, settled);
        if (seen->answered.order < order && evidence > best)
            best = evidence;
    }
    return best;
}

static enum key_use key_use_of(const struct attempt *first, const struct attempt *retry)
{
    if (!digest_present(first->key))
        return digest_present(retry->key) ? KEY_ADDED : KEY_ABSENT;
    if (!digest_present(retry->key))
        return KEY_DROPPED;
    if (!digest_equal(first->key, retry->key) && !digest_same(first->batch.key, retry->batch.key))
        return KEY_CHANGED;
    if (retry->tool->keys == FACT_ABSENT)
        return KEY_NO_GUARANTEE;
    if (!attempts_ask_the_same(first, retry))
        return KEY_PAYLOAD_CHANGED;
    return retry->sent.time - first->sent.time >= retry->tool->retention ? KEY_EXPIRED : KEY_SAME;
}

enum basis retry_basis(enum evidence evidence, const struct attempt *first,
                       const struct attempt *retry)
{
    if (evidence == EVIDENCE_NOT_EXECUTED)
        return BASIS_NOT_EXECUTED;
    if (key_use_of(first, retry) == KEY_SAME)
        return BASIS_SAME_KEY;
    if (attempt_repeats_idempotently(first, retry))
        return BASIS_IDEMPOTENT;
    return BASIS_NONE;
}

bool would_be_permitted(const struct history *history, const struct linking *linking,
                        const struct operation *operation, size_t write)
{
    const struct attempt *retry = &history->attempts[write];
    for (size_t i = operation->first; i < write; i = linking->placements[i].next) {
        enum evidence evidence = evidence_before(history, i, retry->sent.order);
        if (evidence != EVIDENCE_NOT_EXECUTED)
            return retry_basis(evidence, &history->attempts[i], retry) != BASIS_NONE;
    }
    return true;
}

struct retry_walk retry_walk_start(const struct history *history, const struct linking *linking,
                                   const struct operation *operation)
{
    return (struct retry_walk){ .retry.attempt = operation->first,
                                .history = history,
                                .linking = linking,
                                .first = operation->first };
}

/* An attempt whose effect has been undone is as one that never ran. */
static enum evidence evidence_for_retry(const struct retry_walk *walk, size_t attempt, size_t retry)
{
    size_t undo = walk->linking->placements[attempt].undone_by;
    return undo && undo < retry
               ? EVIDENCE_NOT_EXECUTED
               : evidence_before(walk->history, attempt, walk->history->attempts[retry].sent.order);
}

/* A retry whose harm is left open is permitted too, and the history is then in doubt. */
static void permit_as_observed(struct retry *retry, const struct retry_observation *seen)
{
    if (seen->result != REPEAT_HARMLESS && seen->result != REPEAT_IN_DOUBT)
        return;
    bool by_key = seen->safeguard == SAFEGUARD_KEY || seen->safeguard == SAFEGUARD_OTHER_KEY;
    retry->basis = by_key ? BASIS_SAME_KEY : BASIS_IDEMPOTENT;
    retry->key_use = by_key ? KEY_SAME : retry->key_use;
}

bool retry_walk_next(struct retry_walk *walk)
{
    const struct history *history = walk->history;
    const struct placement *placements = walk->linking->placements;
    size_t previous = walk->retry.attempt;
    if (previous == NOWHERE || placements[previous].next == NOWHERE)
        return false;
    size_t attempt = placements[previous].next;
    const struct attempt *retry = &history->attempts[attempt];

    /* A refusal excuses only the attempt that it answered, so each is stepped over on its own. */
    enum evidence evidence;
    while ((evidence = evidence_for_retry(walk, walk->first, attempt)) == EVIDENCE_NOT_EXECUTED &&
           walk->first != previous)
        walk->first = placements[walk->first].next;
    enum evidence latest = evidence_for_retry(walk, previous, attempt);
    walk->committed &= evidence != EVIDENCE_NOT_EXECUTED;
    walk->committed |= evidence == EVIDENCE_COMMITTED || latest == EVIDENCE_COMMITTED;
    if (walk->committed)
        evidence = EVIDENCE_COMMITTED;
    else if (latest == EVIDENCE_IN_FLIGHT)
        evidence = EVIDENCE_IN_FLIGHT;

    const struct attempt *first = &history->attempts[walk->first];
    walk->retry = (struct retry){ .attempt = attempt,
                                  .previous = previous,
                                  .first = walk->first,
                                  .link = placements[attempt].link,
                                  .evidence = evidence,
                                  .key_use = key_use_of(first, retry),
                                  .basis = retry_basis(evidence, first, retry) };
    if (walk->retry.basis == BASIS_NONE)
        permit_as_observed(&walk->retry, &placements[attempt].observed);
    return true;
}
