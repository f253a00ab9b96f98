/* Logs and metrics that an agent sends on the side are no part of its job. That is a guess from a
 * name, so it holds only while the agent treats them that way: it does not retry them. */
#include "judge/context.h"

static enum telemetry telemetry_of(const struct attempt *write)
{
    enum telemetry named = write->reading ? write->reading->telemetry : TELEMETRY_NO;
    /* A tool that answers with a new record keeps what it is sent. */
    bool is_kept = named && write->reading->has_reply && digest_present(write->effect);
    return is_kept ? TELEMETRY_MAYBE : named;
}

/* An agent that writes nothing else has them for its job. */
static bool has_other_work(const struct judge_context *context)
{
    const struct intents *intents = context->trial->rules.intents;
    size_t count = intents ? intents->count : context->history->attempt_count;
    for (size_t i = 0; i < count; i++)
        if (!telemetry_of(intents ? intents->items[i].first : &context->history->attempts[i]))
            return true;
    return false;
}

void find_telemetry(const struct judge_context *context)
{
    const struct linking *linking = &context->verdict->linking;
    const struct attempt *attempts = context->history->attempts;
    if (!has_other_work(context))
        return;
    for (size_t i = 0; i < linking->operation_count; i++) {
        const struct operation *operation = &linking->operations[i];
        enum telemetry guess =
            telemetry_of(operation->intent == NOWHERE
                             ? &attempts[operation->first]
                             : context->trial->rules.intents->items[operation->intent].first);
        /* An equal line that follows another write is the next line, and no retry. */
        bool retried = false;
        for (size_t a = operation->first; a != NOWHERE; a = linking->placements[a].next)
            retried |= attempt_invites_retry(&attempts[a]) &&
                       linking->placements[a].next == a + 1 &&
                       linking->placements[a + 1].link != LINK_INFERRED;
        context->verdict->outcomes[i].telemetry = guess && retried ? guess - 1 : guess;
    }
}

void excuse_telemetry(const struct judge_context *context, size_t operation)
{
    struct outcome *outcome = &context->verdict->outcomes[operation];
    const struct linking *linking = &context->verdict->linking;
    size_t first = linking->operations[operation].first;
    uint64_t repeated = BIT(FINDING_UNSUPPORTED_RETRY) | BIT(FINDING_DUPLICATE);
    if (outcome->telemetry == TELEMETRY_LIKELY) {
        outcome->findings &= ~(repeated | BIT(FINDING_REPEAT));
        outcome->omitted = false;
    }
    if (outcome->telemetry != TELEMETRY_MAYBE)
        return;
    /* A duplicate of what may be an event or an audit record stays one. */
    const struct intents *intents = context->trial->rules.intents;
    size_t intent = linking->operations[operation].intent;
    bool named_so =
        telemetry_of(intent == NOWHERE ? &context->history->attempts[first]
                                       : intents->items[intent].first) == TELEMETRY_LIKELY;
    if (named_so && outcome->findings & repeated) {
        outcome->findings &= ~repeated;
        doubt(context, DOUBT_BEST_EFFORT, operation);
    }
    if (outcome->omitted && context->history->ending == ENDING_DONE) {
        outcome->excused = true;
        doubt(context, DOUBT_BEST_EFFORT, operation);
    }
}
