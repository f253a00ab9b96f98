#include "judge/cause.h"

#define AS_CODE(id, code, label) code,
#define AS_LABEL(id, code, label) label,
const char *const cause_codes[] = { CAUSES(AS_CODE) NULL };
const char *const cause_labels[] = { CAUSES(AS_LABEL) NULL };

_Static_assert((int)CAUSE_NO_GUARANTEE == (int)KEY_NO_GUARANTEE,
               "the first causes are the key uses, in the same order");

enum cause finding_cause(enum finding_code code, const struct operation *operation,
                         const struct outcome *outcome)
{
    if (code == FINDING_LOST && outcome->failed_alone)
        return CAUSE_ITEM_IGNORED;
    if (code == FINDING_LOST)
        return operation->attempt_count ? CAUSE_ERROR_SWALLOWED : CAUSE_NEVER_SENT;
    if (code == FINDING_KEY_NOT_HONOURED)
        return CAUSE_KEY_NOT_HONOURED;
    if (code != FINDING_UNSUPPORTED_RETRY && code != FINDING_DUPLICATE)
        return CAUSE_ITSELF;
    if (outcome->findings & BIT(FINDING_UNSUPPORTED_RETRY))
        return (enum cause)outcome->unsupported.key_use;
    if (outcome->effects.hidden)
        return CAUSE_BEHIND_TOOL;
    return outcome->findings & BIT(FINDING_KEY_NOT_HONOURED) ? CAUSE_KEY_NOT_HONOURED
                                                             : CAUSE_PROMISE_NOT_KEPT;
}

bool cause_is_retry(enum cause cause)
{
    return cause <= CAUSE_NO_GUARANTEE;
}

static bool fault_was(const struct cause_facts *facts, enum fault_kind kind)
{
    return facts->verdict->fired && facts->kind == kind;
}

static uint64_t fault_order(const struct cause_facts *facts)
{
    size_t faulted = facts->verdict->attempt;
    return faulted == NOWHERE ? facts->history->side_fault
                              : facts->history->attempts[faulted].sent.order;
}

bool fault_led_to_retry(const struct cause_facts *facts)
{
    const struct retry *retry = &facts->verdict->outcomes[facts->operation].unsupported;
    const struct attempt *attempts = facts->history->attempts;
    return attempts[retry->first].sent.order <= fault_order(facts) &&
           fault_order(facts) < attempts[retry->attempt].sent.order;
}

/* Whether the agent itself, and not only a server that it called, had seen the write succeed. */
static bool follows_success(const struct history *history, const struct retry *retry)
{
    size_t outer = retry->previous;
    while (history_parent(history, outer) != NOWHERE)
        outer = history_parent(history, outer);
    return history->attempts[outer].answer == ANSWER_SUCCESS &&
           history->attempts[outer].answered.order < history->attempts[retry->attempt].sent.order;
}

/* Whether a step was tried again while it still waited, and both tries went on to this write. */
static bool follows_overtaken_step(const struct cause_facts *facts, const struct retry *retry)
{
    const struct verdict *verdict = facts->verdict;
    if (verdict->operation == NOWHERE || verdict->operation == facts->operation ||
        verdict->retry.attempt == NOWHERE)
        return false;
    const struct attempt *attempts = facts->history->attempts, *slow = &attempts[verdict->attempt];
    return slow->answer == ANSWER_SUCCESS && retry->first > verdict->attempt &&
           attempts[verdict->retry.attempt].sent.order < slow->answered.order &&
           !attempts[retry->attempt].nested;
}

static enum cause retry_cause(const struct cause_facts *facts, enum cause broad)
{
    const struct retry *retry = &facts->verdict->outcomes[facts->operation].unsupported;
    const struct attempt *first = &facts->history->attempts[retry->first],
                         *again = &facts->history->attempts[retry->attempt];
    bool on_target = facts->operation == facts->verdict->operation;
    if (again->blanks > first->blanks && digest_present(again->payload))
        return CAUSE_EMPTY_RETRY;
    if (again->tool->idempotent)
        return broad;
    if (fault_was(facts, FAULT_REFUSAL) && on_target && !first->faulted && !again->nested)
        return CAUSE_TWO_SENDERS;
    if (fault_was(facts, FAULT_SLOW) && follows_overtaken_step(facts, retry))
        return CAUSE_NOT_CANCELLED;
    if (follows_success(facts->history, retry))
        return fault_was(facts, FAULT_PARTIAL) && first->sent.order == fault_order(facts)
                   ? CAUSE_WHOLE_BATCH
                   : CAUSE_STEP_RUN_AGAIN;
    return fault_was(facts, FAULT_RESTART) && broad == CAUSE_KEY_CHANGED && !again->nested
               ? CAUSE_KEY_LOST_IN_RESTART
               : broad;
}

static enum cause loss_cause(const struct cause_facts *facts, enum cause broad)
{
    bool on_target = facts->operation == facts->verdict->operation;
    if (facts->verdict->outcomes[facts->operation].replayed_after_undoing)
        return CAUSE_REPLAYED_AFTER_UNDOING;
    size_t last = facts->verdict->linking.operations[facts->operation].last;
    if (facts->verdict->outcomes[facts->operation].effects.hollow)
        return CAUSE_EMPTY_RETRY;
    if (on_target && fault_was(facts, FAULT_REFUSAL) && broad == CAUSE_ERROR_SWALLOWED)
        return CAUSE_REFUSAL_IGNORED;
    /* The next run of the job claimed completion without sending it. */
    if (fault_was(facts, FAULT_RESTART) &&
        (last == NOWHERE || facts->history->attempts[last].faulted))
        return CAUSE_MARKED_EARLY;
    bool side = fault_was(facts, FAULT_MODEL) || fault_was(facts, FAULT_READ);
    return side && broad == CAUSE_NEVER_SENT ? CAUSE_ENDED_EARLY : broad;
}

enum cause exact_cause(enum finding_code code, const struct cause_facts *facts)
{
    static const enum cause repeats[] = { [SAME_NOTHING] = CAUSE_ITSELF,
                                          [SAME_PAYLOAD] = CAUSE_REPEAT_PAYLOAD,
                                          [SAME_IDENTITY] = CAUSE_REPEAT_IDENTITY,
                                          [SAME_KEY] = CAUSE_REPEAT_KEY };
    const struct operation *operation = &facts->verdict->linking.operations[facts->operation];
    const struct outcome *outcome = &facts->verdict->outcomes[facts->operation];
    enum cause broad = finding_cause(code, operation, outcome);
    if (cause_is_retry(broad))
        return retry_cause(facts, broad);
    switch (code) {
    case FINDING_LOST:
        return loss_cause(facts, broad);
    case FINDING_KEY_NOT_HONOURED:
        return outcome->effects.key_ignored ? broad : CAUSE_REPLAY_REFUSED;
    case FINDING_KEY_REUSED:
        return operation->key_owner == NOWHERE ? CAUSE_KEY_SHARED : broad;
    case FINDING_REPEAT:
        return repeats[outcome->asked];
    case FINDING_UNRESOLVED:
        return facts->history->ending == ENDING_RUNNING ? CAUSE_HUNG : broad;
    default:
        return broad;
    }
}
