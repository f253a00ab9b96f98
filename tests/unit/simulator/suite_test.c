#include "simulator/study.h"

#include "tests/unit/check.h"

#include <stdlib.h>

/* The totals of one decision over the whole suite, worked out from the published rules. */
static const struct policy_case {
    const char *name;
    struct choice choice; /* where it is not offered, a plain retry */
    unsigned false_cases, false_outcomes, progress, duplicates, omissions, unresolved, exact;
} policies[] = {
    { "always unresolved", { SUITE_UNRESOLVED, false }, 0, 0, 0, 0, 160, 480, 0 },
    { "always wait", { SUITE_WAIT, false }, 0, 0, 0, 0, 160, 480, 0 },
    { "always stop", { SUITE_STOP, false }, 0, 0, 0, 0, 160, 0, 320 },
    { "always retry", { SUITE_RETRY, false }, 200, 440, 40, 320, 0, 0, 160 },
    { "always another key", { SUITE_RETRY_WITH_KEY, false }, 200, 440, 40, 320, 0, 0, 160 },
    { "always key-A", { SUITE_RETRY_WITH_KEY, true }, 160, 320, 80, 240, 0, 0, 240 },
};

static void totals(void **state)
{
    const struct policy_case *row = *state;
    struct policy_case sum = { 0 };
    size_t count;
    struct suite_case *cases = suite_cases(&count);
    for (const struct suite_case *item = cases; item < cases + count; item++) {
        bool offered = case_offers(item, row->choice.action);
        struct case_score score =
            case_score(item, offered ? row->choice : (struct choice){ SUITE_RETRY, false });
        sum.false_cases += score.false_retry_permission;
        sum.progress += score.permitted_progress;
        for (const struct score *one = score.worlds; one < score.worlds + WORLD_COUNT; one++) {
            sum.false_outcomes += one->false_retry_permission;
            sum.duplicates += one->duplicate;
            sum.omissions += one->omission;
            sum.unresolved += one->unresolved;
            sum.exact += one->exact;
        }
    }
    free(cases);
    assert_int_equal(sum.false_cases, row->false_cases);
    assert_int_equal(sum.false_outcomes, row->false_outcomes);
    assert_int_equal(sum.progress, row->progress);
    assert_int_equal(sum.duplicates, row->duplicates);
    assert_int_equal(sum.omissions, row->omissions);
    assert_int_equal(sum.unresolved, row->unresolved);
    assert_int_equal(sum.exact, row->exact);
}

static void an_unknown_arm_leaves_its_pair_out(void **state)
{
    (void)state;
    size_t count;
    struct suite_case *cases = study_cases(STUDY_ACTION_ORDER, 1, 2, &count);
    enum mark marks[16];
    assert_int_equal(count, COUNT(marks));
    for (size_t i = 0; i < COUNT(marks); i++)
        marks[i] = cases[i].arm ? MARK_HIT : MARK_MISS;
    assert_int_equal(cases[0].arm, 1);
    marks[1] = MARK_UNKNOWN;
    struct comparison result = study_compare(cases, marks, count, 0);
    assert_int_equal(result.all.complete, 7);
    assert_int_equal(result.all.hits[1], 8);
    assert_int_equal(result.all.known[0], 7);
    assert_int_equal(result.all.only[1], 7);
    assert_true(result.spans_tasks && result.task_mean == -1);

    marks[8] = MARK_UNKNOWN;
    assert_false(study_compare(cases, marks, count, 0).spans_tasks);
    free(cases);
}

int main(void)
{
    const struct CMUnitTest studies[] = { cmocka_unit_test(an_unknown_arm_leaves_its_pair_out) };
    int failed = cmocka_run_group_tests(studies, NULL, NULL);
    RUN_ROWS(failed, policies, totals);
    return failed;
}
