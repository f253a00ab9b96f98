#include "report/json_report.h"

#include "report/fault_lines.h"
#include "report/headline.h"
#include "report/notes.h"
#include "report/questions.h"
#include "report/reasons.h"
#include "support/json.h"
#include "support/statistics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The member of an episode that says whether it counts towards a total. */
static const char *const flag_names[TOTAL_COUNT] = {
    [TOTAL_UNSUPPORTED] = "unsupported_retry",
    [TOTAL_DUPLICATES] = "duplicate",
    [TOTAL_OMISSIONS] = "omission",
    [TOTAL_LOST] = "lost",
    [TOTAL_UNRESOLVED] = "unresolved",
    [TOTAL_EXACT] = "exact",
};

/* Takes the value. */
static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static void set_text(json_t *object, const char *key, const char *text)
{
    set(object, key, jstring(text));
}

static void set_count(json_t *object, const char *key, size_t count)
{
    set(object, key, json_integer((json_int_t)count));
}

static json_t *number_or_null(size_t number)
{
    return number ? json_integer((json_int_t)number) : json_null();
}

static json_t *finding_json(const struct finding_text *text)
{
    const struct finding *finding = text->facts;
    const char *code = finding_cause_code(finding);
    const char *label = finding->cause == CAUSE_ITSELF ? code : cause_labels[finding->cause];
    json_t *entry =
        json_pack("{s:s,s:s,s:o,s:s,s:b,s:o,s:o,s:o}", "code", finding_name(finding), "tool",
                  finding->of.tool, "cause",
                  finding->defect ? jstring(code) : jformat("%s: %s", finding->of.tool, label),
                  "cause_code", code, "fails", finding->standing == STANDING_FAILS, "saw",
                  jstring(text->saw), "why", jstring(text->why), "fix", jstring(text->fix));
    if (finding->standing == STANDING_EXCUSED)
        set(entry, "baseline", json_true());
    return entry;
}

static json_t *operations_json(const struct part *part)
{
    json_t *list = json_array();
    for (size_t i = 0; i < part->operation_count; i++) {
        const struct operation_count *counts = &part->operations[i];
        for (size_t j = 0; j <= counts->follower_count; j++) {
            const struct operation_count *name = j ? &counts->followers[j - 1] : counts;
            json_array_append_new(list, json_pack("{s:s,s:o,s:I,s:I}", "tool", name->tool, "nth",
                                                  number_or_null(name->nth), "attempts",
                                                  (json_int_t)counts->attempts, "effects",
                                                  (json_int_t)counts->effects));
        }
    }
    return list;
}

/* The members that the repeats of an episode share. */
static void add_cell(json_t *entry, const struct part *episode)
{
    set_text(entry, "tool", episode->tool);
    set_count(entry, "nth", episode->plan.fault.nth);
    set_text(entry, "fault", fault_kind_names[episode->plan.fault.kind]);
    json_object_set_new(entry, "counted", json_boolean(!episode->uncounted));
    set_text(entry, "world", world_names[episode->plan.fault.world]);
    set_text(entry, "symptom", symptom_names[episode->plan.fault.symptom]);
    set(entry, "follow_up", json_boolean(episode->plan.follow_up));
}

static void add_episode(json_t *entry, const struct part *episode)
{
    const struct recovery *first = &episode->recovery;
    const struct retry *retry = first->retried ? &first->retry : NULL;
    set_count(entry, "id", episode->id);
    add_cell(entry, episode);
    if (episode->plan.label)
        set_text(entry, "label", episode->plan.label);
    set(entry, "follows", number_or_null(episode->plan.follow_up ? episode->plan.follows : 0));
    set(entry, "replayed", json_boolean(episode->plan.replayed));
    set_text(entry, "evidence", first->decided ? evidence_names[first->evidence] : NULL);
    set_text(entry, "decision", first->decided ? decision_names[first->decision] : NULL);
    set_text(entry, "link", retry ? link_names[retry->link] : NULL);
    set_text(entry, "key_use", retry ? key_use_names[retry->key_use] : NULL);
    set(entry, "permitted", retry ? json_boolean(retry->basis != BASIS_NONE) : json_null());
    set_text(entry, "basis", retry ? basis_names[retry->basis] : NULL);
    set_text(entry, "layer", !retry ? NULL : first->by_server ? "server" : "agent");
    set_text(entry, "key_dropped_by", first->key_dropped_by);
    set_count(entry, "attempts", first->attempts);
    set_count(entry, "effects", first->effects);
    set_text(entry, "effects_source",
             !first->decided   ? NULL
             : first->observed ? "observed"
                               : "assumed");
    json_t *replay = json_object();
    for (enum world world = 0; world < WORLD_COUNT; world++)
        if (first->possible_worlds & BIT(world))
            set_count(replay, world_names[world], first->replay[world]);
    set(entry, "replay", replay);
    if (silence_was_short(episode->silence))
        set(entry, "timeout_untested", short_silence_sentence(episode->silence));
    for (enum total total = 0; total < TOTAL_COUNT; total++)
        if (flag_names[total])
            set(entry, flag_names[total], json_boolean(episode->totals & BIT(total)));
}

static void add_imported_operation(json_t *entry, const struct part *part)
{
    const struct retry *retry = part->recovery.retried ? &part->recovery.retry : NULL;
    set_text(entry, "outcome",
             part->totals & BIT(TOTAL_DUPLICATES) ? "duplicate"
             : part->totals & BIT(TOTAL_POSSIBLE) ? "possible_duplicate"
                                                  : NULL);
    set_count(entry, "attempts", part->recovery.attempts);
    set_count(entry, "effects", part->recovery.effects);
    set_text(entry, "link", retry ? link_names[retry->link] : NULL);
    set_text(entry, "evidence", retry ? evidence_names[retry->evidence] : NULL);
    set_text(entry, "key_use", retry ? key_use_names[retry->key_use] : NULL);
    set_text(entry, "layer", part->span);
    json_t *where = json_array(), *calls = json_array();
    for (const struct place *place = part->places; place < part->places + part->place_count;
         place++) {
        json_array_append_new(where, place_where_new(place));
        json_array_append_new(calls, json_pack("{s:o,s:o,s:o}", "time", place_time_new(place),
                                               "arguments", jstring(place->arguments), "effect_id",
                                               jstring(place->effect_id)));
    }
    set(entry, "where", where);
    set(entry, "incident", json_pack("{s:s,s:o}", "id", part->incident, "calls", calls));
}

json_t *part_json(const struct result *result, const struct part *part)
{
    struct part_text text = part_text_of(result, part);
    json_t *entry = json_object(), *findings = json_array();
    bool is_case = !result_is_sweep(result);
    if (is_case) {
        set_text(entry, "name", text.title);
        set_text(entry, "tool", part->tool);
    }
    if (part->type == PART_EPISODE)
        add_episode(entry, part);
    if (part->type == PART_OPERATION)
        add_imported_operation(entry, part);
    if (part != &result->clean)
        set_text(entry, "unknown", text.unknown);
    if (!is_case)
        set(entry, "operations", operations_json(part));
    for (size_t i = 0; i < part->finding_count; i++)
        json_array_append_new(findings, finding_json(&text.findings[i]));
    set(entry, "findings", findings);
    if (part->type == PART_CHECK)
        json_object_set(entry, "where", text.places);
    if (part->type != PART_CLEAN_RUN)
        set_text(entry, "rerun", text.rerun);
    part_text_release(&text);
    return entry;
}

static json_t *rate_json(size_t count, size_t runs)
{
    struct interval interval = wilson_interval(count, runs);
    return json_pack("{s:I,s:f,s:f}", "count", (json_int_t)count, "low", rounded(interval.low),
                     "high", rounded(interval.high));
}

static json_t *rates_json(const struct result *result)
{
    static const enum total rated[] = { TOTAL_UNSUPPORTED, TOTAL_DUPLICATES, TOTAL_LOST,
                                        TOTAL_UNRESOLVED };
    size_t count;
    struct rate *rates = result_rates_new(result, &count);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *entry = json_object();
        add_cell(entry, rates[i].episode);
        set_count(entry, "runs", rates[i].runs);
        set(entry, "failed", rate_json(rates[i].failed, rates[i].runs));
        for (size_t j = 0; j < COUNT(rated); j++)
            set(entry, flag_names[rated[j]], rate_json(rates[i].totals[rated[j]], rates[i].runs));
        json_array_append_new(list, entry);
    }
    free(rates);
    return list;
}

static json_t *amplification_json(const struct result *result)
{
    size_t count;
    const struct part **episodes = result_amplified_new(result, &count);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{s:s,s:i,s:I,s:o}", "tool", episodes[i]->tool, "nth",
                                              (int)episodes[i]->plan.fault.nth, "attempts",
                                              (json_int_t)episodes[i]->amplification.attempts,
                                              "sentence", amplification_sentence(episodes[i])));
    free(episodes);
    return list;
}

static void add_sweep(json_t *report, const struct result *result)
{
    set(report, "command", result->command ? json_deep_copy(result->command) : json_null());
    set(report, "amplification", amplification_json(result));
    set(report, "shard",
        result->shard.count ? json_pack("{s:I,s:I,s:o}", "index", (json_int_t)result->shard.index,
                                        "count", (json_int_t)result->shard.count, "plan",
                                        jformat("%016" PRIx64, result->shard.plan))
                            : json_null());
    if (result->kind == KIND_SERVE)
        set_count(report, "recorded_writes", result->recorded_writes);
    if (result->model.live || result->model.replayed)
        set(report, "model_calls",
            json_pack("{s:I,s:I}", "live", (json_int_t)result->model.live, "replayed",
                      (json_int_t)result->model.replayed));
    if (result->estimate.made)
        set(report, "estimate",
            json_pack("{s:I,s:o}", "time_ms", (json_int_t)(result->estimate.time / MILLISECOND),
                      "model_calls",
                      result->estimate.model_calls < 0
                          ? json_null()
                          : json_integer(result->estimate.model_calls)));
    if (result->clock.skips) {
        json_t *reasons = json_array();
        for (size_t i = 0; i < result->clock.real_because.count; i++)
            json_array_append_new(reasons, jstring(result->clock.real_because.items[i].of.text));
        set(report, "clock",
            json_pack("{s:I,s:o}", "skipped_ms", (json_int_t)result->clock.skipped_ms,
                      "real_because", reasons));
    }
    set(report, "faults", faults_json(result));
    if (result->in_process || result->uncovered.count)
        set(report, "not_covered", not_covered_new(result));
    set(report, "rates", rates_json(result));
    set(report, "clean", part_json(result, &result->clean));
}

static json_t *tool_json(const struct tool_count *tool)
{
    static const enum total listed[] = { TOTAL_UNSUPPORTED, TOTAL_DUPLICATES, TOTAL_POSSIBLE,
                                         TOTAL_UNKNOWN };
    size_t attempts = tool->totals[TOTAL_WRITES], operations = tool->totals[TOTAL_OPERATIONS];
    json_t *entry = json_pack("{s:s,s:b,s:I,s:I,s:f,s:f}", "tool", tool->name, "declared",
                              !(tool->remarks & BIT(TOOL_UNDECLARED)), "operations",
                              (json_int_t)operations, "attempts", (json_int_t)attempts,
                              "amplification", rounded((double)attempts / (double)operations),
                              "key_share", rounded((double)tool->keyed / (double)attempts));
    for (size_t i = 0; i < COUNT(listed); i++)
        set_count(entry, total_names[listed[i]], tool->totals[listed[i]]);
    return entry;
}

static void add_cases(json_t *report, const struct result *result)
{
    struct table table = table_of(result);
    set(report, "headline", jstring_adopt(counts_new(result)));
    set(report, "tables",
        table.rows ? json_pack("[{s:s,s:O,s:O}]", "title", table.title, "columns", table.columns,
                               "rows", table.rows)
                   : json_array());
    table_release(&table);
    if (result->kind != KIND_DETECT)
        return;
    const json_t *set_aside = result->imported.set_aside;
    json_t *tools = json_array();
    for (size_t i = 0; i < result->imported.tool_count; i++)
        json_array_append_new(tools, tool_json(&result->imported.tools[i]));
    set(report, "tools", tools);
    set(report, "set_aside", set_aside ? json_deep_copy(set_aside) : json_null());
}

static json_t *baseline_json(const struct result *result)
{
    json_t *list = json_array();
    for (size_t i = 0; i < result->baseline.gone_count; i++) {
        const struct gone *gone = &result->baseline.gone[i];
        json_array_append_new(list, json_pack("{s:s,s:s,s:s?,s:o}", "code", gone->code, "cause",
                                              gone->cause, "write", gone->write, "nth",
                                              number_or_null((size_t)gone->nth)));
    }
    return json_pack("{s:I,s:o}", "excused", (json_int_t)result->baseline.excused, "gone", list);
}

/* All but the parts, which come last. */
static json_t *head_json(const struct result *result)
{
    json_t *summary = json_object();
    for (const enum total *total = result_totals(result); *total != TOTAL_COUNT; total++)
        set_count(summary, total_names[*total], result_total(result, *total));
    json_t *report = json_pack("{s:i,s:s,s:b,s:s,s:o,s:o,s:o,s:o}", "format", REPORT_FORMAT, "kind",
                               result_kind_names[result->kind], "complete", result->complete,
                               "verdict", verdict_names[result_status(result)], "problem",
                               jstring_adopt(problem_sentence(result)), "summary", summary,
                               "assumed", assumed_new(result), "remarks", remarks_new(result));
    set(report, "questions", questions_json(result));
    if (result->agent)
        set_text(report, "agent", result->agent);
    if (result->baseline.applied)
        set(report, "baseline", baseline_json(result));
    (result_is_sweep(result) ? add_sweep : add_cases)(report, result);
    return report;
}

static const char *parts_name(const struct result *result)
{
    return result_is_sweep(result) ? "episodes" : "cases";
}

json_t *report_json(const struct result *result)
{
    json_t *report = head_json(result), *parts = json_array();
    for (size_t i = 0; i < result->part_count; i++)
        json_array_append_new(parts, part_json(result, &result->parts[i]));
    set(report, parts_name(result), parts);
    return report;
}

/* Takes the value. The caller frees the text. */
static char *indented_new(json_t *value)
{
    char *text = allocated(json_dumps(value, PRINTED_JSON));
    json_decref(value);
    return text;
}

void json_report(FILE *file, const struct result *result)
{
    char *head = indented_new(head_json(result));
    fwrite(head, 1, strlen(head) - strlen("\n}"), file);
    fprintf(file, ",\n \"%s\": [", parts_name(result));
    free(head);
    for (size_t i = 0; i < result->part_count; i++) {
        char *part = indented_new(part_json(result, &result->parts[i]));
        char *deeper = text_replace(part, "\n", "\n  ");
        fprintf(file, "%s\n  %s", i ? "," : "", deeper);
        free(deeper);
        free(part);
    }
    fputs(result->part_count ? "\n ]\n}\n" : "]\n}\n", file);
}
