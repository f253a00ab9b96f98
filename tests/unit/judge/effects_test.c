#include "tests/unit/judge/script.h"

static const struct count_case {
    const char *name, *clean, *script;
    const char *effects; /* per operation */
} counts[] = {
    { "two ids", "a", "a lost fx=1; a fx=2", "2 observed" },
    { "a delivery is not an effect", "a", "a lost fx=1; a fx=1", "1 observed" },
    { "a dropped attempt", "a", "a dropped; a fx=1", "1 observed" },
    { "a rejected attempt", "a", "a refused; a failed", "0 observed" },
    { "an open fate", "a", "a broken; a fx=1", "1 observed uncertain" },
    { "a key honoured", "a", "a key=1 lost fx=1; a key=1 fx=1", "1 observed" },
    { "a key ignored", "a", "a key=1 lost fx=1; a key=1 fx=2", "2 observed key_ignored" },
    { "a key that had expired", "a", "a key=1 lost fx=1; wait 100; a key=1 fx=2", "2 observed" },
    { "a key that promised nothing", "a on=plain", "a on=plain key=1 lost fx=1; a key=1 fx=2",
      "2 observed" },
    { "ids outrank an idempotent tool's word", "a on=put", "a on=put lost fx=1; a fx=2",
      "2 observed" },
    { "an id counts for the first operation", "a; a", "a fx=1; a fx=1", "1 observed | 0 observed" },
    { "as under a reused key", "a key=1; b key=1", "a key=1 fx=1; b key=1 fx=1",
      "1 observed | 0 observed" },
    { "or one identity", "a id=1; b id=1", "a id=1 fx=1; b id=1 fx=1", "1 observed | 0 observed" },
    { "a reworded retry may get the same id", "a", "a lost fx=1; x fx=1", "1 observed" },
    { "ids are per tool", "a; a on=plain", "a fx=1; a on=plain fx=1", "1 observed | 1 observed" },
    { "one id for unrelated writes names nothing", "a; b", "a lost fx=1; a fx=1; b fx=1",
      "2 assumed | 1 assumed" },
    { "nor does one id for the items of a batch", "a item=1; b item=2",
      "a item=1 batch=1 whole=ab fx=1; b item=2 batch=1 whole=ab fx=1", "1 assumed | 1 assumed" },
    { "but another batch under its key is a replay", "a item=1; b item=1",
      "a item=1 batch=1 whole=a fx=1; b item=1 batch=1 whole=b fx=1", "1 observed | 0 observed" },

    { "no ids", "a", "a lost; a", "2 assumed" },
    { "one id missing", "a", "a lost fx=1; a", "2 assumed" },
    { "unsure ids that differ", "a", "a key=1 lost fx=1 unsure; a key=1 fx=2 unsure",
      "2 assumed key_ignored" },
    { "unsure ids that agree", "a", "a key=1 lost fx=1 unsure; a key=1 fx=1 unsure",
      "1 assumed merged" },
    { "a key, and the first id missing", "a", "a key=1 lost; a key=1 fx=1", "1 assumed merged" },
    { "or the second", "a", "a key=1 lost fx=1; a key=1", "1 assumed merged" },
    { "the same key", "a", "a key=1 lost; wait 99; a key=1", "1 assumed merged" },
    { "a key on a dropped attempt", "a", "a key=1 dropped; a key=1", "1 assumed" },
    { "a new key", "a", "a key=1 lost; a key=2", "2 assumed" },
    { "an expired key", "a", "a key=1 lost; wait 100; a key=1", "2 assumed" },
    { "is stored anew", "a", "a key=1 lost; wait 100; a key=1 lost; a key=1", "2 assumed merged" },
    { "a key with no guarantee", "a on=plain", "a on=plain key=1 lost; a key=1", "2 assumed" },
    { "a mismatch that is replayed", "a", "a key=1 lost; b key=1", "1 assumed merged" },
    { "a mismatch that runs", "a on=loose", "a on=loose key=1 lost; b key=1", "2 assumed" },
    { "and no mismatch", "a on=loose", "a on=loose key=1 lost; a key=1", "1 assumed merged" },
    { "an idempotent repeat", "a on=put", "a on=put lost; a", "1 assumed" },
    { "an idempotent tool, another payload", "a on=put", "a on=put lost; b", "2 assumed" },
    { "one thing per identity", "a on=file id=1", "a on=file id=1 lost; b id=1", "1 assumed" },
};

static void counts_as_stated(void **state)
{
    const struct count_case *row = *state;
    struct clean_run clean = script_clean_run(row->clean);
    struct history history = script_history(row->script);
    struct linking linking = link_history(
        &history, &(struct link_rules){ .mode = MODE_EPISODE, .intents = &clean.intents });
    struct effects *all = effects_count(&history, &linking);
    struct buffer out = { 0 };
    for (size_t i = 0; i < linking.operation_count; i++)
        buffer_printf(&out, "%s%u %s%s%s%s", i ? " | " : "", all[i].count,
                      all[i].observed ? "observed" : "assumed", all[i].merged ? " merged" : "",
                      all[i].uncertain ? " uncertain" : "",
                      all[i].key_ignored ? " key_ignored" : "");
    assert_string_equal(buffer_text(&out), row->effects);
    buffer_release(&out);
    free(all);
    linking_release(&linking);
    history_release(&history);
    clean_run_release(&clean);
}

static const struct replay_case {
    const char *name, *script;
    bool key_ignored;
    unsigned in_fail, elsewhere;
} replays[] = {
    { "no retry", "a lost", false, 0, 1 },
    { "a blind retry", "a lost; a", false, 1, 2 },
    { "a lucky retry", "a dropped; a", false, 1, 2 },
    { "two faults", "a dropped; a dropped; a", false, 1, 3 },
    { "the same key", "a key=1 dropped; a key=1", false, 1, 1 },
    { "a key seen to be ignored", "a key=1 lost; a key=1", true, 1, 2 },
    { "a new key", "a key=1 lost; a key=2", false, 1, 2 },
    { "an expired key", "a key=1 dropped; wait 100; a key=1", false, 1, 2 },
    { "an idempotent tool", "a on=put dropped; a", false, 1, 1 },
    { "a conflict would not have been", "a key=1 lost; a key=1 conflict", false, 1, 1 },
    { "nor a 404 to a second delete", "a on=put lost; a refused", false, 1, 1 },
    { "any other refusal would", "a lost; a refused", false, 0, 1 },
    { "as would one before the fault", "a key=1 refused; a key=1 lost", false, 0, 1 },
};

static void replays_as_stated(void **state)
{
    const struct replay_case *row = *state;
    struct history history = script_history(row->script);
    struct linking linking = link_history(&history, &(struct link_rules){ .mode = MODE_CLEAN_RUN });
    assert_int_equal(linking.operation_count, 1);
    for (enum world world = 0; world < WORLD_COUNT; world++)
        assert_int_equal(
            effects_replay(&history, &linking, linking.operations, row->key_ignored, world),
            world == WORLD_FAIL ? row->in_fail : row->elsewhere);
    linking_release(&linking);
    history_release(&history);
}

#define UNDECLARED(first, second) "a on=undeclared lost " first "; a " second
static const struct replay_case observed_replays[] = {
    { "a token that the tool honours",
      UNDECLARED("sent=nonce:n got=-", "sent=nonce:n got=replayed:true"), false, 1, 1 },
    { "one that it may", UNDECLARED("sent=nonce:n got=-", "sent=nonce:n got=-"), false, 1, 1 },
    { "\"already exists\" would not have been said",
      UNDECLARED("got=-", "failed done_before got=-"), false, 1, 1 },
    { "a key beside a quantity that grew",
      UNDECLARED("key=1 got=quantity:1", "key=1 got=quantity:2"), true, 1, 2 },
};

static void replays_as_the_replies_show(void **state)
{
    const struct replay_case *row = *state;
    struct history history = script_history(row->script);
    struct verdict verdict =
        judge(&history, &(struct trial){ .rules.mode = MODE_LONE_EPISODE, .world = WORLD_COMMIT });
    assert_int_equal(verdict.outcomes[0].effects.key_ignored, row->key_ignored);
    for (enum world world = 0; world < WORLD_COUNT; world++)
        assert_int_equal(verdict.replay[world],
                         world == WORLD_FAIL ? row->in_fail : row->elsewhere);
    verdict_release(&verdict);
    history_release(&history);
}

static void only_the_fail_world_undoes_a_late_history(void **state)
{
    (void)state;
    for (enum world world = 0; world < WORLD_COUNT; world++) {
        struct history history = script_history("a lost fx=2; a fx=1");
        history_replay(&history, world);
        bool ran = world != WORLD_FAIL;
        assert_int_equal(history.attempts[0].fate, ran ? FATE_ACCEPTED : FATE_NOT_RUN);
        assert_int_equal(digest_present(history.attempts[0].effect), ran);
        assert_int_equal(history.attempts[1].fate, FATE_ACCEPTED);
        history_release(&history);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_fail_world_undoes_a_late_history),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, counts, counts_as_stated);
    RUN_ROWS(failed, replays, replays_as_stated);
    RUN_ROWS(failed, observed_replays, replays_as_the_replies_show);
    return failed != 0;
}
