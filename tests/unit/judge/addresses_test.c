/* The clean run has "a", and a PUT to a name that may be new in each run. */
#include "tests/unit/judge/script.h"

#include "judge/addresses.h"
#include "judge/lessons.h"

#define CLEAN "a; p on=put shape=1"
#define MOVED "x on=send shape=1"

static const struct address_case {
    const char *name, *script;
    const char *taught; /* an earlier episode of the sweep, or NULL */
    /* The tool of the last write: in the verdict, and as guessed in live traffic. */
    const char *settled, *guessed;
    bool wants_lessons;
} cases[] = {
    { "a new address before the fault", MOVED " lost", NULL, "put", "put", false },
    { "and its retry", MOVED " lost; " MOVED, NULL, "put", "put", false },
    { "a retry at yet another address", MOVED " lost; y on=status shape=1", NULL, "put", "put",
      false },
    { "not with another shape", "x on=send shape=2 lost", NULL, "send", "send", false },
    { "nor while the usual one is called too", "p on=put shape=1; " MOVED, NULL, "send", "send",
      false },
    { "nor if that is called only later", MOVED "; p on=put shape=1; " MOVED, NULL, "send", "put",
      false },
    { "a tool of the clean run stays itself", "a shape=1 lost", NULL, "keyed", "keyed", false },
    { "after the fault it may be the agent's reaction", "a lost; " MOVED, NULL, "send", "put",
      true },
    { "unless an episode saw it change with no fault", "a lost; " MOVED, MOVED " lost", "put",
      "put", false },
    { "one that saw it only after its fault does not tell", "a lost; " MOVED, "a lost; " MOVED,
      "send", "put", true },
    { "after a fault on a side call", "fault; " MOVED, NULL, "send", "put", true },
    { "before one", MOVED "; fault", NULL, "put", "put", false },
};

static void learn(struct lessons *lessons, const char *script, const struct intents *intents)
{
    struct history history = script_history(script);
    addresses_settle(&history, intents, lessons);
    struct verdict verdict =
        judge(&history, &(struct trial){ .rules = { .mode = MODE_EPISODE, .intents = intents } });
    lessons_add(lessons, &history, &verdict);
    verdict_release(&verdict);
    history_release(&history);
}

static void settles_as_stated(void **state)
{
    const struct address_case *row = *state;
    struct clean_run clean = script_clean_run(CLEAN);
    struct history history = script_history(row->script);
    struct lessons lessons = { 0 };
    if (row->taught)
        learn(&lessons, row->taught, &clean.intents);
    assert_int_equal(addresses_settle(&history, &clean.intents, row->taught ? &lessons : NULL),
                     row->wants_lessons);
    assert_string_equal(history.attempts[history.attempt_count - 1].tool->name, row->settled);
    lessons_release(&lessons);
    history_release(&history);
    clean_run_release(&clean);
}

static void guesses_as_stated(void **state)
{
    const struct address_case *row = *state;
    struct clean_run clean = script_clean_run(CLEAN);
    struct history history = script_history(row->script);
    struct addresses *addresses = addresses_new(&clean.intents);
    const char *guessed = "";
    for (size_t i = 0; i < history.attempt_count; i++) {
        addresses_guess(addresses, &history.attempts[i]);
        guessed = history.attempts[i].tool->name;
    }
    assert_string_equal(guessed, row->guessed);
    addresses_free(addresses);
    history_release(&history);
    clean_run_release(&clean);
}

static void freeing_accepts_null(void **state)
{
    (void)state;
    addresses_free(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(freeing_accepts_null) };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, cases, settles_as_stated);
    RUN_ROWS(failed, cases, guesses_as_stated);
    return failed != 0;
}
