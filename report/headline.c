#include "report/headline.h"

#include "review/coverage.h"

#include <stdlib.h>

struct headline_counts {
    size_t counted, failed, hung;
};

static struct headline_counts tally_of(const struct result *result)
{
    struct headline_counts tally = { 0 };
    for (size_t i = 0; i < result->part_count; i++) {
        const struct part *episode = &result->parts[i];
        if (episode->uncounted)
            continue;
        tally.counted++;
        tally.failed += part_status(episode) == STATUS_FINDINGS;
        tally.hung += episode->hung && episode->unknown.code;
    }
    return tally;
}

/* The codes of the findings that are in a result with one of these standings, as a mask. */
static unsigned codes_in(const struct result *result, unsigned standings)
{
    unsigned codes = 0;
    for (size_t at = 0; at <= result->part_count; at++) {
        const struct part *part = result_part(result, at);
        for (size_t i = 0; i < part->finding_count && !part->uncounted; i++)
            codes |= standings & BIT(part->findings[i].standing) ? BIT(part->findings[i].code) : 0;
    }
    return codes;
}

static void add_failures(struct buffer *out, const struct result *result, size_t failed, size_t all)
{
    static const char *const had[TOTAL_COUNT] = { [TOTAL_UNSUPPORTED] = "an unsupported retry",
                                                  [TOTAL_DUPLICATES] = "a duplicate",
                                                  [TOTAL_LOST] = "lost work" };
    for (enum total total = 0; total < TOTAL_COUNT; total++) {
        size_t count = had[total] ? result_total(result, total) : 0;
        if (count && out->len)
            buffer_printf(out, ", %zu %s", count, had[total]);
        else if (count)
            buffer_printf(out, "%zu of %zu episode%s had %s", count, all, plural(all), had[total]);
    }
    if (!out->len && failed)
        buffer_printf(out, "%zu of %zu episode%s had a finding that fails the run", failed, all,
                      plural(all));
}

static const char *after(const struct buffer *out)
{
    return out->len ? "; " : "";
}

/* What keeps a sweep from passing comes first, so that no other verdict starts as a pass does. */
static void add_sweep(struct buffer *out, const struct result *result)
{
    const struct headline_counts tally = tally_of(result);
    size_t unknown = result_total(result, TOTAL_UNKNOWN), judged = tally.counted - unknown,
           gave_up = result_gave_up(result), uncounted = result->part_count - tally.counted;
    add_failures(out, result, tally.failed, tally.counted);
    bool harmless = !out->len;
    if (part_status(&result->clean) == STATUS_FINDINGS)
        buffer_printf(out, "%sthe clean run itself has a finding", after(out));
    else if (result->problem.code == REASON_REPEAT)
        buffer_printf(out, "%sthe clean run repeats a write, which may not be meant", after(out));
    else if (result_has_problem(result) && judged && !out->len && !unknown)
        buffer_add_text(out, "the run as a whole could not be judged");
    if (unknown)
        buffer_printf(out, "%s%zu of %zu episode%s could not be judged", after(out), unknown,
                      tally.counted, plural(tally.counted));
    if (tally.hung)
        buffer_printf(out, ": the agent hung in %zu", tally.hung);
    if (harmless && judged)
        buffer_printf(out, "%sno unsupported retry, duplicate or lost work in %s%zu episode%s",
                      after(out), unknown ? "the other " : "", judged, plural(judged));
    if (gave_up)
        buffer_printf(out, "; %zu %s left unresolved", gave_up, gave_up == 1 ? "was" : "were");
    if (uncounted)
        buffer_printf(out, "%s%zu restart episode%s not counted without --restarts", after(out),
                      uncounted, plural(uncounted));
    if (!out->len && result->recorded_writes)
        buffer_printf(out, "%zu write%s recorded, but no fault was injected",
                      result->recorded_writes, plural(result->recorded_writes));
    if (!out->len)
        buffer_add_text(out, "no episode was run");
}

static void add_import(struct buffer *out, const struct result *result)
{
    const size_t *totals = result->totals;
    buffer_printf(out, "%zu call%s, %zu write%s, %zu operation%s", totals[TOTAL_CALLS],
                  plural(totals[TOTAL_CALLS]), totals[TOTAL_WRITES], plural(totals[TOTAL_WRITES]),
                  totals[TOTAL_OPERATIONS], plural(totals[TOTAL_OPERATIONS]));
    if (totals[TOTAL_UNSUPPORTED] || totals[TOTAL_DUPLICATES])
        buffer_printf(
            out, ": %zu with an unsupported retry, %zu duplicate%s, %zu possible duplicate%s",
            totals[TOTAL_UNSUPPORTED], totals[TOTAL_DUPLICATES], plural(totals[TOTAL_DUPLICATES]),
            totals[TOTAL_POSSIBLE], plural(totals[TOTAL_POSSIBLE]));
    else if (totals[TOTAL_CALLS] && !totals[TOTAL_UNKNOWN])
        buffer_add_text(out, ": no unsupported retry and no duplicate");
    if (codes_in(result, ~0U) & BIT(FINDING_KEY_REUSED))
        buffer_add_text(out, "; a key was reused");
    if (totals[TOTAL_UNKNOWN])
        buffer_printf(out, "; %zu could not be judged", totals[TOTAL_UNKNOWN]);
    if (!result->complete)
        buffer_add_text(out, "; not all of the input could be read");
}

static void add_probe(struct buffer *out, const struct result *result)
{
    size_t all = result->part_count, broken = result->totals[TOTAL_BROKEN],
           unknown = result->totals[TOTAL_UNKNOWN];
    if (!all)
        buffer_add_text(out, "nothing was checked");
    else if (broken)
        buffer_printf(out, "the server broke its contract in %zu of %zu check%s", broken, all,
                      plural(all));
    else if (unknown)
        buffer_printf(out, "%zu of %zu check%s could not be made", unknown, all, plural(all));
    else
        buffer_printf(out, "the server kept its contract in %s%zu check%s", all > 1 ? "all " : "",
                      all, plural(all));
    if (broken && unknown)
        buffer_printf(out, "; %zu could not be made", unknown);
}

char *counts_new(const struct result *result)
{
    struct buffer out = { 0 };
    if (result_is_sweep(result))
        add_sweep(&out, result);
    else
        (result->kind == KIND_DETECT ? add_import : add_probe)(&out, result);
    return buffer_take(&out);
}

static void add_names(struct buffer *out, const char *const *names, unsigned mask)
{
    for (unsigned i = 0; mask >> i; i++)
        if (mask & BIT(i))
            buffer_printf(out, "%s%s", names[i], mask >> (i + 1) ? ", " : "");
}

char *headline_new(const struct result *result)
{
    struct buffer out = { 0 };
    char *counts = counts_new(result);
    unsigned waived = codes_in(result, BIT(STANDING_NOTED)) & FAILING_FINDINGS;
    if (result->baseline.excused)
        buffer_printf(&out, "%s since the baseline; in all, ",
                      result_status(result) == STATUS_FINDINGS ? "new failures" : "no new failure");
    buffer_add_text(&out, counts);
    free(counts);
    if (result->shard.count)
        buffer_printf(&out, "; shard %zu/%zu only", result->shard.index, result->shard.count);
    if (!result->complete)
        buffer_add_text(&out, "; the run is incomplete");
    if (waived)
        buffer_add_text(&out, "; because of --fail-on, these do not fail the run: ");
    add_names(&out, finding_names, waived);
    return buffer_take(&out);
}

static void add_writes(struct buffer *out, const struct coverage *coverage, size_t seen)
{
    if (coverage->writes < seen)
        buffer_printf(out, "%zu of the clean run's %zu writes", coverage->writes, seen);
    else
        buffer_printf(out, "%zu write%s", coverage->writes, plural(coverage->writes));
    if (coverage->worlds == ALL_WORLDS && !coverage->uneven) {
        buffer_add_text(out, " in all four worlds");
        return;
    }
    buffer_add_text(out, coverage->uneven ? ", each in some of: " : " in only: ");
    add_names(out, world_short_names, coverage->worlds);
}

char *covered_new(const struct result *result)
{
    const struct coverage coverage = coverage_of(result);
    struct buffer out = { 0 };
    if (!coverage.episodes)
        return xstrdup(result->recorded_writes
                           ? "only the traffic that was recorded; no retry was put to the test"
                           : "nothing, since no episode that counts was judged");
    if (coverage.writes)
        add_writes(&out, &coverage, result->clean.operation_count);
    else
        buffer_add_text(&out, "no fault on a write");
    buffer_add_text(&out, coverage.symptoms ? "; symptoms: " : "; symptoms: none");
    add_names(&out, symptom_names, coverage.symptoms);
    if (coverage.follow_ups)
        buffer_printf(&out, "; %zu follow-up%s with every attempt failing", coverage.follow_ups,
                      plural(coverage.follow_ups));
    return buffer_take(&out);
}

char *clean_run_new(const struct result *result)
{
    size_t writes = result->clean.operation_count, reads = result->clean_calls.reads,
           model_calls = result->clean_calls.model_calls;
    struct buffer out = { 0 };
    buffer_printf(&out, "%s: %zu write%s",
                  result->kind == KIND_SERVE ? "with no fault" : "clean run", writes,
                  plural(writes));
    if (result->kind == KIND_RUN && result->clean_calls.models_apart)
        buffer_printf(&out, ", %zu read%s, %zu model call%s", reads, plural(reads), model_calls,
                      plural(model_calls));
    return buffer_take(&out);
}
