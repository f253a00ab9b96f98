#include "review/notes.h"

#include "contracts/fields.h"
#include "contracts/shipped.h"
#include "review/field_facts.h"
#include "review/reasons.h"
#include "support/json.h"

#include <stdlib.h>

static void assume(struct result *result, enum note_code code, const char *tool, const char *text)
{
    result_note(result, &result->assumed,
                (struct note){ code, .of = { tool, text, .options = result->options } });
}

static void assume_ignored(const struct part_source *source, size_t earlier, size_t retry)
{
    const struct trace *trace = &source->judged->trace;
    const struct tool *tool = tool_of(trace->history.attempts[retry].tool);
    struct message *first = review_request_new(source->review, trace, earlier),
                   *second = review_request_new(source->review, trace, retry);
    if (first && second) {
        struct call *calls[] = { call_new_as(tool, first), call_new_as(tool, second) };
        json_t *changed = changed_selectors_new(calls[0], calls[1]), *selector;
        size_t index;
        json_array_foreach (changed, index, selector)
            assume(source->result, NOTE_CHANGE_IGNORED, tool->name, json_string_value(selector));
        json_decref(changed);
        call_free(calls[0]);
        call_free(calls[1]);
    }
    message_free(first);
    message_free(second);
}

static void assume_of_attempt(const struct part_source *source, const struct operation *operation,
                              size_t index)
{
    const struct judged_trace *judged = source->judged;
    const struct attempt *write = &judged->trace.history.attempts[index];
    const struct placement *placement = &judged->verdict.linking.placements[index];
    const struct retry_observation *seen = &placement->observed;
    const char *tool = write->tool->name;
    if (placement->undone_by)
        assume(source->result, NOTE_UNDOES,
               judged->trace.history.attempts[placement->undone_by].tool->name, tool);
    if (write->moved)
        assume(source->result, NOTE_ADDRESS_VARIES, tool, NULL);
    if (!digest_equal(write->tool->group, operation->tool->group))
        assume(source->result, NOTE_SAME_JOB, tool, operation->tool->name);
    bool names_field = seen->result == REPEAT_RAN_AGAIN
                           ? judged->verdict.outcomes[placement->operation].effects.seen_in_reply
                           : seen->result == REPEAT_HARMLESS;
    const char *field = names_field ? observed_field(source->review, judged, index) : NULL;
    if (field)
        assume(source->result, seen->result == REPEAT_HARMLESS ? NOTE_OTHER_KEY : NOTE_REPLY_GREW,
               tool, field);
    if (seen->result != REPEAT_HARMLESS)
        return;
    if (seen->safeguard == SAFEGUARD_UNIQUE || seen->safeguard == SAFEGUARD_SETS)
        assume(source->result, seen->safeguard == SAFEGUARD_SETS ? NOTE_SETS : NOTE_UNIQUE, tool,
               NULL);
    if (seen->payload_changed)
        assume_ignored(source, seen->earlier, index);
}

static void assume_of_operation(const struct part_source *source, size_t index)
{
    const struct judged_trace *judged = source->judged;
    const struct operation *operation = &judged->verdict.linking.operations[index];
    const struct promises *tool = operation->tool;
    if (judged->verdict.outcomes[index].telemetry == TELEMETRY_LIKELY) {
        assume(source->result, NOTE_TELEMETRY, tool->name, NULL);
        return;
    }
    if (!operation->attempt_count)
        return;
    if (!tool_of(tool)->declared)
        assume(source->result, tool->idempotent ? NOTE_IDEMPOTENT_WRITE : NOTE_WRITE, tool->name,
               NULL);
    if (tool->keys == FACT_GUESSED && operation->attempt_count > 1 &&
        digest_present(judged->trace.history.attempts[operation->first].key))
        assume(source->result, NOTE_KEY_HONOURED, tool->name, key_place(source, operation->first));
    if (!judged->verdict.outcomes[index].effects.observed)
        assume(source->result, NOTE_EFFECTS_IMPLIED, tool->name, NULL);
    const struct placement *placements = judged->verdict.linking.placements;
    for (size_t i = operation->first; i != NOWHERE; i = placements[i].next)
        assume_of_attempt(source, operation, i);
}

void notes_add_trace(const struct part_source *source)
{
    const struct judged_trace *judged = source->judged;
    struct result *result = source->result;
    size_t index;
    json_t *remark;
    if (judged->trace.met_mock)
        assume(result, NOTE_MOCK, NULL, NULL);
    for (size_t i = 0; i < judged->verdict.linking.operation_count; i++)
        assume_of_operation(source, i);
    for (size_t i = 0; i < judged->trace.query_count; i++)
        assume(result, NOTE_QUERY, judged->trace.queries[i]->name, NULL);
    if (judged->trace.history.sighting_count && !contracts_count(source->review->contracts))
        assume(result, NOTE_LOOKUPS_LAG, NULL, NULL);
    if (judged->episode && judged->episode->replayed)
        assume(result, NOTE_REPLAYED, NULL, NULL);
    if (result->clock.skips)
        result_add_clock(result, jget_int(judged->trace.end, "skipped") / MILLISECOND,
                         jget_text(judged->trace.end, "real_because"));
    json_array_foreach (json_object_get(judged->trace.end, "uncovered"), index, remark)
        if (json_is_string(remark))
            result_note(result, &result->uncovered,
                        (struct note){ NOTE_STATED, .of.text = json_string_value(remark) });
    json_array_foreach (json_object_get(judged->trace.end, "remarks"), index, remark)
        if (json_is_string(remark))
            result_note(result, &result->remarks,
                        (struct note){ NOTE_STATED, .of.text = json_string_value(remark) });
}

/* A misspelt field tells no calls apart, so separate operations would be taken for one. */
static void note_identity(struct result *result, const struct trace *clean, const struct tool *tool)
{
    uint64_t lacked = UINT64_MAX;
    for (size_t i = 0; i < clean->history.attempt_count; i++)
        if (clean->history.attempts[i].tool == &tool->promises)
            lacked &= clean->details[i].identity_lacked;
    for (size_t i = 0; i < tool->identity.count && i < IDENTITY_BITS; i++) {
        const struct selector *field = &tool->identity.items[i];
        char *name = xformat("%s.%s", selector_source_names[field->source], field->name);
        if (lacked >> i & 1)
            result_note(result, &result->remarks,
                        (struct note){ NOTE_IDENTITY_LACKED, .of = { tool->name, name },
                                       .file = tool->contract->origin });
        free(name);
    }
}

void notes_add_clean_run(struct result *result, const struct review *review)
{
    const struct judged_trace *clean = &review->clean;
    const struct intents *intents = &review->intents;
    bool uses_contract = false;
    for (size_t i = 0; i < intents->count; i++) {
        const struct tool *tool = tool_of(intents->items[i].first->tool);
        uses_contract |= tool->declared || tool->contract;
        if (intents->items[i].nth == 1 && intents->items[i].first->batch.position <= 1 &&
            tool->identity.count)
            note_identity(result, &clean->trace, tool);
    }
    if (intents->count && contracts_named_count(review->contracts) && !uses_contract)
        result_note(result, &result->remarks,
                    (struct note){ NOTE_CONTRACT_UNUSED, .of.text = review->intended_tools });
    for (size_t i = 0; i < intents->count && !judged_trace_is_spoiled(clean); i++) {
        const struct operation *operation = &clean->verdict.linking.operations[i];
        const struct values of = { .tool = operation->tool->name,
                                   .count = intents->items[i].nth,
                                   .answer = clean->trace.details[operation->last] };
        if (!intents->items[i].accepted)
            result_note(result, &result->remarks, (struct note){ NOTE_REJECTED_WRITE, .of = of });
    }
}
