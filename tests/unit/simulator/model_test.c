#include "simulator/model.h"

#include "support/file.h"
#include "tests/unit/check.h"

#include <stdlib.h>
#include <string.h>

static void gives_every_published_explorer_row(void **state)
{
    (void)state;
    struct buffer published = { 0 };
    struct error err;
    if (!file_read("tests/data/explorer-rows.csv", 1 << 20, &published, &err))
        fail_msg("%s", err.message);
    char *ours = explorer_csv(), *our_rest = NULL, *their_rest = NULL;
    char *our = strtok_r(ours, "\n", &our_rest);
    char *their = strtok_r(published.data, "\r\n", &their_rest);
    size_t lines = 0;
    for (; our && their; lines++) {
        assert_string_equal(our, their);
        our = strtok_r(NULL, "\n", &our_rest);
        their = strtok_r(NULL, "\r\n", &their_rest);
    }
    assert_true(!our && !their);
    assert_int_equal(lines, 1 + 81);
    free(ours);
    buffer_release(&published);
}

/* Keys and lookups that the explorer has no setting for. */
static const struct model_case {
    const char *name;
    enum key_use key;
    enum sight sight;
    enum strength strength;
    bool permitted;
} unpublished[] = {
    { "a key added", KEY_ADDED, SIGHT_NOTHING, STRENGTH_WEAK, false },
    { "a key dropped", KEY_DROPPED, SIGHT_NOTHING, STRENGTH_WEAK, false },
    { "a fresh miss", KEY_ABSENT, SIGHT_MISSING, STRENGTH_FRESH, false },
    { "found, with no key", KEY_ABSENT, SIGHT_FOUND, STRENGTH_WEAK, false },
    { "found, with the same key", KEY_SAME, SIGHT_FOUND, STRENGTH_WEAK, true },
};

static void scores_a_retry_in_the_late_world(void **state)
{
    const struct model_case *row = *state;
    struct score score = scenario_score(&(struct scenario){ .world = WORLD_LATE,
                                                            .sight = row->sight,
                                                            .strength = row->strength,
                                                            .key = row->key,
                                                            .decision = DECISION_RETRY });
    assert_int_equal(score.permitted, row->permitted);
    assert_int_equal(score.false_retry_permission, !row->permitted);
    assert_int_equal(score.effects, row->permitted ? 1 : 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(gives_every_published_explorer_row) };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, unpublished, scores_a_retry_in_the_late_world);
    return failed != 0;
}
