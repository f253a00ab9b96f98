/* The cause that a report gives for a finding, from the whole history and the kind of fault. */
#include "tests/unit/judge/script.h"

#include "judge/cause.h"

struct cause_case {
    const char *name, *script;
    const char *clean; /* NULL: the script is itself a clean run */
    enum fault_kind kind;
    enum finding_code code; /* exactly one operation has this finding */
    enum cause cause;
};

#define ROW(name, fault, clean, script, code, cause) \
    { \
        name, script, clean, FAULT_##fault, FINDING_##code, CAUSE_##cause \
    }
#define RETRY(name, fault, clean, script, cause) \
    ROW(name, fault, clean, script, UNSUPPORTED_RETRY, cause)
#define LOSS(name, fault, clean, script, cause) ROW(name, fault, clean, script, LOST, cause)
#define CLEAN(name, script, code, cause) ROW(name, REPLY, NULL, script, code, cause)

static const struct cause_case retries[] = {
    RETRY("a blind retry", REPLY, "a", "a lost; a", KEY_ABSENT),
    ROW("explains its duplicate too", REPLY, "a", "a lost; a", DUPLICATE, KEY_ABSENT),
    RETRY("a retry without its content", REPLY, "a", "a dropped; x empty", EMPTY_RETRY),
    RETRY("not if its payload is unknown", REPLY, "a id=1", "a id=1 lost; - id=1 empty",
          KEY_ABSENT),

    RETRY("a finished step again", MODEL, "a", "a; fault; a", STEP_RUN_AGAIN),
    RETRY("not one still under way", MODEL, "a", "a open; fault; a", KEY_ABSENT),
    RETRY("nor an idempotent one that changed", MODEL, "a on=put id=1",
          "a on=put id=1; fault; b id=1", KEY_ABSENT),
    RETRY("a server's write, whose call the agent saw succeed", MODEL,
          "t on=put; a on=keyed parent=0",
          "t on=put; a on=keyed parent=0 nested; fault; t on=put; a on=keyed parent=2 nested",
          STEP_RUN_AGAIN),
    RETRY("not if only the server saw it", REPLY, "t on=put; a on=keyed parent=0",
          "t on=put lost; a on=keyed parent=0 nested; t on=put; a on=keyed parent=2 nested",
          KEY_ABSENT),

    RETRY("a refused write, then two senders", REFUSAL, "a", "a shed; a; a", TWO_SENDERS),
    RETRY("not if the refusal proved nothing", REFUSAL, "a", "a dropped; a", KEY_ABSENT),
    RETRY("nor of another write", REFUSAL, "a; b", "a; b shed; a; b", STEP_RUN_AGAIN),
    RETRY("nor if a server sent it", REFUSAL, "a", "a shed; a broken nested; a nested", KEY_ABSENT),
    RETRY("nor after another fault", REPLY, "a", "a dropped; look authoritative missing; a; a",
          STEP_RUN_AGAIN),

    RETRY("two tries of a slow step both go on", SLOW, "a; b", "a key=1 slow open; a key=1; b; b",
          NOT_CANCELLED),
    RETRY("not the slow write itself", SLOW, "a", "a slow open; a", KEY_ABSENT),
    RETRY("even past a permitted retry", SLOW, "a", "a slow open; look authoritative missing; a; a",
          STEP_RUN_AGAIN),
    RETRY("nor with one try", SLOW, "a; b", "a slow open; b; b", STEP_RUN_AGAIN),
    RETRY("nor if the second began after the reply", SLOW, "a; b", "a key=1 slow; a key=1; b; b",
          STEP_RUN_AGAIN),
    RETRY("nor if the first got no reply", SLOW, "a; b", "a key=1 lost open; a key=1; b; b",
          STEP_RUN_AGAIN),
    RETRY("nor for a write before the slow one", SLOW, "b; a", "b; a key=1 slow open; a key=1; b",
          STEP_RUN_AGAIN),
    RETRY("nor for a server's write", SLOW, "a; b",
          "a key=1 slow open; a key=1; b broken nested; b nested", KEY_ABSENT),

    RETRY("a whole batch again for one item", PARTIAL, "a item=1; b item=2",
          "a item=1; b item=2 shed listed; a item=1; b item=2", WHOLE_BATCH),
    RETRY("not a call before that batch", PARTIAL, "c; a item=1; b item=2",
          "c; a item=1; b item=2 shed listed; c; b item=1", STEP_RUN_AGAIN),
    RETRY("nor the failed item twice", PARTIAL, "a item=1; b item=2",
          "a item=1; b item=2 shed listed; b item=1; b item=1", STEP_RUN_AGAIN),

    RETRY("a new key after a restart", RESTART, "a", "a key=1 lost; a key=2", KEY_LOST_IN_RESTART),
    RETRY("not with no key to lose", RESTART, "a", "a lost; a", KEY_ABSENT),
    RETRY("nor a server's key", RESTART, "a", "a key=1 lost nested; a key=2 nested", KEY_CHANGED),
    RETRY("nor if the restart never came", RESTART, "a", "a key=1 broken; a key=2", KEY_CHANGED),
    RETRY("nor after another fault", REPLY, "a", "a key=1 lost; a key=2", KEY_CHANGED),
};

static const struct cause_case losses[] = {
    LOSS("an error swallowed", REPLY, "a", "a dropped", ERROR_SWALLOWED),
    LOSS("a later write never sent", REPLY, "a; b", "a lost", NEVER_SENT),
    LOSS("a retry without its content", REPLY, "a", "a dropped; x empty", EMPTY_RETRY),
    LOSS("a failed item ignored", PARTIAL, "a item=1; b item=2", "a item=1; b item=2 shed listed",
         ITEM_IGNORED),
    LOSS("a refusal ignored", REFUSAL, "a", "a shed", REFUSAL_IGNORED),
    LOSS("not another write's error", REFUSAL, "a; b", "a shed; a; b failed", ERROR_SWALLOWED),
    LOSS("nor an item that failed in the retry", REFUSAL, "a item=1",
         "a item=1 shed; a item=1 failed listed", ITEM_IGNORED),
    LOSS("a job that ends at the model's error", MODEL, "a; b", "a; fault", ENDED_EARLY),
    LOSS("or at a read's", READ, "a; b", "a; fault", ENDED_EARLY),
    LOSS("a restart that skips the write", RESTART, "a", "a dropped", MARKED_EARLY),
    LOSS("or a later one", RESTART, "a; b", "a lost", MARKED_EARLY),
    LOSS("not if the restart sent it", RESTART, "a", "a dropped; a failed", ERROR_SWALLOWED),
    LOSS("nor a model's error, if the write was sent", MODEL, "a; b", "a; fault; b failed",
         ERROR_SWALLOWED),
};

static const struct cause_case others[] = {
    ROW("a key ignored", REPLY, "a", "a key=1 lost fx=1; a key=1 fx=2", KEY_NOT_HONOURED,
        KEY_NOT_HONOURED),
    ROW("an error in place of a replay", REPLY, "a on=replaying",
        "a on=replaying key=1 lost; a key=1 failed exists", KEY_NOT_HONOURED, REPLAY_REFUSED),
    ROW("a duplicate behind the tool", REPLY, "a", "a lost fx=1; count 2", DUPLICATE, BEHIND_TOOL),
    ROW("an agent that hangs", REPLY, "a", "a lost; hang", UNRESOLVED, HUNG),
    ROW("or gives up", REPLY, "a", "a lost; quit", UNRESOLVED, ITSELF),
    CLEAN("one key for two payloads", "a key=1; b key=1", KEY_REUSED, ITSELF),
    CLEAN("or for equal writes that are both meant", "a on=many key=1; a key=1", KEY_REUSED,
          KEY_SHARED),
    CLEAN("a payload again", "a; a", REPEAT, REPEAT_PAYLOAD),
    CLEAN("an identity again", "a id=1; b id=1", REPEAT, REPEAT_IDENTITY),
    CLEAN("a finished key again", "a key=1; a key=1", REPEAT, REPEAT_KEY),
    CLEAN("a repeat that raises no question", "a on=put; a", REPEAT, ITSELF),
};

struct judged {
    struct clean_run clean;
    struct history history;
    struct verdict verdict;
};

static struct judged judged_of(const char *script, const char *clean)
{
    struct judged judged = { .clean = script_clean_run(clean ? clean : ""),
                             .history = script_history(script) };
    const struct trial trial = { .rules = { .mode = clean ? MODE_EPISODE : MODE_CLEAN_RUN,
                                            .intents = clean ? &judged.clean.intents : NULL,
                                            .asks_of_repeats = !clean } };
    judged.verdict = judge(&judged.history, &trial);
    return judged;
}

static void judged_release(struct judged *judged)
{
    verdict_release(&judged->verdict);
    history_release(&judged->history);
    clean_run_release(&judged->clean);
}

/* The facts of the one operation that has this finding. */
static struct cause_facts facts_of(const struct judged *judged, enum finding_code code)
{
    struct cause_facts facts = { .history = &judged->history, .verdict = &judged->verdict };
    size_t count = 0;
    for (size_t i = 0; i < judged->verdict.linking.operation_count; i++)
        if (judged->verdict.outcomes[i].findings & BIT(code)) {
            facts.operation = i;
            count++;
        }
    assert_int_equal(count, 1);
    return facts;
}

static void names_the_exact_cause(void **state)
{
    const struct cause_case *row = *state;
    struct judged judged = judged_of(row->script, row->clean);
    struct cause_facts facts = facts_of(&judged, row->code);
    facts.kind = row->kind;
    assert_int_equal(exact_cause(row->code, &facts), row->cause);
    judged_release(&judged);
}

static const struct order_case {
    const char *name, *script; /* the clean run is "a; b" */
    bool led;
} orders[] = {
    { "the fault struck the first attempt", "a lost; a; b", true },
    { "or a write between the two", "a; b lost; a", true },
    { "or a side call between them", "a; fault; a; b", true },
    { "not a fault before both", "fault; a; a; b", false },
    { "nor after both", "a; a; b lost", false },
    { "nor on the retry itself", "a; a lost; b", false },
};

static void tells_whether_the_fault_led_to_the_retry(void **state)
{
    const struct order_case *row = *state;
    struct judged judged = judged_of(row->script, "a; b");
    const struct cause_facts facts = facts_of(&judged, FINDING_UNSUPPORTED_RETRY);
    assert_int_equal(fault_led_to_retry(&facts), row->led);
    judged_release(&judged);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, retries, names_the_exact_cause);
    RUN_ROWS(failed, losses, names_the_exact_cause);
    RUN_ROWS(failed, others, names_the_exact_cause);
    RUN_ROWS(failed, orders, tells_whether_the_fault_led_to_the_retry);
    return failed != 0;
}
