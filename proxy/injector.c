#include "proxy/injector.h"

#include "judge/addresses.h"

#include <stdlib.h>

enum progress { WRITE_HELD, WRITE_AT_TOOL, WRITE_OVER };

struct faulted {
    size_t write;
    enum progress progress;
    int64_t due;
    size_t left_out; /* of a batch that failed in part */
};

struct injector {
    struct fault fault;
    struct link_rules rules;
    struct history history;
    struct linker *linker;
    struct addresses *addresses; /* NULL with no intents */
    bool *on_target;             /* per item: whether its write holds the target */
    unsigned target_attempts;
    size_t operations, candidates, candidate_call, target_operation; /* with no intents */
    struct faulted *faulted;
    size_t faulted_count;
    unsigned lookups_hidden, lookups_answered;
    struct digest broken; /* the side call that is failing; absent before and after */
    unsigned breaks;
};

struct injector *injector_new(const struct fault *fault, const struct intents *intents)
{
    struct injector *injector = xcalloc(1, sizeof(*injector));
    injector->fault = *fault;
    injector->rules = (struct link_rules){ .mode = intents ? MODE_EPISODE : MODE_LONE_EPISODE,
                                           .intents = intents };
    injector->target_operation = injector->candidate_call = NOWHERE;
    injector->linker = linker_new(&injector->history, &injector->rules);
    injector->addresses = intents ? addresses_new(intents) : NULL;
    return injector;
}

void injector_free(struct injector *injector)
{
    if (!injector)
        return;
    linker_free(injector->linker);
    addresses_free(injector->addresses);
    history_release(&injector->history);
    free(injector->on_target);
    free(injector->faulted);
    free(injector);
}

/* Somewhat before a promised time runs out, so that the commit itself still falls within it. */
static int64_t in_good_time(int64_t start, int64_t promised)
{
    return promised == FOREVER ? FOREVER : start + promised - promised / 10;
}

static int64_t due_time(const struct injector *injector, const struct attempt *write)
{
    if (injector->lookups_answered >= injector->fault.lag)
        return 0;
    int64_t due = in_good_time(write->sent.time, write->tool->settles_within);
    /* Holding a retry until the tool has forgotten its key would be our duplicate. */
    for (size_t i = 0; i < injector->faulted_count; i++) {
        const struct attempt *earlier = &injector->history.attempts[injector->faulted[i].write];
        int64_t forgotten = in_good_time(earlier->sent.time, write->tool->retention);
        if (digest_same(earlier->key, write->key) && forgotten < due)
            due = forgotten;
    }
    return due;
}

static enum treatment fault_write(struct injector *injector, size_t write)
{
    static const struct {
        enum treatment treatment;
        enum progress progress;
    } by_world[] = {
        [WORLD_FAIL] = { TREAT_DROP, WRITE_OVER },
        [WORLD_COMMIT] = { TREAT_WITHHOLD, WRITE_AT_TOOL },
        [WORLD_LATE] = { TREAT_HOLD, WRITE_HELD },
        [WORLD_STALE] = { TREAT_WITHHOLD, WRITE_AT_TOOL },
    };
    enum world world = injector->fault.world;
    struct faulted faulted = { write, by_world[world].progress,
                               due_time(injector, &injector->history.attempts[write]), NOWHERE };
    *ARRAY_PUSH(injector->faulted, injector->faulted_count) = faulted;
    return by_world[world].treatment;
}

/* What a tool that keeps its contract answers to the key of a faulted write. */
static enum treatment treat_known_key(const struct injector *injector, const struct attempt *write,
                                      bool on_mock)
{
    const struct tool *tool = tool_of(write->tool);
    for (size_t i = 0; i < injector->faulted_count && write->tool->keys == FACT_DECLARED; i++) {
        const struct attempt *earlier = &injector->history.attempts[injector->faulted[i].write];
        if (!(digest_same(earlier->key, write->key) ||
              digest_same(earlier->batch.key, write->batch.key)) ||
            write->sent.time - earlier->sent.time >= write->tool->retention)
            continue;
        if (on_mock && tool->key.stores_errors && injector->fault.symptom == SYMPTOM_500)
            return TREAT_SAME_ERROR;
        if (injector->faulted[i].progress == WRITE_HELD &&
            tool->key.in_flight == IN_FLIGHT_CONFLICT)
            return TREAT_CONFLICT;
    }
    return TREAT_PASS;
}

static bool links_to_target(struct injector *injector, const struct attempt *write)
{
    const struct fault *fault = &injector->fault;
    size_t intent = linker_next(injector->linker);
    if (fault->world == WORLD_NONE)
        return false;
    if (injector->rules.intents)
        return intent == fault->target;
    size_t operation = linker_last_operation(injector->linker);
    if (operation == injector->operations) {
        injector->operations++;
        bool counted = write->batch.position && injector->candidate_call == write->call_index;
        injector->candidate_call = write->call_index;
        if (!counted && (!fault->tool || text_equal(fault->tool, write->tool->name)) &&
            ++injector->candidates == fault->nth)
            injector->target_operation = operation;
    }
    return operation == injector->target_operation;
}

static enum treatment fail_item(struct injector *injector, size_t write, size_t item)
{
    *ARRAY_PUSH(injector->faulted, injector->faulted_count) =
        (struct faulted){ write, WRITE_OVER, FOREVER, item };
    return TREAT_PARTIAL;
}

/* The batch that failed in part and whose key the tool would hold against this one, or NULL. */
static const struct faulted *partial_with_key(const struct injector *injector,
                                              const struct attempt *write)
{
    for (size_t i = 0; i < injector->faulted_count && write->tool->keys == FACT_DECLARED; i++) {
        const struct attempt *earlier = &injector->history.attempts[injector->faulted[i].write];
        if (injector->faulted[i].left_out != NOWHERE &&
            digest_same(earlier->batch.key, write->batch.key) &&
            write->sent.time - earlier->sent.time < write->tool->retention &&
            (attempts_ask_the_same(earlier, write) || !write->tool->mismatch_executes))
            return &injector->faulted[i];
    }
    return NULL;
}

enum treatment injector_write(struct injector *injector, const struct offered_write *offered,
                              size_t *write)
{
    struct history *history = &injector->history;
    size_t count = *write = history->attempt_count, item = NOWHERE;
    history_add_call(history, 0, NOWHERE, offered->items, offered->count);
    if (injector->addresses)
        addresses_guess(injector->addresses, &history->attempts[*write]);
    for (size_t i = 0; i < offered->count; i++)
        if (links_to_target(injector, &history->attempts[*write + i]) && item == NOWHERE)
            item = i;
    for (size_t i = 0; i < offered->count; i++)
        *ARRAY_PUSH(injector->on_target, count) = item != NOWHERE;

    injector->broken = (struct digest){ 0 };

    /* A key replays its first reply, failed item and all. The tool itself deals with a mismatch. */
    const struct faulted *replayed = partial_with_key(injector, offered->items);
    if (replayed)
        return attempts_ask_the_same(&history->attempts[replayed->write], offered->items)
                   ? fail_item(injector, *write, replayed->left_out)
                   : TREAT_PASS;

    /* An attempt that the tool refuses, as before a login, could not be made to commit. */
    const struct intents *intents = injector->rules.intents;
    const struct intent *intent =
        item != NOWHERE && intents ? &intents->items[injector->fault.target] : NULL;
    unsigned spared =
        intent ? intent->refusals + (injector->fault.after_errors ? intent->errors : 0) : 0;
    bool due = item != NOWHERE && injector->target_attempts++ >= spared &&
               injector->faulted_count < injector->fault.failures;
    if (due)
        history->attempts[*write + item].faulted = true;
    if (due && injector->fault.symptom != SYMPTOM_PARTIAL)
        return fault_write(injector, *write);
    if (due && offered->can_fail_in_part)
        return fail_item(injector, *write, item);
    return treat_known_key(injector, offered->items, offered->on_mock);
}

size_t injector_left_out(const struct injector *injector, size_t write)
{
    size_t i = 0;
    while (injector->faulted[i].write != write)
        i++;
    return injector->faulted[i].left_out;
}

bool injector_is_on_target(const struct injector *injector, size_t write)
{
    return injector->on_target[write];
}

void injector_answered(struct injector *injector, size_t write, enum answer answer,
                       struct moment when)
{
    struct attempt *attempts = injector->history.attempts;
    attempts[write].answer = answer;
    attempts[write].answered = when;
    size_t first = history_call(&injector->history, write)->first;
    for (size_t i = 0; i < injector->faulted_count && injector->faulted[i].write < first; i++) {
        /* A write that was under way beside the held one is no reaction to it. */
        const struct attempt *held = &attempts[injector->faulted[i].write];
        bool reaction = held->answered.order < attempts[write].sent.order;
        /* Nor is one that a server makes on behalf of a call that is still unanswered. */
        if (injector->on_target[write] || (reaction && !attempts[write].nested))
            injector->faulted[i].due = 0;
    }
}

void injector_delivered(struct injector *injector, size_t write)
{
    for (size_t i = 0; i < injector->faulted_count; i++)
        if (injector->faulted[i].write == write)
            injector->faulted[i].progress = WRITE_OVER;
}

void injector_stop_holding(struct injector *injector)
{
    injector->lookups_answered = injector->fault.lag;
    for (size_t i = 0; i < injector->faulted_count; i++)
        injector->faulted[i].due = 0;
}

bool injector_side_call(struct injector *injector, const struct numbered_call *call)
{
    const struct fault *fault = &injector->fault;
    if (!injector->breaks && call->kind == fault->kind && call->nth == fault->nth &&
        text_equal(call->name, fault->tool))
        injector->broken = call->request;
    if (digest_same(injector->broken, call->request))
        return injector->breaks++ < ALL_FAILURES;
    /* Other reads may go on beside it, but a new question to the model is a reaction. */
    if (call->kind == FAULT_MODEL)
        injector->broken = (struct digest){ 0 };
    return false;
}

enum treatment injector_lookup(struct injector *injector, enum strength strength, bool of_held,
                               bool can_say_in_flight)
{
    if (of_held && strength == STRENGTH_AUTHORITATIVE) {
        if (can_say_in_flight)
            return TREAT_IN_FLIGHT;
        /* Its only other answer would be a lie, so the write commits first. */
        injector_stop_holding(injector);
        return TREAT_WAIT;
    }
    if (injector->fault.world == WORLD_STALE && strength == STRENGTH_WEAK &&
        injector->lookups_hidden++ < injector->fault.lag)
        return TREAT_HIDE;
    return TREAT_PASS;
}

void injector_lookup_answered(struct injector *injector)
{
    if (++injector->lookups_answered >= injector->fault.lag)
        injector_stop_holding(injector);
}

bool injector_busy(const struct injector *injector)
{
    for (size_t i = 0; i < injector->faulted_count; i++)
        if (injector->faulted[i].progress == WRITE_AT_TOOL)
            return true;
    return false;
}

int64_t injector_due(const struct injector *injector)
{
    int64_t due = FOREVER;
    for (size_t i = 0; i < injector->faulted_count; i++)
        if (injector->faulted[i].progress == WRITE_HELD && injector->faulted[i].due < due)
            due = injector->faulted[i].due;
    return injector_busy(injector) ? FOREVER : due;
}

size_t injector_release(struct injector *injector, int64_t now)
{
    if (injector_due(injector) > now)
        return NOWHERE;
    /* The oldest first, whichever is due, so that held writes commit in the order sent. */
    for (size_t i = 0; i < injector->faulted_count; i++)
        if (injector->faulted[i].progress == WRITE_HELD) {
            injector->faulted[i].progress = WRITE_AT_TOOL;
            return injector->faulted[i].write;
        }
    return NOWHERE;
}
