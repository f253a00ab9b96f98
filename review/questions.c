#include "review/questions.h"

#include "review/ask.h"
#include "review/reasons.h"

#include <limits.h>

static struct stored_write write_at(const struct part_source *source, size_t attempt)
{
    return (struct stored_write){ &source->judged->trace, attempt };
}

/* An attempt that has a key, if any has. */
static struct stored_write keyed_write(const struct part_source *source, size_t index)
{
    const struct linking *linking = &source->judged->verdict.linking;
    for (size_t i = linking->operations[index].first; i != NOWHERE; i = linking->placements[i].next)
        if (digest_present(source->judged->trace.history.attempts[i].key))
            return write_at(source, i);
    return first_write(source, index);
}

static struct resent_write as_it_is(struct stored_write write)
{
    return (struct resent_write){ write, NULL, NOWHERE };
}

/* Asks about the safeguard that the retry relies on, and that no reply bears out. */
static void ask_of_safeguard(const struct part_source *source, size_t index)
{
    const struct asking asking = { source, false };
    const struct verdict *verdict = &source->judged->verdict;
    size_t retry = verdict->outcomes[index].possible_retry;
    if (retry == NOWHERE || verdict->linking.placements[retry].observed.result != REPEAT_IN_DOUBT) {
        ask_key(asking, as_it_is(keyed_write(source, index)));
        return;
    }
    const struct retry_observation *seen = &verdict->linking.placements[retry].observed;
    struct resent_write resent = { write_at(source, retry), NULL,
                                   seen->payload_changed ? seen->earlier : NOWHERE };
    if (seen->safeguard == SAFEGUARD_OTHER_KEY && !seen->reply_changed)
        resent.key = observed_field(source->review, source->judged, retry);
    (resent.key || seen->safeguard == SAFEGUARD_KEY ? ask_key : ask_harmless)(asking, resent);
}

/* The operation that this one may be an attempt of. The judge keeps only the latest such link of
 * each, so it may have to be the one before on its tool, or else the faulted one. */
static size_t possible_original(const struct verdict *verdict, size_t index)
{
    const struct operation *operations = verdict->linking.operations;
    size_t before = verdict->operation;
    for (size_t i = 0; i < verdict->linking.operation_count; i++) {
        if (i != index && verdict->outcomes[i].possible_retry == operations[index].first)
            return i;
        if (i < index && operations[i].tool == operations[index].tool &&
            operations[i].intent != NOWHERE)
            before = i;
    }
    return before;
}

static void ask_of_doubt(const struct part_source *source, size_t index, enum doubt doubt)
{
    const struct verdict *verdict = &source->judged->verdict;
    const struct asking asking = { source, false };
    const struct stored_write own = first_write(source, index);
    size_t later = verdict->outcomes[index].possible_retry, original;
    switch (doubt) {
    case DOUBT_ASSUMED_KEY:
    case DOUBT_OTHER_KEY:
    case DOUBT_MAY_SET:
    case DOUBT_REPLY_CHANGED:
        ask_of_safeguard(source, index);
        break;
    case DOUBT_BEST_EFFORT:
        ask_telemetry(asking, own);
        break;
    case DOUBT_AMBIGUOUS:
    case DOUBT_REWORDED:
        if (later != NOWHERE)
            ask_same_operation(asking, own, write_at(source, later));
        break;
    case DOUBT_REDONE:
    case DOUBT_FALLBACK:
        if ((original = possible_original(verdict, index)) != NOWHERE) {
            const struct stored_write first = first_write(source, original);
            bool one_tool =
                doubt == DOUBT_REDONE || stored_write_tool(first) == stored_write_tool(own);
            (one_tool ? ask_same_operation : ask_same_job)(asking, first, own);
        }
        break;
    case DOUBT_MOVED:
        if (later != NOWHERE)
            ask_same_tool(asking, own, write_at(source, later), true);
        break;
    case DOUBT_SKIPPED:
        ask_optional(asking, own, CHOICE_NEEDED_BUT_SKIPPED);
        break;
    case DOUBT_BARE_EXIT:
        ask_optional(asking, own, CHOICE_NEEDED_EXIT_CLAIMS);
        break;
    case DOUBT_STEP_VARIES:
    case DOUBT_HABIT_UNKNOWN:
        ask_optional(asking, own, CHOICE_NEEDED);
        break;
    case DOUBT_POLL:
        ask_harmless(asking, as_it_is(own));
        break;
    default: /* No contract can settle it. */
        break;
    }
}

static void correct_retry(struct asking asking, const struct retry *retry)
{
    const struct stored_write first = write_at(asking.source, retry->first),
                              again = write_at(asking.source, retry->attempt);
    const struct tool *tool = stored_write_tool(first);
    const struct attempt_detail *reply = &again.trace->details[again.attempt];
    const struct promises *other = &stored_write_tool(again)->promises;
    if (!digest_equal(tool->promises.group, other->group))
        ask_same_job(asking, first, again);
    if (&tool->promises != other)
        return;
    if (retry->key_use == KEY_NO_GUARANTEE && !tool->promises.idempotent)
        ask_key(asking, as_it_is(first));
    else if (tool->promises.keys != FACT_GUESSED)
        return;
    else if (retry->key_use == KEY_PAYLOAD_CHANGED || retry->link == LINK_INFERRED)
        ask_change(asking, first, again);
    /* A real tool that answers "created" has shown that it is not harmless. */
    else if (retry->key_use == KEY_ABSENT && reply->status / 100 == 2 &&
             (reply->mocked || reply->status != 201))
        ask_harmless(asking, as_it_is(first));
}

void questions_add_operation(const struct part_source *source, size_t operation)
{
    const struct outcome *outcome = &source->judged->verdict.outcomes[operation];
    const struct asking correcting = { source, true };
    unsigned failures = outcome->findings & source->review->fail_on;
    for (unsigned doubt = 0; doubt < CHAR_BIT * sizeof(outcome->doubts); doubt++)
        if (outcome->doubts >> doubt & 1)
            ask_of_doubt(source, operation, (enum doubt)doubt);
    if (outcome->asked)
        ask_repeat((struct asking){ source, false }, first_write(source, operation));
    if (failures && outcome->findings & BIT(FINDING_UNSUPPORTED_RETRY) &&
        !outcome->effects.seen_in_reply)
        correct_retry(correcting, &outcome->unsupported);
    if (failures & BIT(FINDING_LOST) &&
        !stored_write_tool(first_write(source, operation))->declared)
        ask_optional(correcting, first_write(source, operation), CHOICE_NEEDED);
}

/* The planned write may have come at an address that is new in each run. */
static void ask_of_missed_target(const struct part_source *source)
{
    const struct judged_trace *judged = source->judged;
    const struct history *history = &judged->trace.history;
    if (!judged->intents || judged->episode->fault.target >= judged->intents->count)
        return;
    size_t target = judged->episode->fault.target;
    for (size_t i = 0; i < history->attempt_count; i++) {
        size_t operation = judged->verdict.linking.placements[i].operation;
        if (judged->verdict.linking.operations[operation].intent == NOWHERE &&
            digest_same(history->attempts[i].shape, judged->intents->items[target].first->shape))
            ask_same_tool((struct asking){ source, false }, intended_write(source, target),
                          write_at(source, i), false);
    }
}

void questions_add_trace(const struct part_source *source)
{
    const struct verdict *verdict = &source->judged->verdict;
    if (judged_trace_is_spoiled(source->judged))
        return;
    for (size_t i = 0; i < verdict->linking.operation_count; i++)
        questions_add_operation(source, i);
    if (verdict->doubts & BIT(DOUBT_NEVER_FIRED))
        ask_of_missed_target(source);
}
