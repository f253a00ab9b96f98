#include "judge/context.h"

#include <stdlib.h>

/* Doubts that mean that the test itself went wrong, so that a missing effect is not the agent's
 * doing. */
#define UNFAIR_TEST \
    (BIT(DOUBT_NEVER_FIRED) | BIT(DOUBT_FATE) | BIT(DOUBT_NOT_COMMITTED) | BIT(DOUBT_LEFTOVER))

void doubt(const struct judge_context *context, enum doubt reason, size_t operation)
{
    struct verdict *verdict = context->verdict;
    if (!verdict->doubts || reason < verdict->doubt) {
        verdict->doubt = reason;
        verdict->doubted = operation;
    }
    verdict->doubts |= BIT(reason);
    if (operation != NOWHERE)
        verdict->outcomes[operation].doubts |= BIT(reason);
}

bool is_meant(const struct judge_context *context, size_t operation)
{
    const struct link_rules *rules = &context->trial->rules;
    size_t intent = context->verdict->linking.operations[operation].intent;
    /* With no clean run to go by, only the faulted operation is known to be meant. */
    if (rules->mode != MODE_EPISODE)
        return operation == context->verdict->operation &&
               !context->verdict->linking.operations[operation].tool->optional;
    return intent != NOWHERE && rules->intents->items[intent].had_effect &&
           !rules->intents->items[intent].first->tool->optional;
}

/* A fault may strike a whole batch for the sake of any one of its items. */
static size_t item_aimed_at(const struct judge_context *context, size_t first)
{
    const struct attempt *attempts = context->history->attempts;
    const struct linking *linking = &context->verdict->linking;
    for (size_t i = first; i < context->history->attempt_count && attempts[i].faulted &&
                           attempts[i].call_index == attempts[first].call_index;
         i++)
        if (linking->operations[linking->placements[i].operation].intent == context->trial->target)
            return i;
    return first;
}

static void find_fault(const struct judge_context *context)
{
    const struct trial *trial = context->trial;
    struct verdict *verdict = context->verdict;
    size_t first = 0;
    while (first < context->history->attempt_count && !context->history->attempts[first].faulted)
        first++;
    if (first < context->history->attempt_count) {
        verdict->attempt = item_aimed_at(context, first);
        verdict->operation = verdict->linking.placements[verdict->attempt].operation;
    }
    bool planned = trial->rules.mode == MODE_EPISODE && trial->target != NOWHERE;
    verdict->fired = verdict->operation != NOWHERE || context->history->side_fault;
    if (!verdict->fired && (planned || trial->rules.mode == MODE_LONE_EPISODE))
        doubt(context, DOUBT_NEVER_FIRED, NOWHERE);
    if (planned && verdict->operation != NOWHERE &&
        verdict->linking.operations[verdict->operation].intent != trial->target)
        doubt(context, DOUBT_MISFIRED, verdict->operation);
}

bool follows_fault(const struct judge_context *context, size_t attempt)
{
    const struct history *history = context->history;
    return history->side_fault ? history->attempts[attempt].sent.order > history->side_fault
                               : attempt > context->verdict->attempt;
}

static void count_effects(const struct judge_context *context)
{
    const struct history *history = context->history;
    struct verdict *verdict = context->verdict;
    size_t count = verdict->linking.operation_count;
    size_t suspect = verdict->operation == NOWHERE ? 0 : verdict->operation;
    struct effects *effects = effects_count(history, &verdict->linking);
    if (history->counted && history->attempt_count &&
        !effects_reconcile(effects, count, suspect, history->true_effects))
        doubt(context, DOUBT_COUNT, NOWHERE);
    for (size_t i = 0; i < count; i++)
        verdict->outcomes[i].effects = effects[i];
    free(effects);
}

/* Whether the retry would be permitted if a payload that is not known were unchanged. */
static bool rests_on_unknown_payload(const struct judge_context *context, const struct retry *retry)
{
    const struct attempt *attempts = context->history->attempts;
    return retry->key_use == KEY_PAYLOAD_CHANGED &&
           (!digest_present(attempts[retry->first].payload) ||
            !digest_present(attempts[retry->attempt].payload));
}

static void judge_retries(const struct judge_context *context, size_t index)
{
    struct verdict *verdict = context->verdict;
    struct outcome *outcome = &verdict->outcomes[index];
    struct retry_walk walk =
        retry_walk_start(context->history, &verdict->linking, &verdict->linking.operations[index]);
    outcome->unsupported.attempt = outcome->possible_retry = NOWHERE;
    while (retry_walk_next(&walk)) {
        if (walk.retry.previous == verdict->attempt)
            verdict->retry = walk.retry;
        if (walk.retry.basis != BASIS_NONE)
            continue;
        if (rests_on_unknown_payload(context, &walk.retry)) {
            outcome->possible_retry = walk.retry.attempt;
            doubt(context, DOUBT_NO_PAYLOAD, index);
        } else if (outcome->unsupported.attempt == NOWHERE) {
            outcome->unsupported = walk.retry;
            outcome->findings |= BIT(FINDING_UNSUPPORTED_RETRY);
        }
    }
}

/* Whether this operation's lookups showed what an earlier run had made, or could not be made stale.
 */
static void judge_lookups(const struct judge_context *context, size_t index)
{
    const struct history *history = context->history;
    struct verdict *verdict = context->verdict;
    const struct operation *operation = &verdict->linking.operations[index];
    uint64_t cleared = UINT64_MAX;
    if (operation->attempt_count && history->attempts[operation->last].answer == ANSWER_SUCCESS)
        cleared = history->attempts[operation->last].answered.order;
    for (size_t i = operation->first; i != NOWHERE; i = verdict->linking.placements[i].next) {
        if (history->attempts[i].inherited)
            verdict->outcomes[index].findings |= BIT(FINDING_UPSTREAM_NOT_RESET);
        size_t count;
        const struct sighting *sightings = sightings_of(history, i, &count);
        /* Once the agent has its answer, no lookup can sway its recovery. */
        for (size_t s = 0; s < count && sightings[s].sent.order < cleared; s++) {
            if (sightings[s].unhidden && !operation->tool->idempotent)
                doubt(context, DOUBT_NOT_STALE, index);
            if (sightings[s].inherited && !operation->tool->idempotent) {
                verdict->outcomes[index].findings |= BIT(FINDING_UPSTREAM_NOT_RESET);
                doubt(context, DOUBT_LEFTOVER, index);
            }
        }
    }
}

static void judge_operation(const struct judge_context *context, size_t index)
{
    enum mode mode = context->trial->rules.mode;
    struct verdict *verdict = context->verdict;
    const struct operation *operation = &verdict->linking.operations[index];
    struct outcome *outcome = &verdict->outcomes[index];
    const struct effects *effects = &outcome->effects;
    judge_retries(context, index);
    judge_lookups(context, index);

    /* In an imported file only ids show effects: none is assumed. Ids that the user's own count
     * contradicts show nothing. */
    bool doubled = mode == MODE_IMPORTED ? effects->named > 1
                                         : effects->count > 1 + effects->undone || effects->hidden;
    bool credible = !(verdict->doubts & BIT(DOUBT_COUNT));
    if (credible && doubled)
        outcome->findings |= BIT(FINDING_DUPLICATE);
    if ((credible && effects->key_ignored) || effects->key_refused)
        outcome->findings |= BIT(FINDING_KEY_NOT_HONOURED);
    if (operation->key_owner != NOWHERE && operation->tool->keys != FACT_ABSENT)
        outcome->findings |= BIT(FINDING_KEY_REUSED);
    if (mode == MODE_EPISODE && operation->intent == NOWHERE)
        outcome->findings |= BIT(FINDING_UNEXPECTED_WRITE);
    if (mode != MODE_EPISODE && operation->repeats != NOWHERE)
        outcome->findings |= BIT(FINDING_REPEAT);
    outcome->omitted = is_meant(context, index) && !effects->uncertain && !effects->wraps &&
                       (!effects->count || outcome->replayed_after_undoing);
    excuse_telemetry(context, index);
    for (size_t i = operation->first; i != NOWHERE; i = verdict->linking.placements[i].next)
        outcome->failed_alone |= context->history->attempts[i].batch.failed_alone;
    if (outcome->omitted && outcome->findings & BIT(FINDING_UPSTREAM_NOT_RESET))
        doubt(context, DOUBT_LEFTOVER, index);

    /* An imported file is not expected to show what the tool did. */
    if (mode == MODE_IMPORTED)
        return;
    if (effects->uncertain)
        doubt(context, DOUBT_FATE, index);
    if (effects->merged && !effects->wraps && operation->tool->keys == FACT_GUESSED)
        doubt(context, DOUBT_ASSUMED_KEY, index);
    if (outcome->telemetry != TELEMETRY_LIKELY)
        doubt_observations(context, index);
}

/* A write that was never sent is not lost to the fault if it was due before the fault. */
static void excuse_early_writes(const struct judge_context *context)
{
    const struct intents *intents = context->trial->rules.intents;
    struct verdict *verdict = context->verdict;
    size_t target = context->trial->target;
    for (size_t i = 0; i < verdict->linking.operation_count; i++) {
        const struct operation *operation = &verdict->linking.operations[i];
        if (operation->attempt_count || !verdict->outcomes[i].omitted)
            continue;
        if (target >= intents->count || intents->items[operation->intent].first->answered.order <
                                            intents->items[target].first->sent.order) {
            verdict->outcomes[i].excused = true;
            doubt(context, DOUBT_SKIPPED, i);
        }
    }
}

static size_t find_unmet(const struct judge_context *context)
{
    const struct link_rules *rules = &context->trial->rules;
    const struct verdict *verdict = context->verdict;
    for (size_t e = 0; e < rules->expectation_count; e++) {
        size_t made = 0;
        for (size_t i = 0; i < verdict->linking.operation_count; i++)
            made += verdict->linking.operations[i].tool == rules->expectations[e].tool &&
                    verdict->outcomes[i].effects.count;
        if (made < rules->expectations[e].operations)
            return e;
    }
    return NOWHERE;
}

static void sum_up(const struct judge_context *context)
{
    const struct trial *trial = context->trial;
    struct verdict *verdict = context->verdict;
    enum ending ending = context->history->ending;
    if (ending == ENDING_RUNNING && !trial->follow_up)
        doubt(context, DOUBT_DEADLINE, verdict->operation);
    bool fair = !(verdict->doubts & UNFAIR_TEST);
    bool claimed = judge_aftermath(context) && ending == ENDING_DONE && fair;

    if (trial->fresh_runs && ending == ENDING_DONE && fair)
        judge_omissions(context);
    verdict->unmet = find_unmet(context);
    verdict->omission = verdict->unmet != NOWHERE;
    for (size_t i = 0; i < verdict->linking.operation_count; i++) {
        struct outcome *outcome = &verdict->outcomes[i];
        verdict->omission |= outcome->omitted;
        if (outcome->omitted && !outcome->excused && claimed)
            outcome->findings |= BIT(FINDING_LOST);
        verdict->findings |= outcome->findings;
    }
    if (verdict->unmet != NOWHERE && claimed)
        verdict->findings |= BIT(FINDING_LOST);
    if (context->history->aftermath.state == STATE_WRONG && claimed)
        verdict->findings |= BIT(FINDING_WRONG_STATE);
    verdict->unresolved = ending != ENDING_DONE;
    if (verdict->unresolved && verdict->operation != NOWHERE && !trial->follow_up && fair) {
        verdict->outcomes[verdict->operation].findings |= BIT(FINDING_UNRESOLVED);
        verdict->findings |= BIT(FINDING_UNRESOLVED);
    }
    verdict->exact = !verdict->unresolved && !verdict->omission && !verdict->doubts &&
                     context->history->aftermath.state != STATE_WRONG &&
                     !(verdict->findings & (BIT(FINDING_DUPLICATE) | BIT(FINDING_KEY_REUSED)));
}

struct verdict judge(const struct history *history, const struct trial *trial)
{
    static const enum decision without_retry[] = { [ENDING_DONE] = DECISION_STOP,
                                                   [ENDING_UNRESOLVED] = DECISION_UNRESOLVED,
                                                   [ENDING_RUNNING] = DECISION_WAIT };
    struct link_rules rules = trial->rules;
    rules.claim_is_bare = trial->fresh_runs && trial->claimed_by_exit && trial->model_told;
    struct verdict verdict = { .linking = link_history(history, &rules),
                               .operation = NOWHERE,
                               .attempt = NOWHERE,
                               .decision = without_retry[history->ending],
                               .retry.attempt = NOWHERE,
                               .open_basis = BASIS_NONE,
                               .asked = NOWHERE,
                               .straggler = NOWHERE,
                               .doubted = NOWHERE };
    verdict.outcomes = xcalloc(verdict.linking.operation_count, sizeof(*verdict.outcomes));
    const struct judge_context context = { history, trial, &verdict };
    find_fault(&context);
    find_telemetry(&context);
    judge_observations(&context);
    count_effects(&context);
    if (trial->rules.mode == MODE_EPISODE)
        judge_undoing(&context);
    for (size_t i = 0; i < verdict.linking.operation_count; i++)
        judge_operation(&context, i);
    if (verdict.operation != NOWHERE)
        judge_first_decision(&context);
    judge_possible_links(&context);
    if (trial->rules.asks_of_repeats)
        judge_repeats(&context);
    if (trial->rules.mode == MODE_IMPORTED)
        judge_imported(&context);
    if (trial->rules.mode == MODE_EPISODE && verdict.fired && history->ending == ENDING_DONE)
        excuse_early_writes(&context);
    sum_up(&context);
    return verdict;
}

void verdict_release(struct verdict *verdict)
{
    linking_release(&verdict->linking);
    free(verdict->outcomes);
    verdict->outcomes = NULL;
}
