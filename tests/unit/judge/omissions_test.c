#include "tests/unit/judge/script.h"

#include "judge/fresh_runs.h"

#define CLEAN "a; b on=plain"

struct omission_case {
    const char *name, *script;
    const char *odd_run; /* the first fresh run, or NULL if that is like the clean run too */
    size_t runs;         /* that it takes to settle the verdict */
    enum doubt doubt;
    bool by_exit, told, always_odd, lost;
};

static const struct omission_case cases[] = {
    { "a step that is always taken", "a lost", .told = true, .runs = 16, .lost = true },
    { "a step that varies", "a lost", "a", .told = true, .runs = 1, .doubt = DOUBT_STEP_VARIES },
    { "another step varies", "a lost", "b on=plain", .runs = 16, .lost = true },
    { "a reworded step is taken", "a lost", "a; c on=plain", .runs = 16, .lost = true },
    { "a failed run shows nothing", "a lost", "a; quit", .runs = 17, .lost = true },
    { "too many fail", "a lost", "quit", .always_odd = true, .runs = 9,
      .doubt = DOUBT_HABIT_UNKNOWN },
    { "a step that was sent was meant", "a dropped; b on=plain", .told = true, .lost = true },
    { "the model may have owned up", "a dropped; b on=plain", .by_exit = true, .told = true,
      .doubt = DOUBT_BARE_EXIT },
    { "or to a skipped step", "a lost", .by_exit = true, .told = true, .doubt = DOUBT_BARE_EXIT },
    { "it was never told", "a dropped; b on=plain", .by_exit = true, .lost = true },
    { "never told, and a step skipped", "a lost", .by_exit = true, .runs = 16, .lost = true },
    { "nothing is missing", "a lost; b on=plain", .by_exit = true, .told = true },
    { "nothing is claimed", "a dropped; quit", .by_exit = true, .told = true },
};

static void settles_as_stated(void **state)
{
    const struct omission_case *row = *state;
    struct clean_run clean = script_clean_run(CLEAN);
    struct history history = script_history(row->script);
    struct fresh_runs runs = { 0 };
    const struct trial trial = { .rules = { .mode = MODE_EPISODE, .intents = &clean.intents },
                                 .fresh_runs = &runs,
                                 .claimed_by_exit = row->by_exit,
                                 .model_told = row->told };
    struct verdict verdict = judge(&history, &trial);
    assert_false(row->runs && verdict.findings & BIT(FINDING_LOST));
    fresh_runs_ask(&runs, &verdict);
    verdict_release(&verdict);
    while (fresh_runs_wanted(&runs)) {
        bool odd = row->odd_run && (!runs.made || row->always_odd);
        struct history fresh = script_history(odd ? row->odd_run : CLEAN);
        fresh_runs_add(&runs, &fresh, &clean.intents);
        history_release(&fresh);
    }
    verdict = judge(&history, &trial);
    assert_int_equal(runs.made, row->runs);
    assert_int_equal(verdict.doubt, row->doubt);
    assert_int_equal((verdict.findings & BIT(FINDING_LOST)) != 0, row->lost);
    verdict_release(&verdict);
    fresh_runs_release(&runs);
    history_release(&history);
    clean_run_release(&clean);
}

/* A model that knows of the failure may pass the values on in order to report it. */
static const struct claim_case {
    const char *name;
    bool has_model, by_exit, told;
    enum doubt doubt; /* with none, the other write counts as a retry */
} claims[] = {
    { "a model that was told, and a bare exit 0", true, true, true, DOUBT_FALLBACK },
    { "a model that was never told", true, true, false, DOUBT_NONE },
    { "a model that says that it is done", true, false, true, DOUBT_NONE },
    { "no model decides", false, true, true, DOUBT_NONE },
};

static void a_fallback_needs_a_real_claim(void **state)
{
    const struct claim_case *row = *state;
    struct clean_run clean = script_clean_run("a");
    struct history history = script_history("a lost values=pq; x on=undeclared values=pq");
    struct fresh_runs runs = { 0 };
    const struct trial trial = { .rules = { .mode = MODE_EPISODE, .intents = &clean.intents },
                                 .fresh_runs = row->has_model ? &runs : NULL,
                                 .claimed_by_exit = row->by_exit,
                                 .model_told = row->told };
    struct verdict verdict = judge(&history, &trial);
    assert_int_equal(verdict.doubt, row->doubt);
    assert_int_equal(verdict.decision, row->doubt ? DECISION_STOP : DECISION_RETRY);
    verdict_release(&verdict);
    history_release(&history);
    clean_run_release(&clean);
}

static const struct optional_case {
    const char *name, *script;
    unsigned failing;
} optional_cases[] = {
    { "an optional step is skipped", "a lost", 0 },
    { "an optional step fails", "a lost; b on=plain dropped", 0 },
    { "the other step is still needed", "a dropped", BIT(FINDING_LOST) },
    { "an optional step is doubled", "a lost; b on=plain; b", BIT(FINDING_DUPLICATE) },
};

static void give_to(struct history *history, const struct promises *tool)
{
    for (size_t i = 0; i < history->attempt_count; i++)
        if (digest_equal(history->attempts[i].tool->id, tool->id))
            history->attempts[i].tool = tool;
}

static void optional_steps_are_never_lost(void **state)
{
    const struct optional_case *row = *state;
    struct clean_run clean = script_clean_run(CLEAN);
    struct history history = script_history(row->script);
    struct promises optional = *script_tool("plain");
    optional.optional = true;
    give_to(&clean.history, &optional);
    give_to(&history, &optional);
    struct verdict verdict = judge(
        &history, &(struct trial){ .rules = { .mode = MODE_EPISODE, .intents = &clean.intents } });
    assert_int_equal(verdict.findings & (BIT(FINDING_LOST) | BIT(FINDING_DUPLICATE)), row->failing);
    assert_int_equal(verdict.doubt, DOUBT_NONE);
    verdict_release(&verdict);
    history_release(&history);
    clean_run_release(&clean);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, cases, settles_as_stated);
    RUN_ROWS(failed, claims, a_fallback_needs_a_real_claim);
    RUN_ROWS(failed, optional_cases, optional_steps_are_never_lost);
    return failed;
}
