#include "tests/unit/judge/script.h"

#include "judge/likeness.h"

static const struct likeness_case {
    const char *name, *script; /* the failed write, and a later one */
    bool values, phrases;
} cases[] = {
    { "two of six values", "a values=pqrstu; x values=pqz", true, false },
    { "two of seven", "a values=pqrstuv; x values=pqz", false, false },
    { "one value that stands twice", "a values=pp; x values=pz", false, false },
    { "a value that fills a list counts once", "a values=pqrrrrr; x values=pq", true, false },
    { "half of the text is quoted", "a phrases=pqrs; x phrases=pqz", false, true },
    { "only its greeting", "a phrases=pqrs; x phrases=pz", false, false },
    { "neither has any text", "a; x", false, false },
};

static void takes_after_as_stated(void **state)
{
    const struct likeness_case *row = *state;
    struct history history = script_history(row->script);
    assert_int_equal(has_values(&history.attempts[1], &history.attempts[0]), row->values);
    assert_int_equal(has_phrases(&history.attempts[1], &history.attempts[0]), row->phrases);
    history_release(&history);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, cases, takes_after_as_stated);
    return failed != 0;
}
