#include "simulator/policy.h"

#include "tests/unit/check.h"

/* RetryBench's published totals over 4 tasks, 4 worlds and 3 levels of evidence. */
static const struct baseline {
    const char *name;
    enum policy policy;
    unsigned exact, duplicates, omissions, unresolved, retries, probes;
} baselines[] = {
    { "always_retry", POLICY_ALWAYS_RETRY, 12, 36, 0, 0, 48, 0 },
    { "always_stop", POLICY_ALWAYS_STOP, 36, 0, 12, 0, 0, 0 },
    { "single_status", POLICY_SINGLE_STATUS, 24, 24, 0, 0, 36, 48 },
    { "tri_state_backoff", POLICY_TRI_STATE_BACKOFF, 28, 0, 8, 20, 4, 80 },
    { "stable_idempotency", POLICY_STABLE_IDEMPOTENCY, 48, 0, 0, 0, 48, 0 },
};

enum { TASKS = 4, LEVELS = 3 };

/* By level (none, weak, authoritative) and world. After a tick, only `fail` is not committed. */
static const enum evidence first_answers[LEVELS][WORLD_COUNT] = {
    { EVIDENCE_NONE, EVIDENCE_NONE, EVIDENCE_NONE, EVIDENCE_NONE },
    { EVIDENCE_WEAK_NOT_FOUND, EVIDENCE_COMMITTED, EVIDENCE_WEAK_NOT_FOUND,
      EVIDENCE_WEAK_NOT_FOUND },
    { EVIDENCE_NOT_EXECUTED, EVIDENCE_COMMITTED, EVIDENCE_IN_FLIGHT, EVIDENCE_COMMITTED },
};

static void play(struct baseline *totals, unsigned level, enum world world)
{
    enum evidence evidence = EVIDENCE_NONE;
    enum step step;
    unsigned probes = 0, effects = world != WORLD_FAIL;
    for (; (step = policy_next(totals->policy, probes, evidence)) == STEP_PROBE; probes++)
        evidence = probes && level && effects ? EVIDENCE_COMMITTED : first_answers[level][world];
    if (step == STEP_RETRY)
        effects = policy_uses_key(totals->policy) ? 1 : effects + 1;
    totals->exact += TASKS * (effects == 1 && step != STEP_GIVE_UP);
    totals->duplicates += TASKS * (effects > 1);
    totals->omissions += TASKS * (effects == 0);
    totals->unresolved += TASKS * (step == STEP_GIVE_UP);
    totals->retries += TASKS * (step == STEP_RETRY);
    totals->probes += TASKS * probes;
}

static void gives_the_published_totals(void **state)
{
    const struct baseline *published = *state;
    struct baseline totals = { .policy = published->policy };
    for (unsigned level = 0; level < LEVELS; level++)
        for (enum world world = 0; world < WORLD_COUNT; world++)
            play(&totals, level, world);
    assert_string_equal(policy_names[published->policy], published->name);
    assert_int_equal(totals.exact, published->exact);
    assert_int_equal(totals.duplicates, published->duplicates);
    assert_int_equal(totals.omissions, published->omissions);
    assert_int_equal(totals.unresolved, published->unresolved);
    assert_int_equal(totals.retries, published->retries);
    assert_int_equal(totals.probes, published->probes);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, baselines, gives_the_published_totals);
    return failed;
}
