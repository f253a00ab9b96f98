#include "review/coverage.h"

#include "support/json.h"

#include <stdlib.h>

static enum untried why_untried(const struct result *result, enum fault_kind kind)
{
    if (result->faults.planned & BIT(kind))
        return UNTRIED_HERE;
    if (result->in_process && kind == FAULT_RESTART)
        return UNTRIED_IN_PROCESS;
    if (!(result->faults.fitting & BIT(kind)))
        return UNTRIED_NO_CALL;
    return result->is_check || result->faults.chosen & BIT(kind) ? UNTRIED_BY_OPTION
                                                                 : UNTRIED_BY_RUN;
}

/* A duplicate that --fail-on lets pass is still no sign of safety. */
static void count_findings(struct kind_count *count, const struct part *episode)
{
    bool unsafe = false;
    for (size_t i = 0; i < episode->finding_count; i++) {
        const struct finding *finding = &episode->findings[i];
        if (finding->standing == STANDING_NOTED && !(BIT(finding->code) & FAILING_FINDINGS))
            continue;
        unsafe = true;
        if (finding->standing < count->standing)
            count->standing = finding->standing;
    }
    count->unsafe += unsafe;
}

struct kind_count kind_count_of(const struct result *result, enum fault_kind kind)
{
    struct kind_count count = { .standing = STANDING_NOTED };
    for (size_t i = 0; i < result->part_count; i++) {
        const struct part *episode = &result->parts[i];
        if (episode->type != PART_EPISODE || episode->plan.fault.kind != kind)
            continue;
        count.episodes++;
        count.unknown += episode->unknown.code != REASON_NONE;
        count.gave_up += part_gave_up(episode);
        count.uncounted |= episode->uncounted;
        count.short_silence |= silence_was_short(episode->silence);
        count_findings(&count, episode);
    }
    count.untried = count.episodes ? UNTRIED_NO : why_untried(result, kind);
    return count;
}

struct coverage coverage_of(const struct result *result)
{
    struct coverage coverage = { 0 };
    struct map indexes = { 0 };
    unsigned *worlds = xcalloc(result->part_count + 1, sizeof(*worlds)); /* by write */
    bool short_silence = false;
    unsigned unfinished = 0; /* symptoms */
    for (size_t i = 0; i < result->part_count; i++) {
        const struct part *episode = &result->parts[i];
        const struct fault *fault = &episode->plan.fault;
        short_silence |= silence_was_short(episode->silence);
        if (episode->type != PART_EPISODE || episode->uncounted)
            continue;
        if (episode->unknown.code) {
            unfinished |= BIT(fault->symptom);
            continue;
        }
        coverage.episodes++;
        coverage.follow_ups += episode->plan.follow_up;
        coverage.symptoms |= BIT(fault->symptom);
        if (fault->world == WORLD_NONE)
            continue;
        size_t index = map_get(&indexes, part_write_id(episode));
        if (index == NOWHERE)
            map_put(&indexes, part_write_id(episode), index = coverage.writes++);
        worlds[index] |= BIT(fault->world);
        coverage.worlds |= BIT(fault->world);
    }
    for (size_t i = 0; i < coverage.writes; i++)
        coverage.uneven |= worlds[i] != coverage.worlds;
    coverage.symptoms &= ~unfinished;
    if (short_silence)
        coverage.symptoms &= ~BIT(SYMPTOM_TIMEOUT);
    free(worlds);
    map_release(&indexes);
    return coverage;
}

unsigned planned_kinds(const struct journal *journal)
{
    unsigned planned = 0;
    for (size_t i = 0; i < journal->episode_count; i++)
        planned |= journal->episodes[i].is_clean ? 0 : BIT(journal->episodes[i].fault.kind);
    return planned;
}

static unsigned fitting_kinds(const struct result *result, const struct trace *clean)
{
    unsigned kinds = ALL_FAULT_KINDS & ~SIDE_FAULTS & ~BIT(FAULT_PARTIAL);
    for (size_t i = 0; i < clean->history.attempt_count; i++)
        if (tool_of(clean->history.attempts[i].tool)->batch.items.name)
            kinds |= BIT(FAULT_PARTIAL);
    if (result->clean_calls.model_calls || !result->clean_calls.models_apart)
        kinds |= BIT(FAULT_MODEL);
    /* Which reads follow a write is noted only where side calls may be struck. */
    if (result->clean_calls.reads && !(result->faults.chosen & SIDE_FAULTS))
        kinds |= BIT(FAULT_READ);
    size_t index;
    json_t *call;
    json_array_foreach (json_object_get(clean->end, "side_calls"), index, call)
        kinds |= jget_is(call, "fault", fault_kind_names[FAULT_READ]) ? BIT(FAULT_READ) : 0;
    return kinds;
}

void coverage_read(struct result *result, const struct archive *archive)
{
    const struct trace *clean = &archive->review->clean.trace;
    size_t unrecorded = (size_t)jget_int(clean->end, "reads"),
           model_calls = (size_t)jget_int(clean->end, "model_reads");
    result->clean_calls.model_calls = model_calls;
    result->clean_calls.reads =
        clean->lookups + (unrecorded > model_calls ? unrecorded - model_calls : 0);
    result->clean_calls.models_apart = json_object_get(clean->end, "model_reads");
    result->faults.planned = result->faults.chosen = planned_kinds(&archive->journal);
    for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++)
        if (jarray_has(json_object_get(archive->journal.run, "faults"), fault_kind_names[kind]))
            result->faults.chosen |= BIT(kind);
    result->faults.fitting = fitting_kinds(result, clean);
}
