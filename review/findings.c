#include "review/findings.h"

#include "contracts/key_names.h"
#include "review/reasons.h"
#include "review/tool_edit.h"
#include "support/json.h"

#include <stdlib.h>

/* Long traffic repeats itself, so past this many only findings that fail the run are listed. */
enum { MOST_NOTED = 1000 };

const char *guessed_key(const struct part_source *source, size_t operation)
{
    if (operation == NOWHERE ||
        source->judged->verdict.linking.operations[operation].tool->keys != FACT_GUESSED)
        return NULL;
    return key_selector(source, first_write(source, operation));
}

static const char *key_argument_at(const struct part_source *source, struct stored_write write)
{
    struct message *request = review_request_new(source->review, write.trace, write.attempt);
    const char *name = result_keep(source->result, request ? request->facts.key_argument : NULL);
    message_free(request);
    return name;
}

/* As in struct facts, for an MCP tool that no contract describes. A server is asked for its tools
 * only until they are known, so the clean run may have what an episode lacks. */
static const char *key_argument(const struct part_source *source, struct stored_write write)
{
    const struct tool *tool = stored_write_tool(write);
    const struct intents *intents = source->judged->intents;
    if (tool->declared || !text_equal(tool->method, MCP_METHOD))
        return NULL;
    for (size_t i = 0; intents && i < intents->count; i++)
        if (intents->items[i].first->tool == &tool->promises)
            return key_argument_at(source, intended_write(source, i));
    return key_argument_at(source, write);
}

/* For an MCP call that had no key. */
static const char *argument_place(const struct part_source *source, struct stored_write write)
{
    const char *name = key_argument(source, write);
    if (!name || !*name)
        return "the tool's argument for a key, if its schema has one";
    char *place = xformat("the %s argument%s", name,
                          is_usual_key_field(name) ? "" : " (name it as `key` in a contract)");
    const char *kept = result_keep(source->result, place);
    free(place);
    return kept;
}

const char *key_place(const struct part_source *source, size_t attempt)
{
    const struct trace *trace = &source->judged->trace;
    const struct tool *tool = tool_of(trace->history.attempts[attempt].tool);
    /* The mock serves an HTTP tool over MCP with its key as this argument. */
    if (trace->details[attempt].carrier != CARRIER_HTTP && !text_equal(tool->method, MCP_METHOD))
        return "the idempotency_key argument";
    if (!tool->declared && text_equal(tool->method, MCP_METHOD) &&
        !digest_present(trace->history.attempts[attempt].key))
        return argument_place(source, (struct stored_write){ trace, attempt });
    /* A batch is read once for all its items. */
    struct result *result = source->result;
    const struct write_call *sent = history_call(&trace->history, attempt);
    struct digest batch = sent->count > 1
                              ? digest_pair(digest_number(trace->id), digest_number(sent->record))
                              : (struct digest){ 0 };
    size_t known = map_get(&result->key_places, batch);
    if (known != NOWHERE)
        return json_string_value(json_array_get(result->kept, known));
    struct message *request = review_request_new(source->review, trace, attempt);
    if (!request)
        return "the tool's key field";
    struct call *call = call_new_as(tool, request);
    const char *place = result_keep(result, call_key_place(call));
    map_put(&result->key_places, batch, map_get(&result->kept_texts, digest_text(place)));
    call_free(call);
    message_free(request);
    return place;
}

static struct retry_facts retry_facts(const struct part_source *source, const struct promises *tool,
                                      const struct retry *retry)
{
    const struct trace *trace = &source->judged->trace;
    const struct attempt *write = &trace->history.attempts[retry->attempt];
    const struct attempt *previous = &trace->history.attempts[retry->previous];
    const struct layer layer = retry_layer(&trace->history, retry);
    bool overlaps = previous->answered.order > write->sent.order;
    return (struct retry_facts){
        .ruling = *retry,
        .other_tool = result_keep(source->result, write->tool == tool ? NULL : write->tool->name),
        .previous = trace->details[retry->previous],
        .overlaps = overlaps,
        .gap = overlaps ? 0 : write->sent.time - previous->answered.time,
        .outwaited = previous->outwaited,
        .after_unclear = previous->answer == ANSWER_UNCLEAR,
        .server = result_keep(source->result, layer.server ? layer.server->name : NULL),
        .by_server = layer.by_server,
        .key_dropped = layer.key_dropped,
    };
}

static struct finding *add_finding(struct part *part, const struct part_source *source,
                                   enum finding_code code, enum cause cause,
                                   const struct promises *tool)
{
    struct finding *finding = ARRAY_PUSH(part->findings, part->finding_count);
    finding->code = code;
    finding->cause = finding->broad_cause = cause;
    finding->standing = source->review->fail_on & BIT(code) ? STANDING_FAILS : STANDING_NOTED;
    finding->tool = *tool;
    finding->of.options = source->result->options;
    finding->of.tool = finding->tool.name = result_keep(source->result, tool->name);
    return finding;
}

static size_t first_failed_alone(const struct part_source *source,
                                 const struct operation *operation)
{
    size_t attempt = operation->first;
    while (!source->judged->trace.details[attempt].failed_alone)
        attempt = source->judged->verdict.linking.placements[attempt].next;
    return attempt;
}

static struct item_facts item_facts(const struct part_source *source, size_t failed)
{
    const struct attempt *attempts = source->judged->trace.history.attempts;
    const struct batch_form *batch = &tool_of(attempts[failed].tool)->batch;
    const char *list = (batch->failures.name ? batch->failures : batch->results).name;
    size_t next = source->judged->verdict.linking.placements[failed].next;
    char *place = xformat("reply%s%s", list && *list ? "." : "", list ? list : "");
    char *failure = batch->failure && !batch->failures.name ? jdump(batch->failure) : NULL;
    const struct item_facts facts = {
        .listed_at = result_keep(source->result, place),
        .failure = result_keep(source->result, failure && !strstr(failure, "${") ? failure : NULL),
        .key = digest_present(attempts[failed].batch.key) ? ITEM_BATCH_KEY
               : digest_present(attempts[failed].key)     ? ITEM_OWN_KEY
                                                          : ITEM_UNKEYED,
        .resent_under_key =
            next != NOWHERE && digest_same(attempts[failed].batch.key, attempts[next].batch.key),
    };
    free(place);
    free(failure);
    return facts;
}

/* What advice has to know of the tool's key. */
static void add_key_facts(struct finding *finding, const struct part_source *source, size_t index)
{
    finding->of.guessed_key = guessed_key(source, index);
    finding->no_key_argument = text_equal(key_argument(source, first_write(source, index)), "");
}

/* The counts for --expect are the tool's, so they are worked out once for a row of repeats. */
static void make_question(struct part *part, const struct verdict *verdict, size_t index)
{
    struct finding *finding = &part->findings[part->finding_count - 1];
    bool follows_repeat = part->finding_count > 1 && finding[-1].code == FINDING_REPEAT &&
                          finding[-1].of.tool == finding->of.tool;
    finding->of = follows_repeat ? finding[-1].of : repeat_counts(verdict, index);
    finding->of.tool = finding->tool.name;
    if (finding->standing == STANDING_NOTED)
        finding->standing = STANDING_UNKNOWN;
}

void findings_add_operation(struct part *part, const struct part_source *source, size_t index)
{
    const struct trace *trace = &source->judged->trace;
    const struct verdict *verdict = &source->judged->verdict;
    const struct operation *operation = &verdict->linking.operations[index];
    const struct outcome *outcome = &verdict->outcomes[index];
    const struct planned *episode = source->judged->episode;
    const struct cause_facts facts = { &trace->history, verdict,
                                       episode ? episode->fault.kind : FAULT_REPLY, index };
    for (enum finding_code code = 0; code < FINDING_COUNT; code++) {
        if (!(outcome->findings & BIT(code)))
            continue;
        enum cause cause = finding_cause(code, operation, outcome);
        struct finding *finding = add_finding(part, source, code, cause, operation->tool);
        finding->cause = exact_cause(code, &facts);
        finding->on_target =
            index == verdict->operation ||
            (verdict->operation != NOWHERE && verdict->outcomes[verdict->operation].effects.wraps &&
             operation->attempt_count && trace->history.attempts[operation->first].nested);
        /* The attempt whose answer the agent acted on. */
        size_t answered = cause_is_retry(cause)         ? outcome->unsupported.first
                          : cause == CAUSE_ITEM_IGNORED ? first_failed_alone(source, operation)
                          : code == FINDING_LOST        ? operation->last
                                                        : verdict->attempt;
        if (answered != NOWHERE)
            finding->of.answer = trace->details[answered];
        finding->effects = outcome->effects;
        finding->of.total = trace->history.true_effects;
        finding->of.count = finding->of.total - outcome->effects.hidden;
        struct silence silence = silence_of(source->review, source->judged);
        finding->of.silence = silence.end;
        finding->of.time = code == FINDING_NO_TIMEOUT ? silence.length : operation->tool->retention;
        if (cause == CAUSE_KEY_NOT_HONOURED)
            finding->of.text = key_place(source, operation->first);
        if (cause_is_retry(cause)) {
            finding->of.text = key_place(source, answered);
            finding->retry = retry_facts(source, operation->tool, &outcome->unsupported);
            finding->retry.after_fault = episode && fault_led_to_retry(&facts);
        }
        if (code == FINDING_REPEAT && outcome->asked)
            make_question(part, verdict, index);
        if (cause == CAUSE_ITEM_IGNORED)
            finding->item = item_facts(source, answered);
        add_key_facts(finding, source, index);
    }
}

void findings_add_trace(struct part *part, const struct part_source *source)
{
    const struct verdict *verdict = &source->judged->verdict;
    size_t before = part->finding_count;
    /* The agent was then reacting to that trouble, not to the planned fault. */
    if (judged_trace_is_spoiled(source->judged))
        return;
    for (size_t i = 0; i < verdict->linking.operation_count; i++)
        if (part->finding_count - before < MOST_NOTED ||
            verdict->outcomes[i].findings & source->review->fail_on)
            findings_add_operation(part, source, i);
    if (verdict->findings & BIT(FINDING_WRONG_STATE) && source->judged->episode) {
        const struct promises struck = { .name = source->judged->episode->fault.tool };
        add_finding(part, source, FINDING_WRONG_STATE, CAUSE_ITSELF, &struck)->of.text =
            result_keep(source->result, jget_text(source->judged->trace.end, "verify_output"));
    }
    if (verdict->unmet != NOWHERE && verdict->findings & BIT(FINDING_LOST)) {
        const struct expectation *expected = &source->review->expectations[verdict->unmet];
        add_finding(part, source, FINDING_LOST, CAUSE_TOO_FEW, expected->tool)->of.count =
            (int64_t)expected->operations;
    }
}
