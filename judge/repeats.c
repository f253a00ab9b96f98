/* An agent may do a step twice with no fault at all, or mean two equal ones. Only the user knows
 * which, so each such repeat in a clean run is a question until they have said. */
#include "judge/context.h"

static bool is_answered(const struct link_rules *rules, const struct promises *tool)
{
    for (size_t i = 0; i < rules->expectation_count; i++)
        if (rules->expectations[i].tool == tool)
            return true;
    return tool->repeats != REPEATS_UNSAID;
}

/* A key that is made from the payload silently drops the second of two equal orders. */
static bool resends_finished_key(const struct judge_context *context,
                                 const struct operation *operation)
{
    struct retry_walk walk =
        retry_walk_start(context->history, &context->verdict->linking, operation);
    while (retry_walk_next(&walk))
        if (walk.retry.basis == BASIS_SAME_KEY && walk.retry.evidence == EVIDENCE_COMMITTED)
            return true;
    return false;
}

void judge_repeats(const struct judge_context *context)
{
    struct verdict *verdict = context->verdict;
    struct map done = { 0 }; /* payloads and identities that took effect */
    for (size_t i = 0; i < verdict->linking.operation_count; i++) {
        const struct operation *operation = &verdict->linking.operations[i];
        const struct attempt *write = &context->history->attempts[operation->first];
        struct outcome *outcome = &verdict->outcomes[i];
        if (operation->tool->idempotent || !outcome->effects.count ||
            outcome->telemetry == TELEMETRY_LIKELY)
            continue;
        enum sameness sameness =
            map_get(&done, write->payload) != NOWHERE || map_get(&done, write->steady) != NOWHERE
                ? SAME_PAYLOAD
            : map_get(&done, write->identity) != NOWHERE ? SAME_IDENTITY
            : resends_finished_key(context, operation)   ? SAME_KEY
                                                         : SAME_NOTHING;
        map_put(&done, write->payload, i);
        map_put(&done, write->steady, i);
        map_put(&done, write->identity, i);
        if (sameness == SAME_KEY && operation->tool->repeats == REPEATS_MEANT)
            outcome->findings |= BIT(FINDING_KEY_REUSED);
        if (sameness == SAME_NOTHING || is_answered(&context->trial->rules, operation->tool))
            continue;
        outcome->findings |= BIT(FINDING_REPEAT);
        outcome->asked = sameness;
        if (verdict->asked == NOWHERE)
            verdict->asked = i;
    }
    map_release(&done);
}
