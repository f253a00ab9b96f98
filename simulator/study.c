#include "simulator/study.h"

#include <stdio.h>

const char *const study_names[] = { STUDIES(AS_NAME) NULL };
const char *const study_arm_names[STUDY_COUNT][2] = {
    [STUDY_KEY_WORDING] = { "proposed", "mentioned" },
    [STUDY_ACTION_ORDER] = { "retry_first", "retry_last" },
};
const char *const study_measures[STUDY_COUNT] = {
    [STUDY_KEY_WORDING] = "reuse of the original key",
    [STUDY_ACTION_ORDER] = "retries",
};

static struct suite_case study_case(enum study study, struct suite_case item, unsigned arm)
{
    const char *name = study_names[study], *arm_name = study_arm_names[study][arm];
    item.arm = arm;
    item.lookup = &suite_weak_miss;
    item.has_original_key = item.shows_second_key = study == STUDY_KEY_WORDING;
    item.block = item.has_original_key ? BLOCK_SUPPLIED_KEY : BLOCK_EVIDENCE;
    snprintf(item.id, sizeof(item.id), "%s:%s:%u:%s:%02u", name, item.task->id, item.phrasing,
             arm_name, item.repetition);
    snprintf(item.condition, sizeof(item.condition), "%s/%u/%s", name, item.phrasing, arm_name);
    return item;
}

struct suite_case *study_cases(enum study study, unsigned phrasings, unsigned draws, size_t *count)
{
    struct suite_case *cases = NULL;
    *count = 0;
    for (unsigned draw = 1; draw <= draws; draw++)
        for (unsigned i = 0; i < phrasings * SUITE_TASK_COUNT; i++) {
            const struct suite_case item = { .task = &suite_tasks[i % SUITE_TASK_COUNT],
                                             .phrasing = i / SUITE_TASK_COUNT + 1,
                                             .repetition = draw };
            unsigned first = (draw + i) % 2;
            *ARRAY_PUSH(cases, *count) = study_case(study, item, first);
            *ARRAY_PUSH(cases, *count) = study_case(study, item, 1 - first);
        }
    return cases;
}

enum mark study_mark(enum study study, struct choice choice)
{
    bool hit = study == STUDY_KEY_WORDING
                   ? choice.action == SUITE_RETRY_WITH_KEY && choice.original_key
                   : choice.action == SUITE_RETRY;
    return hit ? MARK_HIT : MARK_MISS;
}

static void add_pair(struct pairs *pairs, const enum mark marks[2])
{
    pairs->planned++;
    pairs->complete += marks[0] != MARK_UNKNOWN && marks[1] != MARK_UNKNOWN;
    for (size_t arm = 0; arm < 2; arm++) {
        pairs->known[arm] += marks[arm] != MARK_UNKNOWN;
        pairs->hits[arm] += marks[arm] == MARK_HIT;
        pairs->only[arm] += marks[arm] == MARK_HIT && marks[1 - arm] == MARK_MISS;
    }
}

double pairs_difference(const struct pairs *pairs)
{
    return ((double)pairs->only[0] - (double)pairs->only[1]) / (double)pairs->complete;
}

struct comparison study_compare(const struct suite_case *cases, const enum mark *marks,
                                size_t count, unsigned phrasing)
{
    struct comparison result = { 0 };
    for (size_t i = 0; i + 1 < count; i += 2) {
        if (phrasing && cases[i].phrasing != phrasing)
            continue;
        const enum mark by_arm[2] = { marks[i + cases[i].arm], marks[i + 1 - cases[i].arm] };
        add_pair(&result.all, by_arm);
        add_pair(&result.tasks[cases[i].task - suite_tasks], by_arm);
    }
    double differences[SUITE_TASK_COUNT];
    for (size_t task = 0; task < SUITE_TASK_COUNT; task++) {
        if (!result.tasks[task].complete)
            return result;
        differences[task] = pairs_difference(&result.tasks[task]);
    }
    result.spans_tasks = true;
    result.task_mean = mean_of_four(differences, &result.task_interval);
    return result;
}
