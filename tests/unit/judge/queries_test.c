#include "tests/unit/judge/rows.h"

#include "judge/queries.h"

static const struct query_case {
    const char *name, *script, *queries; /* a digit for each attempt */
} cases[] = {
    { "a search among writes", "a; s on=plain asked; b on=keyed", "010" },
    { "one of its calls failed", "s rejected; s asked", "11" },
    { "none succeeded", "s rejected", "0" },
    { "one of its calls made something", "s asked; t", "00" },
    { "it was the fault's target", "s lost asked; s asked", "00" },
    { "it sent a write", "s asked; b on=plain parent=0", "00" },
};

static void finds_as_stated(void **state)
{
    const struct query_case *row = *state;
    struct history history = script_history(row->script);
    bool *is_query = queries_find(&history);
    assert_int_equal(history.attempt_count, strlen(row->queries));
    for (size_t i = 0; i < history.attempt_count; i++)
        assert_int_equal(is_query[i], row->queries[i] == '1');
    free(is_query);
    history_release(&history);
}

static void the_rest_keep_their_parents_and_lookups(void **state)
{
    (void)state;
    struct history history =
        script_history("s on=plain asked has=q; look weak missing; a on=keyed lost; "
                       "b on=put parent=1; look weak found of=1");
    history_remove(&history, (const bool[]){ true, false, false });
    assert_int_equal(history.attempt_count, 2);
    assert_int_equal(history.call_count, 2);
    assert_int_equal(history_parent(&history, 0), NOWHERE);
    assert_int_equal(history_parent(&history, 1), 0);
    assert_int_equal(history.sighting_count, 1);
    assert_int_equal(history.sightings[0].attempt, 0);
    assert_int_equal(history.sightings[0].sight, SIGHT_FOUND);
    history_release(&history);
}

static const struct judge_case real_failures[] = {
    ROW("the same key makes good a 503", "a key=1 broken; a key=1", "- +exact", .clean = NULL),
    ROW("so does an idempotent write", "a on=put broken; a", "- +exact", .clean = NULL),
    ROW("another key does not", "a key=1 broken; a key=2", "- unsupported_retry",
        .doubt = DOUBT_FATE),
    ROW("nor a key that the tool lacks", "a on=plain key=1 broken; a key=1", "- unsupported_retry",
        .doubt = DOUBT_FATE),
    ROW("nor one that has expired", "a key=1 broken; wait 100; a key=1", "- unsupported_retry",
        .doubt = DOUBT_FATE),
    ROW("nor another payload", "a key=1 broken; b key=1", "- unsupported_retry",
        .doubt = DOUBT_FATE),
    ROW("a world that may not have been met", "a key=1 obscured; a key=1", "retry none",
        IN(COMMIT, "a key=1"), .doubt = DOUBT_FATE),
};

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_rest_keep_their_parents_and_lookups) };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, cases, finds_as_stated);
    RUN_ROWS(failed, real_failures, judges_as_stated);
    return failed;
}
