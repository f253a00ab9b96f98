#include "proxy/report/report.h"

#include "proxy/report/doubts.h"
#include "proxy/report/findings.h"
#include "proxy/report/hops.h"
#include "proxy/report/recorded.h"
#include "simulator/statistics.h"
#include "support/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NOT_FINISHED "this episode was not finished"

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, jstring(text));
}

static void set_flag(json_t *object, const char *key, bool flag)
{
    json_object_set_new(object, key, json_boolean(flag));
}

static void set_count(json_t *object, const char *key, size_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

/* Of what `serve` only recorded, which may be millions of calls. */
enum { MOST_RECORDED_LISTED = 1000 };

static json_t *operations_json(const struct review *review, const struct hearing *hearing)
{
    const struct linking *linking = &hearing->verdict.linking;
    json_t *list = json_array();
    struct map counts = { 0 };
    bool capped = review->served && hearing == &review->clean;
    for (size_t i = 0; i < linking->operation_count && !(capped && i == MOST_RECORDED_LISTED);
         i++) {
        const struct operation *operation = &linking->operations[i];
        size_t before = map_get(&counts, operation->tool->id),
               nth = before == NOWHERE ? 1 : before + 1;
        map_put(&counts, operation->tool->id, nth);
        if (hearing->intents)
            nth = operation->intent == NOWHERE ? 0 : hearing->intents->items[operation->intent].nth;
        json_t *entry = json_object();
        set_text(entry, "tool", operation->tool->name);
        json_object_set_new(entry, "nth", nth ? json_integer((json_int_t)nth) : json_null());
        set_count(entry, "attempts", attempts_of(hearing, i));
        set_count(entry, "effects", hearing->verdict.outcomes[i].effects.count);
        json_array_append_new(list, entry);
    }
    map_release(&counts);
    return list;
}

static void add_words(struct buffer *out, const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        buffer_add_text(out, " ");
        shell_quote(out, word ? word : "");
    }
}

static json_t *rerun_json(const struct review *review, const struct planned *episode)
{
    const struct fault *fault = &episode->fault;
    struct buffer out = { 0 };
    if (review->served)
        return json_null();
    buffer_add_text(&out, "retrytrap run");
    add_words(&out, json_object_get(review->run, "options"));
    if (review->intents.count > 1 && fault->tool) {
        buffer_add_text(&out, " --tool ");
        shell_quote(&out, fault->tool);
        buffer_printf(&out, " --nth %u", fault->nth);
    }
    buffer_printf(&out, " --world %s --symptom %s", world_short_names[fault->world],
                  symptom_names[fault->symptom]);
    if (episode->follow_up)
        buffer_add_text(&out, " --failures all");
    buffer_add_text(&out, " --");
    add_words(&out, json_object_get(review->run, "command"));
    return jstring_adopt(buffer_take(&out));
}

static void add_first_decision(json_t *entry, const struct hearing *hearing)
{
    const struct verdict *verdict = hearing ? &hearing->verdict : NULL;
    bool fired = verdict && verdict->operation != NOWHERE;
    const struct retry *retry = fired && verdict->retry.attempt != NOWHERE ? &verdict->retry : NULL;
    const struct effects *effects = fired ? &verdict->outcomes[verdict->operation].effects : NULL;
    set_text(entry, "evidence", fired ? evidence_names[verdict->evidence] : NULL);
    set_text(entry, "decision", fired ? decision_names[verdict->decision] : NULL);
    set_text(entry, "link", retry ? link_names[retry->link] : NULL);
    set_text(entry, "key_use", retry ? key_use_names[retry->key_use] : NULL);
    json_object_set_new(entry, "permitted",
                        retry ? json_boolean(retry->basis != BASIS_NONE) : json_null());
    set_text(entry, "basis", retry ? basis_names[retry->basis] : NULL);
    set_text(entry, "layer", retry ? hop_that_retried(&hearing->trace, retry) : NULL);
    set_text(entry, "key_dropped_by", fired ? hop_key_dropper(hearing) : NULL);
    set_count(entry, "attempts", fired ? attempts_of(hearing, verdict->operation) : 0);
    set_count(entry, "effects", effects ? effects->count : 0);
    set_text(entry, "effects_source",
             !effects                                           ? NULL
             : effects->observed && !hearing->episode->replayed ? "observed"
                                                                : "assumed");
    json_t *replay = json_object();
    for (enum world world = 0; fired && world < WORLD_COUNT; world++)
        if (verdict->possible_worlds & BIT(world))
            set_count(replay, world_names[world], verdict->replay[world]);
    json_object_set_new(entry, "replay", replay);
}

static void add_outcome(json_t *entry, const struct hearing *hearing)
{
    static const struct verdict nothing;
    const struct verdict *verdict =
        hearing && !hearing_problem(hearing) ? &hearing->verdict : &nothing;
    set_flag(entry, "unsupported_retry", verdict->findings & BIT(FINDING_UNSUPPORTED_RETRY));
    set_flag(entry, "duplicate", verdict->findings & BIT(FINDING_DUPLICATE));
    set_flag(entry, "omission", verdict->omission);
    set_flag(entry, "lost", verdict->findings & BIT(FINDING_LOST));
    set_flag(entry, "unresolved", verdict->unresolved);
    set_flag(entry, "exact", verdict->exact);
}

json_t *report_episode(const struct review *review, const struct planned *episode,
                       const struct hearing *hearing)
{
    const char *tool = episode->fault.tool;
    if (!tool && hearing && hearing->verdict.operation != NOWHERE)
        tool = hearing->verdict.linking.operations[hearing->verdict.operation].tool->name;
    json_t *entry = json_pack("{s:n}", "id");
    set_text(entry, "tool", tool ? tool : "any write");
    set_count(entry, "nth", episode->fault.nth);
    set_text(entry, "world", world_names[episode->fault.world]);
    set_text(entry, "symptom", symptom_names[episode->fault.symptom]);
    set_flag(entry, "follow_up", episode->follow_up);
    json_object_set_new(entry, "follows",
                        episode->follow_up ? json_integer((json_int_t)episode->follows)
                                           : json_null());
    set_flag(entry, "replayed", episode->replayed);
    add_first_decision(entry, hearing);
    add_outcome(entry, hearing);
    json_object_set_new(entry, "unknown",
                        hearing
                            ? jstring_adopt(doubt_sentence(review, hearing))
                            : jstring(review->served ? NOT_FINISHED : "this episode was not run"));
    json_object_set_new(entry, "operations",
                        hearing ? operations_json(review, hearing) : json_array());
    json_object_set_new(entry, "findings", hearing ? findings_json(review, hearing) : json_array());
    json_object_set_new(entry, "rerun", rerun_json(review, episode));
    return entry;
}

json_t *report_clean_run(const struct review *review, const struct hearing *clean)
{
    return json_pack("{s:o,s:o,s:o}", "operations", operations_json(review, clean), "findings",
                     findings_json(review, clean), "unknown",
                     jstring_adopt(served_clean_problem(review, clean)));
}

bool report_part_fails(const json_t *part)
{
    size_t index;
    json_t *finding;
    json_array_foreach (json_object_get(part, "findings"), index, finding)
        if (jget_bool(finding, "fails"))
            return true;
    return false;
}

static const char *const cell_members[] = { "tool", "nth", "world", "symptom", "follow_up" };

static struct digest cell_of(const json_t *episode)
{
    struct digest cell = digest_number(0);
    for (size_t i = 0; i < COUNT(cell_members); i++) {
        const json_t *value = json_object_get(episode, cell_members[i]);
        cell = digest_pair(
            cell, json_is_string(value)
                      ? digest_text(json_string_value(value))
                      : digest_number((uint64_t)json_integer_value(value) + json_is_true(value)));
    }
    return cell;
}

/* A list of the runs of each cell. Those of `serve` come in any order. */
static json_t *by_cell(const json_t *episodes)
{
    json_t *cells = json_array(), *episode;
    struct map places = { 0 };
    size_t index;
    json_array_foreach (episodes, index, episode) {
        struct digest cell = cell_of(episode);
        if (map_get(&places, cell) == NOWHERE) {
            map_put(&places, cell, json_array_size(cells));
            json_array_append_new(cells, json_array());
        }
        json_array_append(json_array_get(cells, map_get(&places, cell)), episode);
    }
    map_release(&places);
    return cells;
}

static size_t count_flag(const json_t *episodes, const char *flag)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(episodes); i++) {
        const json_t *value = json_object_get(json_array_get(episodes, i), flag);
        count += json_is_true(value) || json_is_string(value);
    }
    return count;
}

static json_t *rate_json(size_t count, size_t runs)
{
    struct interval interval = wilson_interval(count, runs);
    return json_pack("{s:I,s:f,s:f}", "count", (json_int_t)count, "low",
                     round(interval.low * 1e4) / 1e4, "high", round(interval.high * 1e4) / 1e4);
}

/* For each episode that was run several times. */
static json_t *rates_json(const json_t *episodes)
{
    static const char *const flags[] = { "unsupported_retry", "duplicate", "lost", "unresolved" };
    json_t *rates = json_array(), *cells = by_cell(episodes), *runs;
    size_t index;
    json_array_foreach (cells, index, runs) {
        const json_t *first = json_array_get(runs, 0);
        size_t failed = 0, count = json_array_size(runs);
        if (count < 2)
            continue;
        for (size_t i = 0; i < count; i++)
            failed += report_part_fails(json_array_get(runs, i));
        json_t *rate = json_object();
        for (size_t i = 0; i < COUNT(cell_members); i++)
            json_object_set(rate, cell_members[i], json_object_get(first, cell_members[i]));
        set_count(rate, "runs", count);
        json_object_set_new(rate, "failed", rate_json(failed, count));
        for (size_t i = 0; i < COUNT(flags); i++)
            json_object_set_new(rate, flags[i], rate_json(count_flag(runs, flags[i]), count));
        json_array_append_new(rates, rate);
    }
    json_decref(cells);
    return rates;
}

static const char *const verdict_names[] = {
    [STATUS_PASSED] = "pass", [STATUS_FINDINGS] = "fail", [STATUS_UNKNOWN] = "unknown"
};

const char *report_part_verdict(const json_t *part)
{
    return verdict_names[report_part_fails(part)      ? STATUS_FINDINGS
                         : jget_text(part, "unknown") ? STATUS_UNKNOWN
                                                      : STATUS_PASSED];
}

void report_conclude(json_t *report)
{
    static const char *const totals[][2] = {
        { "unsupported_retries", "unsupported_retry" },
        { "duplicates", "duplicate" },
        { "omissions", "omission" },
        { "lost", "lost" },
        { "unresolved", "unresolved" },
        { "exact", "exact" },
        { "unknown", "unknown" },
    };
    const json_t *episodes = json_object_get(report, "episodes");
    size_t count = json_array_size(episodes);
    json_t *summary = json_object();
    set_count(summary, "episodes", count);
    for (size_t i = 0; i < COUNT(totals); i++)
        set_count(summary, totals[i][0], count_flag(episodes, totals[i][1]));
    json_object_set_new(report, "summary", summary);
    json_object_set_new(report, "rates", rates_json(episodes));

    bool fails = report_part_fails(json_object_get(report, "clean"));
    for (size_t i = 0; i < count; i++)
        fails |= report_part_fails(json_array_get(episodes, i));
    bool judged = (count || jget_int(report, "recorded_writes")) && jget_bool(report, "complete") &&
                  !jget_text(report, "problem") && !jget_int(summary, "unknown");
    set_text(report, "verdict",
             verdict_names[fails    ? STATUS_FINDINGS
                           : judged ? STATUS_PASSED
                                    : STATUS_UNKNOWN]);
}

enum status report_status(const json_t *report)
{
    if (jget_is(report, "verdict", verdict_names[STATUS_PASSED]))
        return STATUS_PASSED;
    return jget_is(report, "verdict", verdict_names[STATUS_FINDINGS]) ? STATUS_FINDINGS
                                                                      : STATUS_UNKNOWN;
}

/* Sentences that hold for the whole run, each once, as the members of an object. */
struct asides {
    json_t *assumed, *remarks;
    json_t *amplification; /* by write */
    json_t *clean;         /* which the clean runs of `serve` join */
    json_t *unjudged;      /* a list: why any of those proves nothing */
};

static void gather_asides(const struct asides *asides, const struct review *review,
                          const struct hearing *hearing)
{
    size_t index;
    json_t *remark;
    assumptions_add(asides->assumed, review, hearing);
    amplification_add(asides->amplification, hearing);
    json_array_foreach (json_object_get(hearing->trace.end, "remarks"), index, remark)
        json_object_set_new(asides->remarks, json_string_value(remark), json_true());
}

/* Takes the reference. */
static json_t *member_names(json_t *object)
{
    json_t *names = json_array(), *value;
    const char *name;
    json_object_foreach (object, name, value)
        json_array_append_new(names, json_string(name));
    json_decref(object);
    return names;
}

/* Takes the reference. */
static json_t *member_values(json_t *object)
{
    json_t *values = json_array(), *value;
    const char *name;
    json_object_foreach (object, name, value)
        json_array_append(values, value);
    json_decref(object);
    return values;
}

/* The options that decide what is checked. A path, address or command may differ by machine. */
static void add_checks(struct buffer *out, const json_t *options)
{
    static const struct {
        const char *flag;
        bool by_value;
    } checks[] = { { "--upstream", false }, { "--seed", false },  { "--effects", false },
                   { "--done-when", true }, { "--expect", true }, { "--error-text", true } };
    for (size_t c = 0; c < COUNT(checks); c++)
        for (size_t i = 0; i + 1 < json_array_size(options); i++)
            if (text_equal(json_string_value(json_array_get(options, i)), checks[c].flag))
                buffer_printf(out, " %s %s", checks[c].flag,
                              checks[c].by_value ? json_string_value(json_array_get(options, i + 1))
                                                 : "");
}

/* What the shards of one run have in common, as a digest. */
static json_t *plan_digest(const struct archive *archive)
{
    const struct review *review = archive->review;
    struct buffer text = { 0 };
    add_words(&text, json_object_get(review->run, "command"));
    add_checks(&text, json_object_get(review->run, "options"));
    /* Each process masks a credential differently. */
    for (char *mask = text.data; mask && (mask = strstr(mask, "[redacted:"));)
        for (; *mask && *mask != ']'; mask++)
            *mask = '*';
    buffer_printf(&text, " %u", review->fail_on);
    for (size_t i = 0; i < contracts_count(archive->contracts); i++)
        buffer_add_text(&text, contracts_at(archive->contracts, i)->text);
    for (size_t i = 0; i < archive->journal.episode_count; i++) {
        const struct fault *fault = &archive->journal.episodes[i].fault;
        if (!archive->journal.episodes[i].follow_up)
            buffer_printf(&text, "\n%s %u %d %d %u %u", fault->tool ? fault->tool : "", fault->nth,
                          fault->world, fault->symptom, fault->failures, fault->lag);
    }
    uint64_t digest = digest_of(text.data, text.len).high;
    buffer_release(&text);
    return jformat("%016" PRIx64, digest);
}

static json_t *shard_json(const struct archive *archive)
{
    const json_t *run = archive->journal.run;
    if (!jget_int(run, "shards"))
        return json_null();
    return json_pack("{s:I,s:I,s:o}", "index", jget_int(run, "shard"), "count",
                     jget_int(run, "shards"), "plan", plan_digest(archive));
}

/* `clean` is NULL while the episode is open. */
static void join_clean_run(const struct asides *asides, const struct review *review, size_t id,
                           const struct hearing *clean)
{
    static const char *const lists[] = { "operations", "findings" };
    json_t *part = clean ? report_clean_run(review, clean) : NULL;
    const char *why = part ? jget_text(part, "unknown") : NOT_FINISHED;
    for (size_t i = 0; i < COUNT(lists); i++)
        json_array_extend(json_object_get(asides->clean, lists[i]),
                          json_object_get(part, lists[i]));
    if (why)
        json_array_append_new(asides->unjudged, jformat("episode %zu, a clean run: %s", id, why));
    json_decref(part);
}

static json_t *episodes_json(struct archive *archive, const struct asides *asides,
                             struct error *err)
{
    json_t *episodes = json_array();
    for (size_t i = 0; i < archive->journal.episode_count; i++) {
        const struct planned *episode = &archive->journal.episodes[i];
        struct hearing hearing = { 0 };
        if (!journal_is_own(archive->journal.run, i, episode))
            continue;
        if (episode->trace && !review_hear(archive->review, episode, &hearing, err)) {
            json_decref(episodes);
            return NULL;
        }
        if (!episode->is_clean) {
            json_t *entry =
                report_episode(archive->review, episode, episode->trace ? &hearing : NULL);
            set_count(entry, "id", i + 1);
            json_array_append_new(episodes, entry);
        } else {
            join_clean_run(asides, archive->review, i + 1, episode->trace ? &hearing : NULL);
        }
        gather_asides(asides, archive->review, &hearing);
        hearing_release(&hearing);
    }
    return episodes;
}

/* Episodes that passed do not make up for other traffic that could not be judged. */
static json_t *served_problem(const struct archive *archive, const struct asides *asides)
{
    const struct hearing *recording = &archive->review->clean;
    bool recorded = recording->trace.history.attempt_count;
    char *doubt = recorded ? doubt_sentence(archive->review, recording) : NULL;
    json_t *problem = doubt ? jformat("the recorded traffic: %s", doubt)
                            : json_incref(json_array_get(asides->unjudged, 0));
    free(doubt);
    if (problem)
        return problem;
    bool faulted = false;
    for (size_t i = 0; i < archive->journal.episode_count; i++)
        faulted |= !archive->journal.episodes[i].is_clean;
    return jstring(recorded || faulted
                       ? NULL
                       : "no episode had a fault and no write was recorded, so nothing was judged");
}

static json_t *problem_json(const struct archive *archive, const struct asides *asides)
{
    const json_t *end = archive->journal.end;
    if (!end)
        return jstring("the run was killed, or is still going, so its report is incomplete");
    if (archive->review->served)
        return served_problem(archive, asides);
    if (jget_text(end, "problem"))
        return jstring(jget_text(end, "problem"));
    char *problem = clean_run_problem(archive->review);
    return jstring_adopt(problem ? problem : unseeded_problem(archive->review));
}

json_t *report_new(struct archive *archive, struct error *err)
{
    if (jget_is(archive->journal.run, "kind", "detect"))
        return recorded_report_new(archive, err);
    const struct review *review = archive->review;
    const struct asides asides = { json_object(), json_object(), json_object(),
                                   json_pack("{s:o,s:o}", "operations",
                                             operations_json(review, &review->clean), "findings",
                                             findings_json(review, &review->clean)),
                                   json_array() };
    gather_asides(&asides, review, &review->clean);
    remark_on_clean_run(asides.remarks, review);
    json_t *episodes = episodes_json(archive, &asides, err);
    json_t *report = json_pack("{s:i,s:b,s:n,s:o,s:n,s:O?}", "format", REPORT_FORMAT, "complete",
                               jget_bool(archive->journal.end, "complete"), "verdict", "problem",
                               problem_json(archive, &asides), "summary", "command",
                               json_object_get(review->run, "command"));
    json_decref(asides.unjudged);
    json_object_set_new(report, "assumed", member_names(asides.assumed));
    json_object_set_new(report, "amplification", member_values(asides.amplification));
    json_object_set_new(report, "shard", shard_json(archive));
    json_object_set_new(report, "remarks", member_names(asides.remarks));
    json_object_set_new(report, "clean", asides.clean);
    set_text(report, "kind", review->served ? "serve" : "run");
    if (review->served)
        set_count(report, "recorded_writes", review->clean.trace.history.attempt_count);
    if (json_object_set_new(report, "episodes", episodes)) {
        json_decref(report);
        return NULL;
    }
    report_conclude(report);
    return report;
}
