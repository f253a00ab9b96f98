#include "judge/linker.h"

#include <stdlib.h>

void stacks_push(struct stacks *stacks, struct digest key, size_t value)
{
    if (!digest_present(key))
        return;
    struct stack_entry entry = { value, map_get(&stacks->tops, key) };
    *ARRAY_PUSH(stacks->entries, stacks->count) = entry;
    map_put(&stacks->tops, key, stacks->count - 1);
}

size_t stacks_peek(const struct stacks *stacks, struct digest key)
{
    size_t top = map_get(&stacks->tops, key);
    return top < stacks->count ? stacks->entries[top].value : NOWHERE;
}

void stacks_pop(struct stacks *stacks, struct digest key)
{
    map_put(&stacks->tops, key, stacks->entries[map_get(&stacks->tops, key)].below);
}

void stacks_release(struct stacks *stacks)
{
    map_release(&stacks->tops);
    free(stacks->entries);
}

bool mode_is_traffic(enum mode mode)
{
    return mode == MODE_RECORDED || mode == MODE_IMPORTED;
}

void intents_release(struct intents *intents)
{
    free(intents->items);
    map_release(&intents->careless_tools);
    *intents = (struct intents){ 0 };
}

void linking_release(struct linking *linking)
{
    free(linking->operations);
    free(linking->placements);
    map_release(&linking->careless_tools);
    *linking = (struct linking){ 0 };
}

size_t linking_add_operation(struct linking *linking, const struct promises *tool, size_t intent)
{
    *ARRAY_PUSH(linking->operations, linking->operation_count) = (struct operation){
        .tool = tool,
        .intent = intent,
        .first = NOWHERE,
        .last = NOWHERE,
        .repeats = NOWHERE,
        .key_owner = NOWHERE,
        .maybe_retry = NOWHERE,
    };
    return linking->operation_count - 1;
}

void linking_attach(struct linking *linking, size_t operation, size_t attempt, enum link link)
{
    struct operation *target = &linking->operations[operation];
    if (target->attempt_count++)
        linking->placements[target->last].next = attempt;
    else
        target->first = attempt;
    target->last = attempt;
    linking->placements[attempt] =
        (struct placement){ .operation = operation, .next = NOWHERE, .link = link };
}

struct stacks intents_by_group(const struct intents *intents)
{
    struct stacks stacks = { 0 };
    for (size_t i = intents->count; i-- > 0;)
        stacks_push(&stacks, intents->items[i].first->tool->group, i);
    return stacks;
}

struct linker *linker_new(const struct history *history, const struct link_rules *rules)
{
    struct linker *linker = xcalloc(1, sizeof(*linker));
    linker->history = history;
    linker->rules = rules;
    const struct intents *intents = rules->intents;
    if (rules->mode != MODE_EPISODE)
        return linker;
    linker->made = xcalloc(intents->count, sizeof(*linker->made));
    linker->unguessed = intents_by_group(intents);
    for (size_t i = intents->count; i-- > 0;) {
        stacks_push(&linker->unmade, intents->items[i].first->steady, i);
        stacks_push(&linker->unmade, intents->items[i].first->identity, i);
        stacks_push(&linker->unmade, intents->items[i].first->payload, i);
    }
    return linker;
}

void linker_free(struct linker *linker)
{
    if (!linker)
        return;
    linking_release(&linker->linking);
    map_release(&linker->by_key);
    map_release(&linker->by_content);
    map_release(&linker->last_in_group);
    stacks_release(&linker->open);
    stacks_release(&linker->unmade);
    stacks_release(&linker->unguessed);
    free(linker->made);
    free(linker->guesses);
    free(linker);
}

size_t linker_take_unmade(const struct linker *linker, struct stacks *by_group, struct digest key)
{
    size_t intent;
    while ((intent = stacks_peek(by_group, key)) != NOWHERE) {
        stacks_pop(by_group, key);
        if (!linker->made[intent])
            break;
    }
    return intent;
}

static size_t operation_with_key(const struct linker *linker, const struct attempt *write)
{
    const struct map *careless = linker->rules->mode == MODE_EPISODE
                                     ? &linker->rules->intents->careless_tools
                                     : &linker->linking.careless_tools;
    return map_get(careless, careless_mark(linker->rules, write)) == NOWHERE
               ? map_get(&linker->by_key, write->key)
               : NOWHERE;
}

static bool answered_before(const struct attempt *earlier, const struct attempt *write)
{
    return earlier->answered.order < write->sent.order;
}

static bool in_one_batch(const struct attempt *earlier, const struct attempt *write)
{
    return write->batch.position && earlier->call_index == write->call_index;
}

/* Whether an attempt can no longer be what an equal write retries. */
static bool is_closed(const struct linker *linker, size_t index, const struct attempt *write)
{
    const struct attempt *earlier = &linker->history->attempts[index];
    const struct link_rules *rules = linker->rules;
    if (linker->linking.placements[index].next != NOWHERE)
        return true;
    if (mode_is_traffic(rules->mode) && !attempt_within(earlier, write, rules->window))
        return true;
    return answered_before(earlier, write) &&
           (earlier->answer == ANSWER_SUCCESS || earlier->answer == ANSWER_FAILED);
}

/* The operation with this content that has no clear answer: rather one that went wrong than one
 * that is merely still under way. */
static size_t open_operation(struct linker *linker, struct digest content,
                             const struct attempt *write)
{
    /* Far more than an agent has under way at once, and it keeps the walk from growing. */
    enum { LONGEST_WALK = 256 };
    size_t top;
    while ((top = stacks_peek(&linker->open, content)) != NOWHERE && is_closed(linker, top, write))
        stacks_pop(&linker->open, content);
    if (top == NOWHERE)
        return NOWHERE;
    size_t entry = map_get(&linker->open.tops, content);
    for (int step = 0; entry != NOWHERE && step < LONGEST_WALK; step++) {
        size_t index = linker->open.entries[entry].value;
        const struct attempt *earlier = &linker->history->attempts[index];
        if (!is_closed(linker, index, write) && !in_one_batch(earlier, write) &&
            (attempt_is_unclear(earlier) || answered_before(earlier, write)))
            return linker->linking.placements[index].operation;
        entry = linker->open.entries[entry].below;
    }
    /* Equal writes side by side in a clean run are all meant, and no item retries its own batch. */
    return linker->rules->mode == MODE_CLEAN_RUN ||
                   in_one_batch(&linker->history->attempts[top], write)
               ? NOWHERE
               : linker->linking.placements[top].operation;
}

/* Equal writes that are both meant, with a payload or identity that differs from run to run: the
 * first matched no intent, and the clean run has a repeat of that next. */
static bool twin_is_due(const struct linker *linker, struct digest content,
                        const struct attempt *write)
{
    size_t first = map_get(&linker->by_content, content);
    size_t next = stacks_peek(&linker->unguessed, write->tool->group);
    if (first == NOWHERE || linker->linking.operations[first].intent != NOWHERE ||
        next == NOWHERE || linker->made[next])
        return false;
    const struct intent *intents = linker->rules->intents->items;
    size_t guess = linker->guesses[first];
    bool rewrites = guess != NOWHERE && digest_equal(content, write->identity) &&
                    digest_same(intents[guess].first->identity, intents[next].first->identity);
    return intents[next].repeats || rewrites;
}

static struct digest scoped_payload(const struct attempt *write)
{
    struct digest payload = write->payload;
    payload.high ^= digest_present(payload) ? write->scope : 0;
    return payload;
}

static size_t earlier_operation(struct linker *linker, const struct attempt *write, enum link *link)
{
    const struct link_rules *rules = linker->rules;
    static const enum link links[] = { LINK_IDENTITY, LINK_PAYLOAD, LINK_INFERRED };
    const struct digest contents[] = { write->identity, scoped_payload(write),
                                       rules->mode == MODE_EPISODE ? write->steady
                                                                   : (struct digest){ 0 } };
    for (size_t i = 0; i < COUNT(contents); i++) {
        *link = links[i];
        size_t operation = open_operation(linker, contents[i], write);
        /* Whether an equal write is the same operation even after a clear answer. */
        bool once = rules->mode == MODE_EPISODE
                        ? !twin_is_due(linker, contents[i], write)
                        : write->tool->repeats == REPEATS_NEVER ||
                              (mode_is_traffic(rules->mode) && *link == LINK_IDENTITY);
        if (operation == NOWHERE && once)
            operation = map_get(&linker->by_content, contents[i]);
        if (operation != NOWHERE)
            return operation;
    }
    return NOWHERE;
}

static size_t matching_intent(struct linker *linker, const struct attempt *write)
{
    size_t intent = linker_take_unmade(linker, &linker->unmade, write->payload);
    /* An exact copy of an unanswered write is its retry, whatever else has the same identity. */
    if (intent != NOWHERE || open_operation(linker, write->payload, write) != NOWHERE)
        return intent;
    intent = linker_take_unmade(linker, &linker->unmade, write->identity);
    return intent != NOWHERE ? intent : linker_take_unmade(linker, &linker->unmade, write->steady);
}

/* What a write that matches nothing is taken for while later ones are still unseen. */
static size_t guess_intent(struct linker *linker, const struct attempt *write)
{
    size_t previous = map_get(&linker->last_in_group, write->tool->group);
    const struct attempt *open = previous == NOWHERE ? NULL : &linker->history->attempts[previous];
    bool may_retry = open && !in_one_batch(open, write) && attempt_invites_retry(open);
    /* A fault that is to outlast the retries must not let a reworded one through. */
    bool follows_fault = may_retry && open->faulted && answered_before(open, write);
    size_t intent = follows_fault
                        ? NOWHERE
                        : linker_take_unmade(linker, &linker->unguessed, write->tool->group);
    return intent == NOWHERE && may_retry
               ? linker->guesses[linker->linking.placements[previous].operation]
               : intent;
}

static size_t start_operation(struct linker *linker, const struct attempt *write, size_t intent)
{
    size_t guess = intent;
    if (intent != NOWHERE)
        linker->made[intent] = true;
    else if (linker->rules->mode == MODE_EPISODE)
        guess = guess_intent(linker, write);
    size_t count = linker->linking.operation_count;
    *ARRAY_PUSH(linker->guesses, count) = guess;
    size_t operation = linking_add_operation(&linker->linking, write->tool, intent);
    /* Its payload is not the clean run's, though its steady fields are. */
    linker->linking.operations[operation].by_position =
        intent != NOWHERE && digest_present(write->steady) &&
        !digest_equal(write->payload, linker->rules->intents->items[intent].first->payload);
    linker->linking.operations[operation].repeats =
        map_get(&linker->by_content, scoped_payload(write));
    return operation;
}

size_t linker_next(struct linker *linker)
{
    size_t index = linker->linked;
    const struct attempt *write = &linker->history->attempts[index];
    enum link link = LINK_KEY;
    size_t operation = operation_with_key(linker, write);
    size_t intent = operation == NOWHERE ? matching_intent(linker, write) : NOWHERE;
    if (operation == NOWHERE && intent == NOWHERE)
        operation = earlier_operation(linker, write, &link);
    if (operation == NOWHERE) {
        operation = start_operation(linker, write, intent);
        link = LINK_NONE;
    }
    (void)ARRAY_PUSH(linker->linking.placements, linker->linked);
    linking_attach(&linker->linking, operation, index, link);

    map_put(&linker->by_key, write->key, operation);
    map_put(&linker->by_content, write->identity, operation);
    map_put(&linker->by_content, scoped_payload(write), operation);
    map_put(&linker->by_content, write->steady, operation);
    stacks_push(&linker->open, write->steady, index);
    stacks_push(&linker->open, write->identity, index);
    stacks_push(&linker->open, scoped_payload(write), index);
    map_put(&linker->last_in_group, write->tool->group, index);
    return linker->guesses[operation];
}

size_t linker_last_operation(const struct linker *linker)
{
    return linker->linking.placements[linker->linked - 1].operation;
}
