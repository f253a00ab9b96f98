#include "tests/unit/judge/script.h"

/* A file is written again under its name, with another text. */
#define REWRITE(first, second) "a on=file id=1 lost text=" first "; b id=1 text=" second

static const struct rewrite_case {
    const char *name, *script;
    bool harmless;
} rewrites[] = {
    { "the text is reworded", REWRITE("ab/cd", "ab/cef"), true },
    { "its last word is", REWRITE("ab/cz", "ab/cde"), true },
    { "its words change places", REWRITE("ab/cd", "ba/dc"), true },
    { "a line is added", REWRITE("bd/f", "bd/f/ace"), false },
    { "and a count changes meanwhile", REWRITE("a1/b", "a2/b/c"), false },
    { "only that count changes", REWRITE("a1/b", "a2/b"), true },
    { "a word that stood twice now stands once", REWRITE("aab", "abcd"), true },
    { "a line is doubled, under a new heading", REWRITE("a/c/d", "b/c/c/d"), false },
    { "the last line is", REWRITE("a/c/d", "b/c/d/d"), false },
    { "a line stood twice before", REWRITE("a/c/c/d", "b/c/c/d"), true },
    { "a new line stands twice", REWRITE("a/d", "c/c/d"), true },
    { "at the end", REWRITE("a/d", "d/e/e"), true },
    { "an addition after a success is meant", "a on=file id=1 text=a; b id=1 text=a/b", true },
    { "a tool with a key of its own does not overwrite",
      "a on=upsert id=1 lost text=a; b id=1 text=a/b", true },
};

static void repeats_as_stated(void **state)
{
    const struct rewrite_case *row = *state;
    struct history history = script_history(row->script);
    assert_int_equal(attempt_repeats_idempotently(&history.attempts[0], &history.attempts[1]),
                     row->harmless);
    history_release(&history);
}

static void a_removal_keeps_each_lookup_with_its_item(void **state)
{
    (void)state;
    struct history history = script_history("s; a item=1; b item=2 lost; look weak found");
    history_remove(&history, (const bool[]){ true, false, false });
    assert_int_equal(history.attempt_count, 2);
    assert_int_equal(history.sightings[0].attempt, 1);
    history_release(&history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_removal_keeps_each_lookup_with_its_item),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, rewrites, repeats_as_stated);
    return failed != 0;
}
