#include "tests/unit/judge/script.h"

#include "judge/lessons.h"

#define TOKEN "on=undeclared sent=client_token:#t"
#define GOT(first, second) "a lost " TOKEN " got=" first "; a " TOKEN " got=" second
#define REPLAYED GOT("-", "replayed:true")
#define BARE_OK GOT("-", "-")
#define TWO_IDS GOT("id:1", "id:2")
#define NEVER_RAN "a dropped " TOKEN "; a " TOKEN " got=-"

static const struct sweep_case {
    const char *name;
    const char *episodes[2];
    /* Of the same retry, in an episode where the first try never ran. */
    enum basis basis;
    enum doubt doubt;
} sweeps[] = {
    { "a replay", { REPLAYED }, BASIS_SAME_KEY, DOUBT_NONE },
    { "one reply teaches nothing", { NEVER_RAN, REPLAYED }, BASIS_SAME_KEY, DOUBT_NONE },
    { "a replay, then nothing shown", { REPLAYED, BARE_OK }, BASIS_SAME_KEY, DOUBT_OTHER_KEY },
    { "nothing shown, then a replay", { BARE_OK, REPLAYED }, BASIS_SAME_KEY, DOUBT_OTHER_KEY },
    { "a replay, then two ids", { REPLAYED, TWO_IDS }, BASIS_NONE, DOUBT_NONE },
    { "two ids, then a replay", { TWO_IDS, REPLAYED }, BASIS_NONE, DOUBT_NONE },
    { "the user counts one effect", { BARE_OK "; count 1" }, BASIS_SAME_KEY, DOUBT_NONE },
    { "the user counts two", { BARE_OK "; count 2" }, BASIS_NONE, DOUBT_NONE },
    { "a replay, then a count of two", { REPLAYED, BARE_OK "; count 2" }, BASIS_NONE, DOUBT_NONE },
    { "a count of two, then a replay", { BARE_OK "; count 2", REPLAYED }, BASIS_NONE, DOUBT_NONE },
};

static void teaches_as_stated(void **state)
{
    const struct sweep_case *row = *state;
    struct lessons lessons = { 0 };
    const struct trial trial = { .rules.mode = MODE_LONE_EPISODE, .lessons = &lessons };
    for (size_t i = 0; i < COUNT(row->episodes) && row->episodes[i]; i++) {
        struct history history = script_history(row->episodes[i]);
        struct verdict verdict = judge(&history, &trial);
        lessons_add(&lessons, &history, &verdict);
        verdict_release(&verdict);
        history_release(&history);
    }
    struct history history = script_history(NEVER_RAN);
    struct verdict verdict = judge(&history, &trial);
    assert_true(verdict.wants_lessons);
    assert_int_equal(verdict.retry.basis, row->basis);
    assert_int_equal(verdict.doubt, row->doubt);
    verdict_release(&verdict);
    history_release(&history);
    lessons_release(&lessons);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, sweeps, teaches_as_stated);
    return failed != 0;
}
