/* Rows that give a script to the whole judge and state its verdict. */
#pragma once

#include "tests/unit/judge/script.h"

#include "judge/layers.h"

struct judge_case {
    const char *name, *script;
    const char *verdict; /* decision, evidence, findings, then +omission and +exact */
    const char *clean;   /* NULL: the script is itself a clean run */
    enum world world;
    enum doubt doubt;
    size_t target, expect;
    bool follow_up, asks;
    enum mode mode; /* where there is no clean run */
    uint64_t other_doubts;
};

#define ROW(row_name, row_script, row_verdict, ...) \
    { \
        .name = (row_name), .script = (row_script), .verdict = (row_verdict), __VA_ARGS__ \
    }
#define IN(short_world, clean_script) .world = WORLD_##short_world, .clean = (clean_script)
#define SIDE(clean_script, next) .world = WORLD_NONE, .clean = (clean_script), .target = (next)
#define IMPORTED(name, script, verdict, reason) \
    ROW(name, script, verdict, .mode = MODE_IMPORTED, .doubt = DOUBT_##reason)

static inline char *summary_new(const struct verdict *verdict)
{
    struct buffer out = { 0 };
    if (verdict->operation == NOWHERE)
        buffer_add_text(&out, "-");
    else
        buffer_printf(&out, "%s %s", decision_names[verdict->decision],
                      evidence_names[verdict->evidence]);
    for (enum finding_code code = 0; code < FINDING_COUNT; code++)
        if (verdict->findings & BIT(code))
            buffer_printf(&out, " %s", finding_names[code]);
    buffer_printf(&out, "%s%s", verdict->omission ? " +omission" : "",
                  verdict->exact ? " +exact" : "");
    for (size_t i = 0; i < verdict->linking.operation_count; i++) {
        const struct outcome *outcome = &verdict->outcomes[i];
        buffer_printf(&out, "%s%s%s", outcome->possible_duplicate ? " +possible" : "",
                      outcome->is_poll ? " +poll" : "",
                      outcome->other_topic ? " +other_topic" : "");
    }
    static const char *const questions[] = { "", " ?payload", " ?identity", " ?key" };
    if (verdict->asked != NOWHERE)
        buffer_printf(&out, "%s %zu", questions[verdict->outcomes[verdict->asked].asked],
                      verdict->asked);
    return buffer_take(&out);
}

static inline void judges_as_stated(void **state)
{
    const struct judge_case *row = *state;
    struct clean_run clean = script_clean_run(row->clean ? row->clean : "");
    struct history history = script_history(row->script);
    if (row->mode == MODE_IMPORTED)
        layers_combine(&history, NULL);
    const struct expectation expected = { .tool = script_tool("keyed"), .operations = row->expect };
    const struct trial trial = { .rules = { .mode = row->clean ? MODE_EPISODE : row->mode,
                                            .intents = row->clean ? &clean.intents : NULL,
                                            .window = 60 * SECOND,
                                            .asks_of_repeats = row->asks,
                                            .expectations = &expected,
                                            .expectation_count = row->expect != 0 },
                                 .target = row->target,
                                 .world = row->world,
                                 .usual = &clean.history.aftermath,
                                 .follow_up = row->follow_up };
    struct verdict verdict = judge(&history, &trial);
    char *summary = summary_new(&verdict);
    assert_string_equal(summary, row->verdict);
    assert_int_equal(verdict.doubt, row->doubt);
    assert_int_equal(verdict.doubts, row->doubt ? BIT(row->doubt) | row->other_doubts : 0);
    assert_int_equal(verdict.unresolved, history.ending != ENDING_DONE);
    unsigned of_operations = verdict.unmet == NOWHERE ? 0 : verdict.findings & BIT(FINDING_LOST);
    for (size_t i = 0; i < verdict.linking.operation_count; i++)
        of_operations |= verdict.outcomes[i].findings;
    assert_int_equal(of_operations, verdict.findings & ~BIT(FINDING_WRONG_STATE));
    free(summary);
    verdict_release(&verdict);
    history_release(&history);
    clean_run_release(&clean);
}

/* Judges a history of one operation, whose first attempt stands for the clean run's. */
static inline struct verdict judge_alone(const struct history *history, enum world world)
{
    struct intent intent = { .first = history->attempts, .accepted = true, .had_effect = true };
    const struct intents intents = { .items = &intent, .count = 1 };
    return judge(history, &(struct trial){ .rules = { .mode = MODE_EPISODE, .intents = &intents },
                                           .world = world });
}
