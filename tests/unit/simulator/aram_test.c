#include "simulator/aram.h"

#include "tests/unit/check.h"

/* ARAM states its results as formulas. The judge must reach them from the histories alone. */
static const struct formula {
    const char *name;
    unsigned limit;
    unsigned waits[5]; /* in all, by the number of retries */
    bool capped;
} formulas[ARAM_POLICIES] = {
    { "no_retry", 1, { 0 }, false },
    { "naive_retry", 5, { 0, 1, 2, 3, 4 }, false },
    { "bounded_backoff", 3, { 0, 1, 3 }, false },
    { "idempotency_key", 5, { 0, 1, 3, 7, 15 }, true },
};

static void check(const struct formula *formula, const struct aram_scenario *scenario)
{
    const struct aram_policy *policy = &aram_policies[formula - formulas];
    struct aram_result result = aram_simulate(scenario, policy);
    bool success = scenario->failures < formula->limit;
    unsigned failed = success ? scenario->failures : formula->limit, attempts = failed + success;
    unsigned effects = scenario->commits * failed + success;
    if (formula->capped && effects)
        effects = 1;
    assert_string_equal(policy->name, formula->name);
    assert_int_equal(result.success, success);
    assert_int_equal(result.attempts, attempts);
    assert_int_equal(result.effects, effects);
    assert_int_equal(result.duplicates, effects > 1 ? effects - 1 : 0);
    assert_int_equal(result.latency,
                     attempts * scenario->base_latency + formula->waits[attempts - 1]);
}

static void holds_in_every_kind_of_scenario(void **state)
{
    for (unsigned failures = 0; failures <= 5; failures++)
        for (unsigned commits = 0; commits <= 1; commits++)
            for (unsigned latency = 1; latency <= 3; latency++)
                check(*state, &(struct aram_scenario){ .failures = failures,
                                                       .commits = commits,
                                                       .base_latency = latency });
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, formulas, holds_in_every_kind_of_scenario);
    return failed != 0;
}
