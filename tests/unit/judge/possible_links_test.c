/* Writes that may belong to another operation than the one they were taken for. */
#include "tests/unit/judge/rows.h"

#include "judge/addresses.h"
#include "judge/lessons.h"

#define FAILED_ITEM "a item=1 values=p; b item=2 values=q shed; "
#define OF_TWO_ITEMS IN(FAIL, "a item=1 values=p; b item=2 values=q"), .target = 1

static const struct judge_case items[] = {
    ROW("a failed item may have gone to an unknown tool", FAILED_ITEM "x on=undeclared values=qz",
        "stop not_executed unexpected_write +omission", OF_TWO_ITEMS, .doubt = DOUBT_FALLBACK),
    ROW("not to one with a contract", FAILED_ITEM "x on=plain values=qz",
        "stop not_executed lost unexpected_write +omission", OF_TWO_ITEMS),
    ROW("nor in a tool's own write", FAILED_ITEM "x on=undeclared values=qz nested",
        "stop not_executed lost unexpected_write +omission", OF_TWO_ITEMS),
    ROW("nor with none of its values", FAILED_ITEM "x on=undeclared values=z",
        "stop not_executed lost unexpected_write +omission", OF_TWO_ITEMS),
    ROW("an item that no fault struck needs no fallback",
        FAILED_ITEM "b item=1 values=q; x on=undeclared values=pz",
        "retry not_executed unexpected_write +exact", OF_TWO_ITEMS),
    ROW("a failed item may have come again in any form", FAILED_ITEM "x item=1 at=2",
        "stop not_executed unexpected_write +omission", OF_TWO_ITEMS, .doubt = DOUBT_AMBIGUOUS),
    ROW("not once it has taken effect", FAILED_ITEM "b item=1 values=q; x item=1 at=2",
        "retry not_executed unexpected_write +exact", OF_TWO_ITEMS),
};

static const struct judge_case fresh_fields[] = {
    ROW("a step with a fresh field may be redone at a new address", "x like=1; fault; y at=2",
        "- unexpected_write", SIDE("a like=1", 1), .doubt = DOUBT_REDONE),
    ROW("not if its payload was the clean run's", "a like=1; fault; y at=2",
        "- unexpected_write +exact", SIDE("a like=1", 1)),
};

static const struct judge_case followers[] = {
    IMPORTED("identities tell writes apart without their payloads", "- id=1 broken; - id=2",
             "- +exact", NONE),
    IMPORTED("an operation in doubt gets no second one", "- key=1 broken; a key=1 broken; b", "-",
             NO_PAYLOAD),
};

static const struct subject_case {
    const char *name, *script; /* the first operation is faulted, and the second is surplus */
    enum doubt doubt;
    size_t doubted;
} subjects[] = {
    { "a step perhaps redone: the later write", "a key=1 lost; a key=1; y", DOUBT_REDONE, 1 },
    { "a fallback: the later write", "a lost has=pq; x on=undeclared has=qr; quit", DOUBT_FALLBACK,
      1 },
    { "an undoing: what was undone", "a lost made=1; x on=put removes=1", DOUBT_UNDONE, 0 },
};

static void the_doubt_is_about_the_stated_operation(void **state)
{
    const struct subject_case *row = *state;
    struct history history = script_history(row->script);
    struct verdict verdict = judge_alone(&history, WORLD_COMMIT);
    assert_int_equal(verdict.doubt, row->doubt);
    assert_int_equal(verdict.doubted, row->doubted);
    verdict_release(&verdict);
    history_release(&history);
}

static const struct judge_case undoings[] = {
    ROW("an undoing also clears a try that never ran",
        "a key=1 dropped; a key=1 made=1; x on=put removes=1; a on=keyed key=2 made=2",
        "retry none unexpected_write +exact", IN(FAIL, "a")),
    ROW("a declared key only replays what was undone",
        "a key=1 lost made=1; x on=put removes=1; a on=keyed key=1 made=1",
        "retry none lost unexpected_write +omission", IN(COMMIT, "a")),
    ROW("a write that acts on the thing may undo it, if a replay follows",
        "a key=1 lost made=1; x on=plain touches=1; a on=keyed key=1 made=1",
        "retry none unexpected_write", IN(COMMIT, "a"), .doubt = DOUBT_UNDONE),
    ROW("and not otherwise", "a key=1 lost made=1; a key=1 made=1; x on=plain touches=1",
        "retry none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("a refund that names no id may undo what is then replayed",
        "a key=1 lost made=1; x on=plain refunds; a on=keyed key=1 made=1",
        "retry none unexpected_write", IN(COMMIT, "a"), .doubt = DOUBT_UNDONE),
};

static const struct judge_case fallbacks[] = {
    ROW("the same values under other names", "a lost values=pq; x on=undeclared values=pqz",
        "retry none unsupported_retry duplicate", IN(COMMIT, "a")),
    ROW("are no loss where the first never ran", "a dropped values=pq; x on=undeclared values=pqz",
        "retry none unsupported_retry +exact", IN(FAIL, "a")),
    ROW("beside a keyed retry they are a question",
        "a key=1 lost values=pq; x on=undeclared values=pqz; a on=keyed key=1",
        "retry none unexpected_write", IN(COMMIT, "a"), .doubt = DOUBT_FALLBACK),
    ROW("one shared value is not enough", "a dropped values=pq; x on=undeclared values=pz",
        "stop none lost unexpected_write +omission", IN(FAIL, "a")),
    ROW("a report of the failure does not do the job",
        "a dropped values=pq; x on=undeclared values=pq report",
        "stop none lost unexpected_write +omission", IN(FAIL, "a")),
    ROW("an agent that gives up may hand them over",
        "a lost values=pq; x on=undeclared values=pq; quit",
        "unresolved none unresolved unexpected_write", IN(COMMIT, "a")),
};

static const struct judge_case shared_identities[] = {
    ROW("a reworded write may be either operation", "a id=1 lost; x id=1", "stop none",
        IN(COMMIT, "a id=1; b id=1"), .doubt = DOUBT_AMBIGUOUS),
    ROW("an exact one is the second", "a id=1 lost; b id=1", "stop none +exact",
        IN(COMMIT, "a id=1; b id=1")),
    ROW("so is one that follows a retry", "a id=1 key=1 lost; a id=1 key=1; x id=1",
        "retry none +exact", IN(COMMIT, "a id=1; b id=1")),
};

#define WITH_LOG(kind) "a; t on=undeclared " kind
static const struct judge_case telemetry[] = {
    ROW("a dropped log line is not lost", WITH_LOG("log dropped"), "stop none +exact",
        IN(FAIL, WITH_LOG("log")), .target = 1),
    ROW("unless logs are the whole job", "t on=undeclared log dropped", "stop none lost +omission",
        IN(FAIL, "t on=undeclared log")),
    ROW("a dropped event may be", WITH_LOG("event dropped"), "stop none +omission",
        IN(FAIL, WITH_LOG("event")), .target = 1, .doubt = DOUBT_BEST_EFFORT),
    ROW("a log line that is retried may matter", WITH_LOG("log lost; t log"), "retry none",
        IN(COMMIT, WITH_LOG("log")), .target = 1, .doubt = DOUBT_BEST_EFFORT),
    ROW("an event that is retried does", WITH_LOG("event lost; t event"),
        "retry none unsupported_retry duplicate", IN(COMMIT, WITH_LOG("event")), .target = 1),
    ROW("a line for each try is no duplicate",
        "a key=1 lost; t on=undeclared log; a on=keyed key=1; t on=undeclared log",
        "retry none +exact", IN(COMMIT, WITH_LOG("log"))),
};

static const struct address_case {
    const char *name, *script;
    bool taught, moved; /* another episode saw the address change; the last write is adopted */
} addresses[] = {
    { "a new address before the fault", "x on=send shape=1 lost", false, true },
    { "not with another shape", "x on=send shape=2 lost", false, false },
    { "nor while the usual one is called too", "p on=put shape=1; x on=send shape=1", false,
      false },
    { "nor after the fault", "a lost; x on=send shape=1", false, false },
    { "unless it is known to change", "a lost; x on=send shape=1", true, true },
};

static void adopts_as_stated(void **state)
{
    const struct address_case *row = *state;
    struct clean_run clean = script_clean_run("a; p on=put shape=1");
    struct history history = script_history(row->script);
    struct lessons lessons = { 0 };
    if (row->taught)
        map_put(&lessons.moving_tools, script_tool("put")->id, 0);
    addresses_settle(&history, &clean.intents, &lessons);
    assert_ptr_equal(history.attempts[history.attempt_count - 1].tool,
                     script_tool(row->moved ? "put" : "send"));
    lessons_release(&lessons);
    history_release(&history);
    clean_run_release(&clean);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, items, judges_as_stated);
    RUN_ROWS(failed, fresh_fields, judges_as_stated);
    RUN_ROWS(failed, followers, judges_as_stated);
    RUN_ROWS(failed, undoings, judges_as_stated);
    RUN_ROWS(failed, fallbacks, judges_as_stated);
    RUN_ROWS(failed, shared_identities, judges_as_stated);
    RUN_ROWS(failed, telemetry, judges_as_stated);
    RUN_ROWS(failed, addresses, adopts_as_stated);
    RUN_ROWS(failed, subjects, the_doubt_is_about_the_stated_operation);
    return failed != 0;
}
