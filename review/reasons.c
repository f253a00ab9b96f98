#include "review/reasons.h"

#include "review/field_facts.h"
#include "support/json.h"

#include <stdlib.h>

static bool id_came_from_two_processes(const struct judged_trace *judged, size_t operation)
{
    const struct linking *linking = &judged->verdict.linking;
    for (size_t i = linking->operations[operation].first; i != NOWHERE;
         i = linking->placements[i].next)
        if (judged->trace.history.attempts[i].effect_unsure &&
            judged->trace.details[i].carrier == CARRIER_MCP_STDIO)
            return true;
    return false;
}

const char *observed_field(const struct review *review, const struct judged_trace *judged,
                           size_t retry)
{
    const struct trace *trace = &judged->trace;
    const struct retry_observation *seen = &judged->verdict.linking.placements[retry].observed;
    bool in_reply = seen->reply_changed || seen->result == REPEAT_RAN_AGAIN;
    struct message *message =
        !seen->field ? NULL
        : in_reply   ? store_message(review->store, trace->id, trace->details[retry].reply)
                     : review_request_new(review, trace, retry);
    if (!message)
        return NULL;
    struct call *call =
        in_reply ? NULL : call_new_as(tool_of(trace->history.attempts[retry].tool), message);
    char *selector =
        call ? field_selector_new(call, seen->field) : reply_selector_new(message, seen->field);
    const char *kept = selector ? contracts_keep(review->contracts, selector) : NULL;
    free(selector);
    call_free(call);
    message_free(message);
    return kept;
}

struct reason trace_reason(const struct review *review, const struct judged_trace *judged)
{
    const struct verdict *verdict = &judged->verdict;
    const struct fault *fault = judged->episode ? &judged->episode->fault : &(struct fault){ 0 };
    const char *stated = jget_text(judged->trace.end, "problem");
    if (judged_trace_is_spoiled(judged))
        return (struct reason){ stated ? REASON_STATED : REASON_INTERRUPTED, .of.text = stated,
                                .output =
                                    !judged->episode && jget_bool(judged->trace.end, "model_failed")
                                        ? json_object_get(judged->trace.end, "output")
                                        : NULL };
    if (verdict->doubt == DOUBT_NONE)
        return (struct reason){ .code = REASON_NONE };
    struct silence silence = silence_of(review, judged);
    struct reason reason = {
        .code = REASON_DOUBT,
        .doubt = verdict->doubt,
        .of = { .tool =
                    fault->tool || verdict->doubt != DOUBT_NEVER_FIRED ? fault->tool : ANY_WRITE,
                .count = fault->nth,
                .total = judged->trace.history.true_effects,
                .silence = silence.end,
                .time = verdict->doubt == DOUBT_DEADLINE ? jget_int(review->run, "deadline")
                                                         : silence.length },
        .served = review->served,
        .lone = !judged->intents,
    };
    if (verdict->doubt == DOUBT_STRAGGLER)
        reason.of.text = json_string_value(
            json_array_get(json_object_get(judged->trace.end, "stragglers"), verdict->straggler));
    if (verdict->doubt == DOUBT_BRIEF_QUIET)
        reason.of.time = jget_int(judged->trace.end, "brief_quiet");
    if (verdict->doubt == DOUBT_BRIEF_QUIET && judged->trace.history.aftermath.confirmed)
        reason.of.text = "--until";
    reason.of.options = json_object_get(review->run, "options");
    if (verdict->doubt == DOUBT_BARE_EXIT)
        reason.output = json_object_get(judged->trace.end, "output");
    if (verdict->doubt == DOUBT_HABIT_UNKNOWN) {
        reason.of.count = (int64_t)review->fresh_runs.finished;
        reason.of.total = FRESH_RUNS_NEEDED;
    }
    if (verdict->doubt == DOUBT_OTHER_KEY || verdict->doubt == DOUBT_REPLY_CHANGED)
        reason.of.text =
            observed_field(review, judged, verdict->outcomes[verdict->doubted].possible_retry);
    if (verdict->doubted != NOWHERE) {
        reason.of.tool = verdict->linking.operations[verdict->doubted].tool->name;
        size_t last = verdict->linking.operations[verdict->doubted].last;
        reason.mocked = last != NOWHERE && judged->trace.details[last].mocked;
        reason.two_processes = id_came_from_two_processes(judged, verdict->doubted);
    }
    return reason;
}

struct reason clean_run_reason(const struct review *review, const struct judged_trace *clean)
{
    const struct trace *trace = &clean->trace;
    struct intents intents = intents_of(&trace->history, &clean->verdict);
    enum clean_flaw flaw = clean_run_flaw(&(struct clean_facts){
        &trace->history, &clean->verdict, &intents, review->unknown_tool, review->served });
    intents_release(&intents);
    if (judged_trace_is_spoiled(clean) || flaw == CLEAN_SOUND || flaw == CLEAN_DOUBTED)
        return trace_reason(review, clean);
    struct reason reason = {
        .code = REASON_CLEAN_RUN,
        .flaw = flaw,
        .of = { .tool = review->unknown_tool,
                .options = json_object_get(review->run, "options"),
                .text = jget_text(trace->end, "refused"),
                .count = jget_int(trace->end, "reads") + (int64_t)trace->lookups,
                .total = jget_int(trace->end, "status"),
                .time = jget_int(review->run, "deadline") },
        .served = review->served || jget_bool(review->run, "in_process"),
        .mocked = trace->met_mock,
        .wrote = trace->history.attempt_count,
        .seed = flaw == CLEAN_UNKNOWN_TOOL ? NULL : jget_text(trace->end, "missing_seed"),
    };
    if (flaw == CLEAN_ALL_REJECTED)
        reason.of.answer = trace->details[trace->history.attempt_count - 1];
    if (flaw == CLEAN_ALL_REJECTED || flaw == CLEAN_UNKNOWN_TOOL)
        reason.of.text = review->intended_tools;
    else
        reason.output = json_object_get(trace->end, "output");
    return reason;
}

struct reason unseeded_reason(const struct review *review)
{
    const struct trace *trace = &review->clean.trace;
    const struct clean_facts clean = { .verdict = &review->clean.verdict,
                                       .intents = &review->intents };
    bool *not_found = xcalloc(trace->history.attempt_count, sizeof(*not_found));
    for (size_t i = 0; i < trace->history.attempt_count; i++)
        not_found[i] = trace->details[i].mocked && trace->details[i].status == 404;
    size_t intent = clean_run_unseeded(&clean, not_found);
    free(not_found);
    if (intent == NOWHERE || jget_bool(review->run, "some_tools"))
        return (struct reason){ .code = REASON_NONE };
    return (struct reason){ REASON_UNSEEDED, .of.options = json_object_get(review->run, "options"),
                            .of.tool = review->intents.items[intent].first->tool->name,
                            .seed = jget_text(trace->end, "missing_seed") };
}

struct values repeat_counts(const struct verdict *verdict, size_t operation)
{
    const struct promises *tool = verdict->linking.operations[operation].tool;
    struct values counts = { .tool = tool->name };
    for (size_t i = 0; i < verdict->linking.operation_count; i++) {
        enum sameness sameness = verdict->outcomes[i].asked;
        if (verdict->linking.operations[i].tool != tool || !verdict->outcomes[i].effects.count)
            continue;
        counts.total += 1 + (sameness == SAME_KEY);
        counts.count += sameness == SAME_NOTHING || sameness == SAME_KEY;
    }
    return counts;
}

struct reason repeat_reason(const struct review *review)
{
    const struct verdict *verdict = &review->clean.verdict;
    if (verdict->asked == NOWHERE)
        return (struct reason){ .code = REASON_NONE };
    return (struct reason){ REASON_REPEAT, .of = repeat_counts(verdict, verdict->asked) };
}
