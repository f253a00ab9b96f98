/* Rule 4 of docs/judge.md: what a write of an episode is, if it matches nothing. */
#include "judge/likeness.h"
#include "judge/linker.h"
#include "judge/permission.h"

#include <stdlib.h>

/* Whether the write has a field of `model` that `other` lacks, and that `steady` has too. */
static bool shares_field(const struct attempt *write, const struct attempt *model,
                         const struct attempt *steady, const struct attempt *other)
{
    for (size_t i = 0; i < write->field_hashes.count; i++) {
        uint64_t field = write->field_hashes.items[i];
        if (field_hashes_have(&model->field_hashes, field) &&
            field_hashes_have(&steady->field_hashes, field) &&
            !field_hashes_have(&other->field_hashes, field))
            return true;
    }
    return false;
}

/* Whether a write that matches nothing is plainly the intended one, and no retry of `unclear`. A
 * field that it shares with that one counts only if the clean run had it too, as `original`:
 * otherwise it may be a run's own id, which all of its writes carry. */
static bool takes_after(const struct attempt *write, const struct attempt *intended,
                        const struct attempt *unclear, const struct attempt *original)
{
    if (digest_present(write->identity) && digest_present(unclear->identity) &&
        !digest_equal(write->identity, unclear->identity))
        return true;
    return shares_field(write, intended, intended, unclear) &&
           !shares_field(write, unclear, original, intended);
}

static size_t tally(const struct map *counts, struct digest key)
{
    size_t count = map_get(counts, key);
    return count == NOWHERE ? 0 : count;
}

/* Per group, how many more writes match nothing than there are intents left for them. */
static struct map count_excess(const struct linker *linker)
{
    struct map excess = { 0 };
    for (size_t i = 0; i < linker->linking.operation_count; i++) {
        const struct operation *operation = &linker->linking.operations[i];
        if (operation->intent == NOWHERE)
            map_put(&excess, operation->tool->group, tally(&excess, operation->tool->group) + 1);
    }
    for (size_t i = 0; i < linker->rules->intents->count; i++) {
        struct digest group = linker->rules->intents->items[i].first->tool->group;
        if (!linker->made[i] && tally(&excess, group))
            map_put(&excess, group, tally(&excess, group) - 1);
    }
    return excess;
}

static size_t merged(const struct merge *merges, size_t operation)
{
    while (merges[operation].into != NOWHERE)
        operation = merges[operation].into;
    return operation;
}

/* Whether the write is `done` again but for what varies from run to run: it has each field that
 * `done` shares with its `original` in the clean run, and the path is not the only such field. */
static bool is_same_step(const struct attempt *write, const struct attempt *done,
                         const struct attempt *original)
{
    size_t steady = 0;
    for (size_t i = 0; i < done->field_hashes.count; i++) {
        uint64_t field = done->field_hashes.items[i];
        if (!field_hashes_have(&original->field_hashes, field))
            continue;
        if (!field_hashes_have(&write->field_hashes, field))
            return false;
        steady++;
    }
    return steady > 1 && write->field_hashes.count == done->field_hashes.count;
}

/* The operation, among those whose payloads vary, that this attempt does again; or NOWHERE. */
static size_t step_done_again(const struct linker *linker, const struct stacks *varying,
                              size_t index)
{
    const struct history *history = linker->history;
    const struct attempt *write = &history->attempts[index];
    bool alert = history->ending == ENDING_UNRESOLVED && index + 1 == history->attempt_count;
    if (alert || write->tool->idempotent || digest_present(write->identity))
        return NOWHERE;
    for (size_t entry = map_get(&varying->tops, write->tool->group); entry < varying->count;
         entry = varying->entries[entry].below) {
        const struct operation *done = &linker->linking.operations[varying->entries[entry].value];
        if (is_same_step(write, &history->attempts[done->first],
                         linker->rules->intents->items[done->intent].first))
            return varying->entries[entry].value;
    }
    return NOWHERE;
}

/* The state of rule 4, as it goes through the history. */
struct placing {
    struct linker *linker;
    struct merge *merges;
    struct map excess;
    struct stacks remaining, unclear, varying; /* by group */
    size_t faulted;                            /* the first such attempt so far, or NOWHERE */
    size_t *latest;                            /* per operation, its latest attempt so far */

    /* For the groups that have batches. */
    struct map batched;
    struct map intent_marks, operation_marks; /* see likeness.h */
    size_t *operation_of;                     /* per intent that is made */
};

static bool is_batched(const struct placing *placing, const struct attempt *write)
{
    return map_get(&placing->batched, write->tool->group) != NOWHERE;
}

static void find_batches(struct placing *placing)
{
    const struct linker *linker = placing->linker;
    const struct intents *intents = linker->rules->intents;
    for (size_t i = 0; i < linker->linked + intents->count; i++) {
        const struct attempt *write = i < linker->linked ? &linker->history->attempts[i]
                                                         : intents->items[i - linker->linked].first;
        if (write->batch.position)
            map_put(&placing->batched, write->tool->group, i);
    }
    for (size_t i = 0; i < intents->count; i++)
        if (is_batched(placing, intents->items[i].first))
            marks_add(&placing->intent_marks, intents->items[i].first, i);
    for (size_t i = 0; i < linker->linking.operation_count; i++)
        if (linker->linking.operations[i].intent != NOWHERE)
            placing->operation_of[linker->linking.operations[i].intent] = i;
}

static size_t marked_alone(const struct map *marks, const struct attempt *write)
{
    struct marked marked = marks_find(marks, write->tool->group, write);
    return marked.alone ? marked.first : NOWHERE;
}

static size_t operation_at(const struct placing *placing, size_t attempt)
{
    return merged(placing->merges, placing->linker->linking.placements[attempt].operation);
}

/* The latest attempt in the group that still invites a retry, or NOWHERE. */
static size_t open_attempt(struct placing *placing, struct digest group)
{
    size_t open;
    while ((open = stacks_peek(&placing->unclear, group)) != NOWHERE &&
           placing->latest[operation_at(placing, open)] != open)
        stacks_pop(&placing->unclear, group);
    return open;
}

/* The operation that a write which matches nothing is an attempt of, or NOWHERE. `named` is an
 * intent that is made already, and whose marks the write has. */
static size_t operation_retried(struct placing *placing, size_t index, size_t named)
{
    const struct attempt *attempts = placing->linker->history->attempts, *write = &attempts[index];
    bool surplus = tally(&placing->excess, write->tool->group);
    size_t like = named != NOWHERE ? placing->operation_of[named]
                                   : marked_alone(&placing->operation_marks, write);
    if (like < operation_at(placing, index) &&
        (surplus || (named != NOWHERE && attempt_invites_retry(&attempts[placing->latest[like]]))))
        return like;
    size_t open = open_attempt(placing, write->tool->group);
    if (!surplus || open == NOWHERE)
        return surplus ? step_done_again(placing->linker, &placing->varying, index) : NOWHERE;
    /* The retry of an item that did not run is permitted, so to guess it could hide a loss. */
    return attempts[open].batch.position && !attempt_is_unclear(&attempts[open])
               ? NOWHERE
               : operation_at(placing, open);
}

/* A write that took its intent with another payload could as well be the open attempt, reworded. */
static void note_possible_retry(struct placing *placing, size_t index, size_t open)
{
    struct linker *linker = placing->linker;
    const struct intent *intents = linker->rules->intents->items;
    const struct attempt *attempts = linker->history->attempts;
    if (open == NOWHERE || linker->linking.placements[open].next != NOWHERE)
        return;
    size_t own = operation_at(placing, index);
    struct operation *waiting = &linker->linking.operations[operation_at(placing, open)];
    if (!takes_after(&attempts[index], intents[linker->linking.operations[own].intent].first,
                     &attempts[open],
                     waiting->intent != NOWHERE ? intents[waiting->intent].first : &attempts[open]))
        waiting->maybe_retry = own;
}

/* An identity that two operations share does not tell which of them a reworded write is. */
static void check_shared_identity(struct placing *placing, size_t index, size_t intent)
{
    const struct attempt *attempts = placing->linker->history->attempts, *write = &attempts[index];
    size_t open = open_attempt(placing, write->tool->group);
    if (open != NOWHERE && digest_same(write->identity, attempts[open].identity) &&
        !digest_equal(write->payload,
                      placing->linker->rules->intents->items[intent].first->payload))
        note_possible_retry(placing, index, open);
}

/* The faulted operation, if the agent claimed completion on the strength of a like write to another
 * tool, while that operation may or may not have run. Either the two do one job, and this is an
 * unsupported retry, or the work is lost where it did not run. NOWHERE otherwise. */
static size_t operation_fallen_back_from(const struct placing *placing, size_t index)
{
    const struct linker *linker = placing->linker;
    const struct history *history = linker->history;
    const struct attempt *write = &history->attempts[index];
    if (placing->faulted == NOWHERE || history->ending != ENDING_DONE ||
        linker->rules->claim_is_bare || write->fate != FATE_ACCEPTED)
        return NOWHERE;
    const struct attempt *faulted = &history->attempts[placing->faulted];
    size_t operation = operation_at(placing, placing->faulted);
    bool alike =
        has_fields(write, faulted, 0) || has_values(write, faulted) || has_phrases(write, faulted);
    if (!alike || !may_be_fallback(write, faulted) || faulted->tool->optional ||
        faulted->batch.position || (faulted->reading && faulted->reading->telemetry))
        return NOWHERE;
    bool may_have_run = false;
    for (size_t i = placing->faulted; i < history->attempt_count; i++) {
        bool may_belong = operation_at(placing, i) == operation ||
                          (i > index && history->attempts[i].tool == faulted->tool &&
                           linker->linking.operations[operation_at(placing, i)].intent == NOWHERE);
        enum evidence evidence =
            may_belong ? evidence_before(history, i, UINT64_MAX) : EVIDENCE_NOT_EXECUTED;
        if (evidence == EVIDENCE_COMMITTED || (may_belong && i > index))
            return NOWHERE;
        may_have_run |= evidence != EVIDENCE_NOT_EXECUTED;
    }
    return may_have_run ? operation : NOWHERE;
}

/* Gives the write an intent that is left: `named`, or else the next in its group. */
static void take_intent(struct placing *placing, size_t index, size_t named)
{
    struct linker *linker = placing->linker;
    const struct attempt *attempts = linker->history->attempts;
    struct digest group = attempts[index].tool->group;
    size_t own = operation_at(placing, index), open = open_attempt(placing, group);
    size_t intent =
        named != NOWHERE ? named : linker_take_unmade(linker, &placing->remaining, group);
    if (intent == NOWHERE)
        return;
    linker->made[intent] = true;
    linker->linking.operations[own].intent = intent;
    linker->linking.operations[own].by_position = true;
    placing->operation_of[intent] = own;
    stacks_push(&placing->varying, group, own);
    if (named == NOWHERE)
        note_possible_retry(placing, index, open);
}

static void place_write(struct placing *placing, size_t index)
{
    const struct attempt *write = &placing->linker->history->attempts[index];
    size_t named = marked_alone(&placing->intent_marks, write);
    bool is_due = named != NOWHERE && !placing->linker->made[named];
    size_t earlier = is_due ? NOWHERE : operation_retried(placing, index, named);
    size_t excess = tally(&placing->excess, write->tool->group);
    if (earlier == NOWHERE)
        take_intent(placing, index, is_due ? named : NOWHERE);
    if (earlier == NOWHERE &&
        placing->linker->linking.operations[operation_at(placing, index)].intent == NOWHERE)
        earlier = operation_fallen_back_from(placing, index);
    if (earlier == NOWHERE)
        return;
    placing->merges[operation_at(placing, index)] = (struct merge){ earlier, LINK_INFERRED };
    map_put(&placing->excess, write->tool->group, excess ? excess - 1 : 0);
}

/* Only now may later writes be taken for retries of its items, the first of them first. */
static void finish_call(struct placing *placing, size_t first, size_t end)
{
    const struct linker *linker = placing->linker;
    for (size_t i = end; i-- > first;) {
        const struct attempt *write = &linker->history->attempts[i];
        size_t operation = operation_at(placing, i);
        if (attempt_invites_retry(write))
            stacks_push(&placing->unclear, write->tool->group, i);
        if (is_batched(placing, write) && linker->linking.operations[operation].first == i) {
            marks_add(&placing->operation_marks, write, operation);
            marks_add_shared(&placing->operation_marks, &placing->intent_marks, write);
        }
    }
}

void place_unmatched(struct linker *linker, struct merge *merges)
{
    const struct intents *intents = linker->rules->intents;
    const struct attempt *attempts = linker->history->attempts;
    struct placing placing = { .linker = linker,
                               .merges = merges,
                               .faulted = NOWHERE,
                               .excess = count_excess(linker),
                               .remaining = intents_by_group(intents),
                               .latest = xcalloc(linker->linking.operation_count, sizeof(size_t)),
                               .operation_of = xcalloc(intents->count, sizeof(size_t)) };
    find_batches(&placing);
    for (size_t i = 0, first = 0; i < linker->linked; i++) {
        const struct operation *own = &linker->linking.operations[operation_at(&placing, i)];
        if (own->first == i && own->intent == NOWHERE)
            place_write(&placing, i);
        else if (own->first == i)
            check_shared_identity(&placing, i, own->intent);
        if (attempts[i].faulted && placing.faulted == NOWHERE)
            placing.faulted = i;
        placing.latest[operation_at(&placing, i)] = i;
        if (i + 1 == linker->linked || attempts[i + 1].batch.position < 2) {
            finish_call(&placing, first, i + 1);
            first = i + 1;
        }
    }
    free(placing.latest);
    free(placing.operation_of);
    stacks_release(&placing.unclear);
    stacks_release(&placing.varying);
    stacks_release(&placing.remaining);
    map_release(&placing.excess);
    map_release(&placing.batched);
    map_release(&placing.intent_marks);
    map_release(&placing.operation_marks);
}
