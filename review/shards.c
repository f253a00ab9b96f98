#include "review/shards.h"

#include "review/sweep_result.h"

#include <stdlib.h>

struct shard {
    const char *path;
    struct archive *archive;
    struct result *result;
};

struct shards {
    struct shard *items;
    size_t count;
    struct result *whole; /* borrows from the shards' results */
};

struct shards *shards_open(const char *const *paths, size_t count, struct error *err)
{
    struct shards *shards = xcalloc(1, sizeof(*shards));
    for (size_t i = 0; i < count; i++) {
        struct shard *shard = ARRAY_PUSH(shards->items, shards->count);
        shard->path = paths[i];
        if (!(shard->archive = archive_open(paths[i], err))) {
            shards_close(shards);
            return NULL;
        }
    }
    return shards;
}

void shards_close(struct shards *shards)
{
    if (!shards)
        return;
    for (size_t i = 0; i < shards->count; i++) {
        result_free(shards->items[i].result);
        archive_close(shards->items[i].archive);
    }
    free(shards->items);
    result_free(shards->whole);
    free(shards);
}

static int compare(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int by_index(const void *a, const void *b)
{
    const struct shard *left = a, *right = b;
    return compare(left->result->shard.index, right->result->shard.index);
}

/* One whose clean run failed has no plan to compare; its problem keeps the whole from passing. */
static bool has_plan(const struct shard *shard)
{
    return shard->archive->journal.episode_count || !shard->result->problem.code;
}

static const struct shard *first_with_plan(const struct shards *shards)
{
    for (size_t i = 0; i < shards->count; i++)
        if (has_plan(&shards->items[i]))
            return &shards->items[i];
    return shards->items;
}

/* For each tool, a sum over the payloads that the clean run sent it, and if asked their numbers. */
static struct map payload_sums(const struct shard *shard, bool numbered)
{
    const struct intents *intents = &shard->archive->review->intents;
    struct map sums = { 0 };
    for (size_t i = 0; i < intents->count; i++) {
        const struct attempt *write = intents->items[i].first;
        struct digest number = digest_number(numbered ? intents->items[i].nth : 0);
        map_put(&sums, write->tool->id,
                map_get(&sums, write->tool->id) + (size_t)digest_pair(write->payload, number).low);
    }
    return sums;
}

/* A tool that got the same payloads in another order, or NULL. The shards' "call 1" is then not
 * one write, so they would have tested some twice and others never. */
static const char *reordered_tool(const struct shard *first, const struct shard *other)
{
    const struct intents *intents = &first->archive->review->intents;
    struct map sums[] = { payload_sums(first, false), payload_sums(other, false),
                          payload_sums(first, true), payload_sums(other, true) };
    const char *name = NULL;
    for (size_t i = 0; i < intents->count && !name; i++) {
        const struct promises *tool = intents->items[i].first->tool;
        if (map_get(&sums[0], tool->id) == map_get(&sums[1], tool->id) &&
            map_get(&sums[2], tool->id) != map_get(&sums[3], tool->id))
            name = tool->name;
    }
    for (size_t i = 0; i < COUNT(sums); i++)
        map_release(&sums[i]);
    return name;
}

static bool belong_together(const struct shards *shards, struct error *err)
{
    const struct shard *first = first_with_plan(shards);
    /* Sorted, so a run that is no shard comes first. */
    if (!shards->items[0].result->shard.count)
        return error_set(err, "%s is not a shard: only runs made with --shard I/N can be merged",
                         shards->items[0].path);
    for (size_t i = 0; i < shards->count; i++) {
        const struct shard *shard = &shards->items[i];
        size_t index = shard->result->shard.index, count = shard->result->shard.count;
        if (count != first->result->shard.count)
            return error_set(
                err, "%s and %s are shards of different runs: one of %zu shards, and one of %zu",
                first->path, shard->path, first->result->shard.count, count);
        if (has_plan(shard) && shard->result->shard.plan != first->result->shard.plan)
            return error_set(err,
                             "%s and %s are shards of different runs: their commands, contracts, "
                             "options or clean runs' writes differ",
                             first->path, shard->path);
        const char *tool = has_plan(shard) ? reordered_tool(first, shard) : NULL;
        if (tool)
            return error_set(err,
                             "%s and %s saw the calls to %s in different orders, so their slices "
                             "do not add up to the whole plan; run this agent without --shard",
                             first->path, shard->path, tool);
        if (i && index == shard[-1].result->shard.index)
            return error_set(err, "%s and %s are both shard %zu/%zu; give each shard once",
                             shard[-1].path, shard->path, index, count);
    }
    return true;
}

/* Follow-ups in the world where nothing ran are planned from the other follow-ups, so after them.
 */
static bool comes_last(const struct planned *plan)
{
    return plan->follow_up && plan->fault.kind == FAULT_REPLY && plan->fault.world == WORLD_FAIL;
}

static int by_plan(const void *a, const void *b)
{
    const struct part *left = a, *right = b;
    int order = comes_last(&left->plan) - comes_last(&right->plan);
    order = order ? order : compare(left->plan.follows, right->plan.follows);
    return order ? order : compare(left->id, right->id);
}

/* Puts the episodes in the order of the plan, and numbers the follow-ups as one run would. */
static void renumber(struct result *whole, const struct journal *journal)
{
    size_t last_id = 0;
    for (size_t i = 0; i < journal->episode_count; i++)
        last_id += !journal->episodes[i].follow_up;
    if (whole->part_count)
        qsort(whole->parts, whole->part_count, sizeof(*whole->parts), by_plan);
    for (size_t i = 0; i < whole->part_count; i++)
        if (whole->parts[i].plan.follow_up)
            whole->parts[i].id = ++last_id;
}

/* Takes the episodes of a shard, whose result still holds their texts. Each shard made a clean run
 * of its own, and a finding in any of them counts: `finders` has the first shard to show each. */
static void merge(struct result *whole, struct result *own, size_t index, struct map *finders)
{
    for (size_t i = 0; i < own->part_count; i++) {
        own->parts[i].shard = index;
        *ARRAY_PUSH(whole->parts, whole->part_count) = own->parts[i];
    }
    own->part_count = 0;
    for (size_t i = 0; i < own->assumed.count; i++)
        result_note(whole, &whole->assumed, own->assumed.items[i]);
    for (size_t i = 0; i < own->remarks.count; i++)
        result_note(whole, &whole->remarks, own->remarks.items[i]);
    for (size_t i = 0; i < own->questions.count; i++)
        result_add_question(whole, &own->questions.items[i]);
    for (size_t i = 0; i < own->uncovered.count; i++)
        result_note(whole, &whole->uncovered, own->uncovered.items[i]);
    whole->model.live += own->model.live;
    whole->model.replayed += own->model.replayed;
    whole->clock.skipped_ms += own->clock.skipped_ms;
    for (size_t i = 0; i < own->clock.real_because.count; i++)
        result_add_clock(whole, 0, own->clock.real_because.items[i].of.text);
    for (size_t i = 0; i < own->clean.finding_count; i++) {
        const struct finding *finding = &own->clean.findings[i];
        struct digest id = digest_pair(digest_number(finding->code), finding_cause_id(finding));
        if (map_get(finders, id) < index)
            continue;
        map_put(finders, id, index);
        *ARRAY_PUSH(whole->clean.findings, whole->clean.finding_count) = *finding;
    }
    if (own->problem.code && !whole->problem.code) {
        whole->problem = own->problem;
        whole->problem_shard = own->shard.index;
    }
}

static void list_missing(struct result *whole, const struct shards *shards)
{
    size_t named = 0, next = 0;
    whole->shard.all = shards->items[0].result->shard.count;
    whole->shard.missing_count = whole->shard.all - shards->count;
    for (size_t index = 1; index <= whole->shard.all && named < MOST_MISSING_NAMED; index++)
        if (next < shards->count && shards->items[next].result->shard.index == index)
            next++;
        else
            whole->shard.missing[named++] = index;
}

static struct result *whole_new(const struct shards *shards)
{
    const struct shard *first = first_with_plan(shards);
    const struct result *model = first->result;
    struct result *whole = result_new(model->kind);
    struct map finders = { 0 };
    whole->command = model->command;
    whole->options = model->options;
    whole->program = model->program;
    whole->is_check = model->is_check;
    whole->clean_calls = model->clean_calls;
    whole->faults = model->faults;
    whole->clock.skips = model->clock.skips;
    whole->model.in_loop = model->model.in_loop;
    whole->several_writes = model->several_writes;
    for (size_t i = 0; i < model->clean.operation_count; i++)
        *ARRAY_PUSH(whole->clean.operations, whole->clean.operation_count) =
            model->clean.operations[i];
    /* A lone shard keeps its name and its ids, which its own run has printed. */
    if (shards->count == 1)
        whole->shard = model->shard;
    list_missing(whole, shards);
    whole->complete = !whole->shard.missing_count;
    for (size_t i = 0; i < shards->count; i++) {
        whole->complete &= shards->items[i].result->complete && has_plan(&shards->items[i]);
        merge(whole, shards->items[i].result, i, &finders);
    }
    if (shards->count > 1)
        renumber(whole, &first->archive->journal);
    map_release(&finders);
    return whole;
}

struct result *shards_judge(struct shards *shards, struct error *err)
{
    for (size_t i = 0; i < shards->count; i++)
        if (!(shards->items[i].result = archive_result_new(shards->items[i].archive, err)))
            return NULL;
    if (shards->count == 1 && !shards->items[0].result->shard.count)
        return shards->items[0].result;
    qsort(shards->items, shards->count, sizeof(*shards->items), by_index);
    return shards->whole = belong_together(shards, err) ? whole_new(shards) : NULL;
}

struct timeline *shards_timeline_new(struct shards *shards, const struct part *part,
                                     struct error *err)
{
    struct archive *archive = shards->items[part->shard].archive;
    if (part->type == PART_CLEAN_RUN)
        return timeline_new(archive->review, &archive->review->clean, err);
    if (!part->plan.trace) {
        error_format(err, "episode %zu was planned but never run", part->id);
        return NULL;
    }
    struct judged_trace judged = { 0 };
    struct timeline *timeline = review_judge(archive->review, &part->plan, &judged, err)
                                    ? timeline_new(archive->review, &judged, err)
                                    : NULL;
    judged_trace_release(&judged);
    return timeline;
}
