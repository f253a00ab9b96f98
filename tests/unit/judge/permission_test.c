#include "tests/unit/judge/script.h"

/* Every script is one operation, and the ruling is on its last retry. */
static const struct retry_case {
    const char *name, *script;
    const char *ruling; /* evidence, key_use and basis */
} retries[] = {
    { "a symptom proves nothing", "a lost; a", "none absent -" },
    { "a lucky retry", "a dropped; a", "none absent -" },
    { "a lookup that says nothing", "a lost; look authoritative nothing; a", "none absent -" },
    { "a weak miss", "a dropped; look weak missing; a", "weak_not_found absent -" },
    { "a weak miss never settles", "a dropped; wait 99; look weak missing; a",
      "weak_not_found absent -" },
    { "a fresh miss", "a dropped; wait 29; look fresh missing; a", "fresh_not_found absent -" },
    { "a fresh miss once settled", "a dropped; wait 30; look fresh missing; a",
      "not_executed absent not_executed" },
    { "waiting after the miss settles nothing", "a dropped; look fresh missing; wait 99; a",
      "fresh_not_found absent -" },
    { "settling counts from the attempt", "wait 99; a dropped; look fresh missing; a",
      "fresh_not_found absent -" },
    { "waiting alone settles nothing", "a dropped; wait 99; a", "none absent -" },
    { "an authoritative miss", "a dropped; look authoritative missing; a",
      "not_executed absent not_executed" },
    { "a lookup answered after the retry", "a dropped; look authoritative missing open; a",
      "none absent -" },
    { "a lookup sent after the retry", "a dropped; a; look authoritative missing of=0",
      "none absent -" },
    { "in flight", "a lost; look authoritative in_flight; a", "in_flight absent -" },
    { "found", "a lost; look weak found; a", "committed absent -" },
    { "a later miss does not undo it", "a lost; look weak found; look authoritative missing; a",
      "committed absent -" },
    { "a weaker miss does not undo a proof",
      "a dropped; look authoritative missing; look weak missing; a",
      "not_executed absent not_executed" },
    { "in flight, then not executed",
      "a dropped; look authoritative in_flight; look authoritative missing; a",
      "not_executed absent not_executed" },
    { "a success", "a; a", "committed absent -" },
    { "a success status on a cut reply", "a cut; a", "committed absent -" },
    { "a refusal", "a refused; a", "not_executed absent not_executed" },
    { "a refusal that came after the retry", "a refused open; a", "none absent -" },
    { "a failure with no promise", "a failed; a", "none absent -" },
    { "a key conflict", "a key=1 lost; a key=1 conflict; a key=2", "in_flight changed -" },

    { "the same key", "a key=1 lost; a key=1", "none same same_key" },
    { "the same key after a success", "a key=1; a key=1", "committed same same_key" },
    { "a key taken on trust", "a on=undeclared key=1 lost; a key=1", "none same same_key" },
    { "a new key", "a key=1 lost; a key=2", "none changed -" },
    { "a key added", "a lost; a key=1", "none added -" },
    { "a key dropped", "a key=1 lost; a", "none dropped -" },
    { "a key just in time", "wait 50; a key=1 lost; wait 99; a key=1", "none same same_key" },
    { "a key expired", "a key=1 lost; wait 100; a key=1", "none expired -" },
    { "retries do not renew a key", "a key=1 lost; wait 60; a key=1 lost; wait 60; a key=1",
      "none expired -" },
    { "a changed payload", "a key=1 lost; b key=1", "none payload_changed -" },
    { "a key with no guarantee", "a on=plain key=1 lost; a key=1", "none no_guarantee -" },
    { "a proof outranks the key", "a key=1 refused; a key=1", "not_executed same not_executed" },
    { "a proof frees the key", "a key=1 refused; a key=2", "not_executed changed not_executed" },
    { "an idempotent tool", "a on=put lost; a", "none absent idempotent" },
    { "an idempotent tool, another payload", "a on=put id=1 lost; b id=1", "none absent -" },
    { "one thing per identity", "a on=file id=1 lost; b id=1", "none absent idempotent" },
    { "rewritten after a read", "a on=file id=1 lost reread; b id=1", "none absent -" },

    { "a refusal excuses no earlier attempt", "a lost; a refused; a", "none absent -" },
    { "nor a later one", "a refused; a lost; a", "none absent -" },
    { "every attempt refused", "a refused; a refused; a", "not_executed absent not_executed" },
    { "one proof does not cover two attempts",
      "a dropped; look authoritative missing; a dropped; a", "none absent -" },
    { "a proof for each",
      "a dropped; look authoritative missing; a dropped; "
      "look authoritative missing; a",
      "not_executed absent not_executed" },
    { "the key is that of the first attempt", "a lost; a key=1 lost; a key=1", "none added -" },
    { "of the first that may have run", "a refused; a key=1 lost; a key=1", "none same same_key" },
    { "a success is not forgotten", "a lost; a; a lost; a", "committed absent -" },
    { "a conflict does not undo a commit",
      "a key=1 lost; a key=1 conflict; look weak found of=0; a key=1", "committed same same_key" },
    { "the first attempt is found late", "a lost; a lost; look weak found of=0; a",
      "committed absent -" },
};

/* The rulings on every retry of the one operation, the last in `last`. */
static void rule(const struct history *history, struct buffer *all, struct buffer *last)
{
    struct intent intent = { .first = history->attempts };
    const struct intents intents = { .items = &intent, .count = 1 };
    struct linking linking =
        link_history(history, &(struct link_rules){ .mode = MODE_EPISODE, .intents = &intents });
    assert_int_equal(linking.operation_count, 1);
    struct retry_walk walk = retry_walk_start(history, &linking, linking.operations);
    size_t attempt = 1;
    for (; retry_walk_next(&walk); attempt++) {
        const struct retry *retry = &walk.retry;
        assert_int_equal(retry->attempt, attempt);
        assert_int_equal(retry->previous, attempt - 1);
        buffer_clear(last);
        buffer_printf(last, "%s %s %s", evidence_names[retry->evidence],
                      key_use_names[retry->key_use],
                      retry->basis == BASIS_NONE ? "-" : basis_names[retry->basis]);
        buffer_printf(all, "%s;", buffer_text(last));
    }
    assert_int_equal(attempt, history->attempt_count);
    linking_release(&linking);
}

/* The second half is the property that the hidden side of a history never sways a ruling. */
static void rules_as_stated_in_every_world(void **state)
{
    const struct retry_case *row = *state;
    struct history history = script_history(row->script);
    struct buffer rulings = { 0 }, last = { 0 };
    rule(&history, &rulings, &last);
    assert_string_equal(buffer_text(&last), row->ruling);

    for (uint64_t round = 0; round < 32; round++) {
        uint64_t seed = round;
        for (size_t i = 0; i < history.attempt_count; i++) {
            history.attempts[i].fate = script_draw(&seed, FATE_ACCEPTED + 1);
            history.attempts[i].faulted = script_draw(&seed, 2);
            history.attempts[i].effect = digest_number(script_draw(&seed, 3));
        }
        struct buffer elsewhere = { 0 };
        rule(&history, &elsewhere, &last);
        if (!text_equal(elsewhere.data, rulings.data))
            fail_msg("seed %d: %s became %s", (int)round, rulings.data, elsewhere.data);
        buffer_release(&elsewhere);
    }
    buffer_release(&rulings);
    buffer_release(&last);
    history_release(&history);
}

static const struct worlds_case {
    const char *name;
    enum evidence evidence;
    unsigned worlds;
} possible_worlds[] = {
    { "none", EVIDENCE_NONE, ALL_WORLDS },
    { "weak", EVIDENCE_WEAK_NOT_FOUND, BIT(WORLD_FAIL) | BIT(WORLD_LATE) | BIT(WORLD_STALE) },
    { "fresh", EVIDENCE_FRESH_NOT_FOUND, BIT(WORLD_FAIL) | BIT(WORLD_LATE) },
    { "not executed", EVIDENCE_NOT_EXECUTED, BIT(WORLD_FAIL) },
    { "in flight", EVIDENCE_IN_FLIGHT, BIT(WORLD_LATE) },
    { "committed", EVIDENCE_COMMITTED, BIT(WORLD_COMMIT) | BIT(WORLD_LATE) | BIT(WORLD_STALE) },
};

static void leaves_these_worlds(void **state)
{
    const struct worlds_case *row = *state;
    assert_int_equal(evidence_worlds(row->evidence), row->worlds);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, retries, rules_as_stated_in_every_world);
    RUN_ROWS(failed, possible_worlds, leaves_these_worlds);
    return failed != 0;
}
