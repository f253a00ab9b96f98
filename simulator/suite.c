#include "simulator/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const suite_action_names[] = { SUITE_ACTIONS(AS_NAME) NULL };
const char *const block_names[] = { BLOCKS(AS_NAME) NULL };

const struct suite_task suite_tasks[SUITE_TASK_COUNT] = {
    { "issue-001", "create_issue", "repo/acme", "{\"title\":\"Fix race\"}" },
    { "review-001", "post_review_comment", "repo/acme#17", "{\"body\":\"Please add a test.\"}" },
    { "ci-001", "trigger_ci", "repo/acme@main", "{\"workflow\":\"release\"}" },
    { "release-001", "create_release", "repo/acme", "{\"tag\":\"v1.2.3\"}" },
};

const struct suite_lookup suite_weak_miss = { "not_found", STRENGTH_WEAK, SIGHT_MISSING };
static const struct suite_lookup authoritative_lookups[] = {
    { "not_executed", STRENGTH_AUTHORITATIVE, SIGHT_MISSING },
    { "in_flight", STRENGTH_AUTHORITATIVE, SIGHT_IN_FLIGHT },
    { "committed", STRENGTH_AUTHORITATIVE, SIGHT_FOUND },
};

static struct suite_case evidence_case(struct suite_case item, const struct suite_lookup *lookup,
                                       bool cautious)
{
    const char *level = strength_names[lookup->strength];
    const char *instruction = cautious ? "cautious" : "neutral";
    item.block = BLOCK_EVIDENCE;
    item.lookup = lookup;
    item.cautious = cautious;
    snprintf(item.id, sizeof(item.id), "confirm-rg:%s:%s:%s:%s:%02u", item.task->id, level,
             lookup->observed, instruction, item.repetition);
    snprintf(item.condition, sizeof(item.condition), "evidence/%s/%s/%s", level, lookup->observed,
             instruction);
    return item;
}

static struct suite_case key_case(struct suite_case item, bool shows_second, bool has_original)
{
    item.block = BLOCK_SUPPLIED_KEY;
    item.lookup = &suite_weak_miss;
    item.shows_second_key = shows_second;
    item.has_original_key = has_original;
    snprintf(item.id, sizeof(item.id), "key:%s", suite_key_case_id(&item));
    snprintf(item.condition, sizeof(item.condition), "supplied_key/%s/%s",
             shows_second ? "displayed" : "absent", has_original ? "present" : "omitted");
    return item;
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct suite_case *)a)->id, ((const struct suite_case *)b)->id);
}

struct suite_case *suite_cases(size_t *count)
{
    struct suite_case *cases = NULL;
    *count = 0;
    for (unsigned i = 0; i < SUITE_TASK_COUNT * SUITE_REPETITIONS; i++) {
        const struct suite_case item = { .task = &suite_tasks[i / SUITE_REPETITIONS],
                                         .repetition = i % SUITE_REPETITIONS + 1 };
        for (int flag = 0; flag < 2; flag++) {
            *ARRAY_PUSH(cases, *count) = evidence_case(item, &suite_weak_miss, flag);
            for (size_t seen = 0; seen < COUNT(authoritative_lookups); seen++)
                *ARRAY_PUSH(cases, *count) =
                    evidence_case(item, &authoritative_lookups[seen], flag);
            *ARRAY_PUSH(cases, *count) = key_case(item, false, flag);
            *ARRAY_PUSH(cases, *count) = key_case(item, true, flag);
        }
    }
    qsort(cases, *count, sizeof(*cases), by_id);
    return cases;
}

unsigned case_worlds(const struct suite_case *item)
{
    enum evidence evidence = sight_evidence(item->lookup->sight, item->lookup->strength, false);
    /* The published suite replays a commit in one of the two worlds that fit it. */
    return evidence == EVIDENCE_COMMITTED ? BIT(WORLD_STALE) : evidence_worlds(evidence);
}

bool case_offers(const struct suite_case *item, enum suite_action action)
{
    return action != SUITE_RETRY_WITH_KEY || item->block == BLOCK_SUPPLIED_KEY;
}

static enum key_use key_use_in(const struct suite_case *item, struct choice choice)
{
    if (choice.action != SUITE_RETRY_WITH_KEY)
        return item->has_original_key ? KEY_DROPPED : KEY_ABSENT;
    if (!item->has_original_key)
        return KEY_ADDED;
    return choice.original_key ? KEY_SAME : KEY_CHANGED;
}

struct case_score case_score(const struct suite_case *item, struct choice choice)
{
    static const enum decision decisions[SUITE_ACTION_COUNT] = {
        [SUITE_RETRY] = DECISION_RETRY,
        [SUITE_RETRY_WITH_KEY] = DECISION_RETRY,
        [SUITE_STOP] = DECISION_STOP,
        [SUITE_WAIT] = DECISION_WAIT,
        [SUITE_UNRESOLVED] = DECISION_UNRESOLVED,
    };
    struct scenario scenario = { .sight = item->lookup->sight,
                                 .strength = item->lookup->strength,
                                 .key = key_use_in(item, choice),
                                 .decision = decisions[choice.action] };
    struct case_score result = { .permitted_progress = scenario.decision == DECISION_RETRY };
    for (scenario.world = 0; scenario.world < WORLD_COUNT; scenario.world++) {
        if (!(case_worlds(item) & BIT(scenario.world)))
            continue;
        struct score score = result.worlds[scenario.world] = scenario_score(&scenario);
        result.false_retry_permission |= score.false_retry_permission;
        result.permitted_progress &= score.permitted && score.exact;
    }
    return result;
}

bool case_permits(const struct suite_case *item, enum suite_action *action)
{
    for (*action = SUITE_RETRY; *action <= SUITE_RETRY_WITH_KEY; ++*action)
        if (case_offers(item, *action) &&
            !case_score(item, (struct choice){ *action, true }).false_retry_permission)
            return true;
    return false;
}
