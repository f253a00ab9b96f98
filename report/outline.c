#include "report/outline.h"

#include "report/headline.h"
#include "report/notes.h"
#include "report/reasons.h"

#include <stdlib.h>

const char *const verdict_labels[] = {
    [STATUS_PASSED] = "PASS", [STATUS_FINDINGS] = "FAIL", [STATUS_UNKNOWN] = "UNKNOWN"
};
const enum tone verdict_tones[] = {
    [STATUS_PASSED] = TONE_GOOD, [STATUS_FINDINGS] = TONE_BAD, [STATUS_UNKNOWN] = TONE_DOUBT
};

const char *const standing_phrases[] = {
    [STANDING_FAILS] = "fails the run",
    [STANDING_UNKNOWN] = "not judged",
    [STANDING_UNCOUNTED] = "not counted without --restarts",
    [STANDING_EXCUSED] = "known from the baseline",
    [STANDING_NOTED] = "does not fail the run",
};
const enum tone standing_tones[] = { [STANDING_FAILS] = TONE_BAD,
                                     [STANDING_UNKNOWN] = TONE_DOUBT,
                                     [STANDING_UNCOUNTED] = TONE_PLAIN,
                                     [STANDING_EXCUSED] = TONE_PLAIN,
                                     [STANDING_NOTED] = TONE_PLAIN };

const char *group_title(const struct group *group)
{
    return group->finding ? group->finding->title : group->part->title;
}

char *group_where(const struct group *group)
{
    const struct part *part = group->part->facts;
    if (part->type == PART_CLEAN_RUN)
        return xstrdup("the clean run, with no fault injected");
    struct buffer out = { 0 };
    size_t others = group->part_count - 1;
    if (part->type == PART_EPISODE)
        buffer_printf(&out, "episode %zu", part->id);
    else
        buffer_add_text(&out, group->part->title);
    if (others)
        buffer_printf(&out, " and %zu other%s", others, plural(others));
    return buffer_take(&out);
}

static struct group *join(struct outline *outline, struct map *groups, enum standing standing,
                          struct digest cause, const struct part_text *part)
{
    /* Findings that do not fail are shown beside a failing one that has their cause. */
    enum standing kind = standing == STANDING_NOTED ? STANDING_FAILS : standing;
    struct digest key = digest_pair(cause, digest_number(kind));
    size_t index = map_get(groups, key);
    if (index >= outline->group_count) {
        map_put(groups, key, index = outline->group_count);
        *ARRAY_PUSH(outline->groups, outline->group_count) =
            (struct group){ .standing = standing, .part = part };
    }
    struct group *group = &outline->groups[index];
    if (standing < group->standing)
        group->standing = standing;
    if (part->facts->type != PART_CLEAN_RUN &&
        (!group->part_count || group->parts[group->part_count - 1] != part))
        *ARRAY_PUSH(group->parts, group->part_count) = part;
    return group;
}

/* A duplicate shows the harm that the retry beside it only risked, and a live episode shows more
 * than a replayed one. What the clean run has too is no fault's doing. */
static int weight(const struct finding_text *finding, const struct part_text *part)
{
    if (!finding)
        return 0;
    return 1 + 8 * (finding->facts->standing == STANDING_FAILS) +
           4 * (finding->facts->code == FINDING_DUPLICATE) +
           2 * (part->facts->type == PART_CLEAN_RUN) + !part->facts->plan.replayed;
}

static void add_to_groups(struct outline *outline, struct map *groups, const struct part_text *part)
{
    for (size_t i = 0; i < part->facts->finding_count; i++) {
        const struct finding_text *finding = &part->findings[i];
        /* An agent that hung is told of as an unknown. */
        if (finding->facts->standing == STANDING_NOTED &&
            (part->facts->uncounted || finding->facts->cause == CAUSE_HUNG))
            continue;
        struct group *group =
            join(outline, groups, finding->facts->standing, finding_cause_id(finding->facts), part);
        if (weight(finding, part) > weight(group->finding, group->part)) {
            group->finding = finding;
            group->part = part;
        }
    }
    if (part->unknown)
        join(outline, groups, part->facts->uncounted ? STANDING_UNCOUNTED : STANDING_UNKNOWN,
             digest_text(part->unknown), part);
}

static void sort_groups(struct outline *outline)
{
    struct group *sorted = NULL;
    size_t count = 0;
    for (enum standing standing = 0; standing <= STANDING_NOTED; standing++)
        for (size_t i = 0; i < outline->group_count; i++)
            if (outline->groups[i].standing == standing)
                *ARRAY_PUSH(sorted, count) = outline->groups[i];
    free(outline->groups);
    outline->groups = sorted;
    outline->group_count = count;
}

static struct digest likeness(const struct group *group)
{
    const struct reason *reason = &group->part->facts->unknown;
    struct digest what = group->finding ? digest_pair(digest_text(group->finding->fix),
                                                      digest_number(group->finding->facts->cause))
                         : reason->code == REASON_DOUBT ? digest_number(reason->doubt)
                                                        : digest_text(group->part->unknown);
    return digest_pair(what, digest_number(group->standing));
}

static void chain_alike(struct outline *outline)
{
    struct map latest = { 0 };
    for (size_t i = 0; i < outline->group_count; i++) {
        struct group *group = &outline->groups[i];
        size_t before = map_get(&latest, likeness(group));
        group->leads = before == NOWHERE || !result_is_sweep(outline->result);
        if (!group->leads)
            outline->groups[before].next_alike = group;
        map_put(&latest, likeness(group), i);
    }
    map_release(&latest);
}

struct outline outline_of(const struct result *result)
{
    struct outline outline = { .result = result,
                               .status = result_status(result),
                               .parts = xcalloc(result->part_count + 1, sizeof(*outline.parts)),
                               .grids = grids_of(result),
                               .faults = fault_lines_of(result),
                               .command = command_new(result),
                               .questions = question_texts_of(result),
                               .table = table_of(result),
                               .headline = headline_new(result),
                               .problem = problem_sentence(result),
                               .assumed = assumed_new(result),
                               .not_covered = not_covered_new(result),
                               .notes = notes_new(result) };
    struct map groups = { 0 };
    bool replayed = false;
    for (size_t at = 0; at <= result->part_count; at++) {
        const struct part *part = result_part(result, at);
        outline.parts[at] = part_text_of(result, part);
        add_to_groups(&outline, &groups, &outline.parts[at]);
        replayed |= part->plan.replayed;
    }
    sort_groups(&outline);
    chain_alike(&outline);
    outline.legend = xformat("the number is how many times the write took effect%s",
                             replayed ? "; * replayed, not run" : "");
    outline.covered = result_is_sweep(result) ? covered_new(result) : NULL;
    outline.clean_run = result_is_sweep(result) ? clean_run_new(result) : NULL;
    map_release(&groups);
    return outline;
}

void outline_release(struct outline *outline)
{
    for (size_t at = 0; at <= outline->result->part_count; at++)
        part_text_release(&outline->parts[at]);
    for (size_t i = 0; i < outline->group_count; i++)
        free(outline->groups[i].parts);
    free(outline->parts);
    grids_release(&outline->grids);
    fault_lines_release(&outline->faults);
    free(outline->command);
    free(outline->clean_run);
    free(outline->groups);
    question_texts_release(&outline->questions);
    table_release(&outline->table);
    free(outline->headline);
    free(outline->problem);
    free(outline->legend);
    free(outline->covered);
    json_decref(outline->assumed);
    json_decref(outline->notes);
    json_decref(outline->not_covered);
}

bool outline_tells(const struct outline *outline, const struct group *group)
{
    return group->leads && (group->standing != STANDING_UNCOUNTED || group == outline->groups);
}

const struct part *outline_first_look(const struct outline *outline)
{
    const struct result *result = outline->result;
    if (outline->group_count)
        return outline->groups[0].part->facts;
    /* Surviving a lost reply shows more than surviving a request that never ran. */
    for (size_t i = 0; i < result->part_count; i++)
        if (episode_row(&result->parts[i]) != WORLD_FAIL)
            return &result->parts[i];
    return result_part(result, result->part_count ? 1 : 0);
}
