#include "review/sweep_result.h"

#include "contracts/mail.h"
#include "contracts/shipped.h"
#include "review/coverage.h"
#include "review/import_result.h"
#include "review/notes.h"
#include "review/questions.h"
#include "review/reasons.h"
#include "support/json.h"

/* Of what `serve` only recorded, which may be millions of calls. */
enum { MOST_RECORDED_LISTED = 1000 };

/* The rounds of an MCP call that asked for more input are one attempt. */
static size_t attempts_of(const struct judged_trace *judged, size_t operation)
{
    const struct linking *linking = &judged->verdict.linking;
    size_t count = 0;
    for (size_t i = linking->operations[operation].first; i != NOWHERE;
         i = linking->placements[i].next)
        count += judged->trace.details[i].kind != REPLY_NEEDS_INPUT ||
                 linking->placements[i].next == NOWHERE;
    return count;
}

/* The clean run's entry for an operation of an episode, if the result has it. */
static const struct operation_count *clean_entry(const struct part_source *source,
                                                 const struct operation *operation)
{
    const struct part *clean = &source->result->clean;
    return source->judged->intents == &source->review->intents &&
                   operation->intent < clean->operation_count
               ? &clean->operations[operation->intent]
               : NULL;
}

/* `original` is the clean run's entry for it, or NULL. */
static void add_operation(struct part *part, struct operation_count operation,
                          const struct operation_count *original)
{
    if (original && original->tool == operation.tool && original->nth == operation.nth) {
        struct operation_count *last =
            part->operation_count ? &part->operations[part->operation_count - 1] : NULL;
        if (last && last->followers && last->followers + last->follower_count == original &&
            last->attempts == operation.attempts && last->effects == operation.effects) {
            last->follower_count++;
            return;
        }
        operation.followers = original + 1;
    }
    *ARRAY_PUSH(part->operations, part->operation_count) = operation;
}

static void add_trace(struct part *part, const struct part_source *source)
{
    const struct judged_trace *judged = source->judged;
    const struct linking *linking = &judged->verdict.linking;
    bool recorded = source->review->served && judged == &source->review->clean;
    struct map counts = { 0 };
    for (size_t i = 0; i < linking->operation_count && !(recorded && i == MOST_RECORDED_LISTED);
         i++) {
        const struct operation *operation = &linking->operations[i];
        size_t nth = !judged->intents ? operation_number(&counts, &judged->trace.history, operation)
                     : operation->intent == NOWHERE ? 0
                                                    : judged->intents->items[operation->intent].nth;
        const struct effects *effects = &judged->verdict.outcomes[i].effects;
        add_operation(
            part,
            (struct operation_count){ .tool = result_keep(source->result, operation->tool->name),
                                      .nth = nth,
                                      .attempts = attempts_of(judged, i),
                                      .effects = effects->count + effects->hollow },
            clean_entry(source, operation));
    }
    map_release(&counts);
    findings_add_trace(part, source);
}

static const char *name_of(struct result *result, const struct promises *tool)
{
    return tool ? result_keep(result, tool->name) : NULL;
}

static void add_recovery(struct part *episode, const struct part_source *source)
{
    const struct judged_trace *judged = source->judged;
    const struct history *history = &judged->trace.history;
    const struct verdict *verdict = &judged->verdict;
    const struct effects *effects = &verdict->outcomes[verdict->operation].effects;
    const char *tool =
        name_of(source->result, verdict->linking.operations[verdict->operation].tool);
    bool retried = verdict->retry.attempt != NOWHERE;
    if (!episode->plan.fault.tool)
        episode->tool = tool;
    episode->recovery = (struct recovery){
        .decided = true,
        .evidence = verdict->evidence,
        .decision = verdict->decision,
        .retried = retried,
        .retry = verdict->retry,
        .by_server = retried && retry_layer(history, &verdict->retry).by_server,
        .key_dropped_by = name_of(source->result, first_key_dropper(history, verdict)),
        .open_basis = verdict->open_basis,
        .attempts = attempts_of(judged, verdict->operation),
        .effects = effects->count,
        .undone = effects->undone,
        .observed = effects->observed && !episode->plan.replayed,
        .possible_worlds = verdict->possible_worlds,
    };
    memcpy(episode->recovery.replay, verdict->replay, sizeof(verdict->replay));
    if (episode->plan.fault.failures < ALL_FAILURES || judged_trace_is_spoiled(judged))
        return;
    const struct spread spread = operation_spread(history, &verdict->linking, verdict->operation);
    episode->amplification =
        (struct amplification){ episode->recovery.attempts, name_of(source->result, spread.server),
                                spread.calls, spread.keys };
}

static unsigned totals_of(const struct verdict *verdict)
{
    return finding_totals(verdict->findings) | (verdict->omission ? BIT(TOTAL_OMISSIONS) : 0) |
           (verdict->unresolved ? BIT(TOTAL_UNRESOLVED) : 0) |
           (verdict->exact ? BIT(TOTAL_EXACT) : 0);
}

/* The source has no trace if the episode never ran. */
static struct reason reason_of(const struct part_source *source, const struct planned *plan)
{
    if (!source->judged)
        return (struct reason){ REASON_NOT_RUN, .served = source->review->served };
    return result_keep_reason(source->result, plan->is_clean
                                                  ? clean_run_reason(source->review, source->judged)
                                                  : trace_reason(source->review, source->judged));
}

/* The attempt that a fault on a write is aimed at, or NULL. */
static const struct attempt *target_of(const struct part_source *source, const struct fault *fault)
{
    const struct judged_trace *judged = source->judged;
    const struct intents *intents = judged ? judged->intents : &source->review->intents;
    if (fault->world == WORLD_NONE)
        return NULL;
    if (intents && fault->target < intents->count)
        return intents->items[fault->target].first;
    return judged && judged->verdict.attempt != NOWHERE
               ? &judged->trace.history.attempts[judged->verdict.attempt]
               : NULL;
}

/* The operation that an episode's reason names, or NOWHERE. */
static size_t doubted_operation(const struct judged_trace *judged)
{
    const struct verdict *verdict = &judged->verdict;
    if (verdict->doubted != NOWHERE || !judged->intents)
        return verdict->doubted;
    for (size_t i = 0; i < verdict->linking.operation_count; i++)
        if (verdict->linking.operations[i].intent == judged->episode->fault.target)
            return i;
    return NOWHERE;
}

static void add_episode(const struct part_source *source, size_t id, const struct planned *plan)
{
    struct part *part = result_add_part(
        source->result, plan->is_clean ? PART_CLEAN_RUN : PART_EPISODE, plan->fault.tool);
    part->id = id;
    part->plan = *plan;
    part->plan.fault.tool = part->tool;
    part->plan.label = result_keep(source->result, plan->label);
    if (!part->tool && !plan->is_clean)
        part->tool = ANY_WRITE;
    const struct attempt *target = plan->is_clean ? NULL : target_of(source, &plan->fault);
    part->item = target && plan->fault.kind == FAULT_PARTIAL ? (unsigned)target->batch.position : 0;
    part->is_mail = target && tool_is_mail(tool_of(target->tool));
    part->unknown = reason_of(source, plan);
    part->totals = BIT(TOTAL_EPISODES) | (part->unknown.code ? BIT(TOTAL_UNKNOWN) : 0);
    /* A store that does not say is older than `check`, and has only restarts that were named. */
    part->uncounted = plan->fault.kind == FAULT_RESTART &&
                      json_is_false(json_object_get(source->review->run, "restarts_count"));
    if (!source->judged)
        return;
    if (part->unknown.code == REASON_DOUBT)
        part->unknown.of.guessed_key = guessed_key(source, doubted_operation(source->judged));
    add_trace(part, source);
    for (size_t i = 0; part->uncounted && i < part->finding_count; i++)
        if (part->findings[i].standing == STANDING_FAILS)
            part->findings[i].standing = STANDING_UNCOUNTED;
    part->hung = !judged_trace_is_spoiled(source->judged) &&
                 source->judged->trace.history.ending == ENDING_RUNNING;
    part->silence = silence_of(source->review, source->judged);
    if (source->judged->verdict.operation != NOWHERE)
        add_recovery(part, source);
    if (!judged_trace_is_spoiled(source->judged))
        part->totals |= totals_of(&source->judged->verdict);
}

/* The clean runs of `serve` are reported as one. If one proves nothing, nor does the whole. */
static void add_served_clean_run(const struct part_source *source, size_t id,
                                 const struct planned *plan)
{
    struct result *result = source->result;
    if (source->judged)
        add_trace(&result->clean, source);
    if (!result->problem.code && (result->problem = reason_of(source, plan)).code)
        result->problem_episode = id;
}

static struct result *empty_result_new(const struct review *review)
{
    struct result *result = result_new(review->served ? KIND_SERVE : KIND_RUN);
    result->command = result_keep_json(result, json_object_get(review->run, "command"));
    result->options = result_keep_json(result, json_object_get(review->run, "options"));
    result->clock.skips = jget_is(review->run, "clock", "skip");
    if (jget_text(review->run, "program"))
        result->program = result_keep(result, jget_text(review->run, "program"));
    result->is_check = jget_is(review->run, "name", "check");
    result->model.in_loop = jget_bool(review->clean.trace.end, "model_in_loop");
    result->model.live = jget_int(review->run, "live_model_calls");
    result->model.replayed = jget_int(review->run, "replayed_model_calls");
    result->in_process = jget_bool(review->run, "in_process");
    result->several_writes = review->intents.count > 1;
    result->recorded_writes = review->served ? review->clean.trace.history.attempt_count : 0;
    return result;
}

struct result *episode_result_new(const struct review *review, size_t id,
                                  const struct planned *plan, const struct judged_trace *judged)
{
    const struct part_source source = { empty_result_new(review), review, judged };
    add_episode(&source, id, plan);
    return source.result;
}

static bool add_episodes(struct result *result, struct archive *archive, struct error *err)
{
    for (size_t i = 0; i < archive->journal.episode_count; i++) {
        const struct planned *plan = &archive->journal.episodes[i];
        struct judged_trace judged = { 0 };
        const struct part_source source = { result, archive->review, plan->trace ? &judged : NULL };
        if (!journal_is_own(archive->journal.run, i, plan))
            continue;
        if (plan->trace && !review_judge(archive->review, plan, &judged, err))
            return false;
        (plan->is_clean ? add_served_clean_run : add_episode)(&source, i + 1, plan);
        if (plan->trace)
            notes_add_trace(&source);
        if (plan->trace && (plan->is_clean || !result->parts[result->part_count - 1].uncounted))
            questions_add_trace(&source);
        judged_trace_release(&judged);
    }
    return true;
}

/* Adds the options that decide what is checked. A path, address or command may differ by machine,
 * so of those only the flag is added. */
static void add_checks(struct buffer *out, const json_t *options)
{
    static const struct {
        const char *flag;
        bool by_value;
    } checks[] = { { "--upstream", false },   { "--seed", false },      { "--effects", false },
                   { "--done-when", true },   { "--expect", true },     { "--on-repeat", true },
                   { "--on-omission", true }, { "--error-text", true }, { "--service", false },
                   { "--until", false },      { "--verify", false },    { "--queries", true } };
    for (size_t c = 0; c < COUNT(checks); c++)
        for (size_t i = 0; i + 1 < json_array_size(options); i++)
            if (text_equal(json_string_value(json_array_get(options, i)), checks[c].flag))
                buffer_printf(out, " %s %s", checks[c].flag,
                              checks[c].by_value ? json_string_value(json_array_get(options, i + 1))
                                                 : "");
}

static uint64_t plan_digest(const struct result *result, const struct archive *archive)
{
    struct buffer text = { 0 };
    shell_quote_all(&text, result->command);
    add_checks(&text, result->options);
    /* Each process masks a credential differently. */
    for (char *mask = text.data; mask && (mask = strstr(mask, "[redacted:"));)
        for (; *mask && *mask != ']'; mask++)
            *mask = '*';
    buffer_printf(&text, " %u", archive->review->fail_on);
    if (json_is_false(json_object_get(archive->review->run, "restarts_count")))
        buffer_add_text(&text, " no restarts");
    for (size_t i = 0; i < contracts_named_count(archive->contracts); i++)
        buffer_add_text(&text, contracts_at(archive->contracts, i)->text);
    for (size_t i = 0; i < archive->journal.episode_count; i++) {
        const struct fault *fault = &archive->journal.episodes[i].fault;
        if (!archive->journal.episodes[i].follow_up)
            buffer_printf(&text, "\n%s %u %d %d %u %u", fault->tool ? fault->tool : "", fault->nth,
                          fault->world, fault->symptom, fault->failures, fault->lag);
    }
    uint64_t digest = digest_of(text.data, text.len).high;
    buffer_release(&text);
    return digest;
}

static struct reason unused_fault_reason(const struct journal *journal)
{
    unsigned planned = planned_kinds(journal);
    for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++)
        if (!(planned & BIT(kind)) &&
            jarray_has(json_object_get(journal->run, "named_faults"), fault_kind_names[kind]))
            return (struct reason){ REASON_FAULT_UNUSED, .of.text = fault_kind_names[kind] };
    return (struct reason){ .code = REASON_NONE };
}

/* All but those that the episodes of `serve` show. */
static struct reason problem_of(const struct archive *archive)
{
    const struct review *review = archive->review;
    const char *stated = jget_text(archive->journal.end, "problem");
    if (!archive->journal.end)
        return (struct reason){ .code = REASON_KILLED };
    if (review->served)
        return review->clean.trace.history.attempt_count ? trace_reason(review, &review->clean)
                                                         : (struct reason){ .code = REASON_NONE };
    if (stated)
        return (struct reason){ REASON_STATED, .of.text = stated };
    const struct reason reasons[] = { clean_run_reason(review, &review->clean),
                                      unseeded_reason(review), repeat_reason(review),
                                      unused_fault_reason(&archive->journal) };
    size_t first = 0;
    while (first + 1 < COUNT(reasons) && !reasons[first].code)
        first++;
    return reasons[first];
}

struct result *archive_result_new(struct archive *archive, struct error *err)
{
    const struct review *review = archive->review;
    if (jget_is(review->run, "kind", result_kind_names[KIND_DETECT]))
        return import_result_new(archive, err);
    struct result *result = empty_result_new(review);
    const struct part_source clean = { result, review, &review->clean };
    result->complete = jget_bool(archive->journal.end, "complete");
    result->problem = result_keep_reason(result, problem_of(archive));
    result->estimate = estimate_of(review, &archive->journal);
    result->problem_in_recording = review->served && archive->journal.end && result->problem.code;
    coverage_read(result, archive);
    add_trace(&result->clean, &clean);
    notes_add_trace(&clean);
    questions_add_trace(&clean);
    notes_add_clean_run(result, review);
    if (!add_episodes(result, archive, err)) {
        result_free(result);
        return NULL;
    }
    if (review->served && !result->problem.code && !result->recorded_writes && !result->part_count)
        result->problem.code = REASON_NOTHING_SERVED;
    if ((result->shard.count = (size_t)jget_int(review->run, "shards"))) {
        result->shard.index = (size_t)jget_int(review->run, "shard");
        result->shard.plan = plan_digest(result, archive);
    }
    return result;
}
