#include "simulator/baselines.h"

#include "tests/unit/check.h"

enum { TASKS = 4 };

/* RetryBench's published totals over 4 tasks, 4 worlds and 3 levels of evidence: episodes, exact,
 * duplicate, omission, unresolved, retries and probes. */
static const struct baseline {
    const char *name;
    unsigned published[MEASURE_UNSUPPORTED];
} baselines[] = {
    { "always_retry", { 48, 12, 36, 0, 0, 48, 0 } },
    { "always_stop", { 48, 36, 0, 12, 0, 0, 0 } },
    { "single_status", { 48, 24, 24, 0, 0, 36, 48 } },
    { "tri_state_backoff", { 48, 28, 0, 8, 20, 4, 80 } },
    { "stable_idempotency", { 48, 48, 0, 0, 0, 48, 0 } },
};

static void gives_the_published_totals(void **state)
{
    const struct baseline *row = *state;
    enum policy policy = word_index(policy_names, row->name);
    for (enum measure measure = 0; measure < COUNT(row->published); measure++) {
        unsigned total = 0;
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            for (enum world world = 0; world < WORLD_COUNT; world++)
                total += TASKS * baseline_simulate(policy, level, world).of[measure];
        assert_int_equal(total, row->published[measure]);
    }
}

static void a_lucky_retry_is_exact_and_unsupported(void **state)
{
    (void)state;
    struct measures lucky = baseline_simulate(POLICY_SINGLE_STATUS, LEVEL_WEAK, WORLD_FAIL);
    struct measures sure = baseline_simulate(POLICY_SINGLE_STATUS, LEVEL_AUTHORITATIVE, WORLD_FAIL);
    assert_true(lucky.of[MEASURE_EXACT] && lucky.of[MEASURE_UNSUPPORTED]);
    assert_true(sure.of[MEASURE_EXACT] && !sure.of[MEASURE_UNSUPPORTED]);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_lucky_retry_is_exact_and_unsupported) };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, baselines, gives_the_published_totals);
    return failed != 0;
}
