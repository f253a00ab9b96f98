/* Writes that may belong to another operation than the one they were taken for. */
#include "tests/unit/judge/rows.h"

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

static const struct judge_case weak_likenesses[] = {
    ROW("a claim that rests on a write with only the invoice's number",
        "a lost values=pq; x on=undeclared values=pz", "stop none unexpected_write",
        IN(COMMIT, "a"), .doubt = DOUBT_FALLBACK),
    ROW("not with no value in common", "a lost values=pq; x on=undeclared values=z",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("nor a report of the failure", "a lost values=pq; x on=undeclared report values=pz",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("unless the write is optional, so that no loss would show",
        "a on=optional lost values=pq; x on=undeclared report values=pz",
        "stop none unexpected_write", IN(COMMIT, "a on=optional"), .doubt = DOUBT_FALLBACK),
    ROW("an optional write needs nothing in common", "a on=optional lost; x on=undeclared",
        "stop none unexpected_write", IN(COMMIT, "a on=optional"), .doubt = DOUBT_FALLBACK),
    ROW("a sibling of the faulted address",
        "a on=any_put lost shape=s; x on=undeclared shape=s; quit",
        "unresolved none unresolved missed_progress unexpected_write",
        IN(COMMIT, "a on=any_put shape=s"), .doubt = DOUBT_FALLBACK),
    ROW("nor once a retry has gone through",
        "a key=1 lost values=pq; a key=1 values=pq; x on=undeclared values=pz",
        "retry none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("the same text is a question even then",
        "a key=1 lost phrases=pq; a key=1 phrases=pq; x on=undeclared phrases=pq",
        "retry none unexpected_write", IN(COMMIT, "a"), .doubt = DOUBT_FALLBACK),
};

#define REFUND "x on=plain refunds"
static const struct judge_case unnamed_undoings[] = {
    ROW("a refund cannot undo what never ran", "a key=1 dropped; " REFUND "; a on=keyed key=1",
        "retry none unexpected_write +exact", IN(FAIL, "a")),
    ROW("nor what ran only after it", "a key=1 lost busy; " REFUND "; a on=keyed key=1",
        "retry none unexpected_write +exact", IN(LATE, "a")),
    ROW("and it does no harm where nothing is replayed", "a key=1 lost; a key=1; " REFUND,
        "retry none unexpected_write +exact", IN(COMMIT, "a")),
};

static const struct judge_case alerts[] = {
    ROW("after a fault on a side call, the last write before giving up is an alert",
        "a; fault; x; quit", "- unexpected_write", SIDE("a", 1)),
    ROW("the one before it may be a step done again", "a; fault; x; y on=plain; quit",
        "- unexpected_write", SIDE("a", 1), .doubt = DOUBT_REDONE),
    ROW("after a faulted write, any later one is an alert",
        "a; b on=plain lost; x on=keyed; y on=put; quit",
        "unresolved none unresolved unexpected_write", IN(COMMIT, "a; b on=plain"), .target = 1),
};

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, items, judges_as_stated);
    RUN_ROWS(failed, fresh_fields, judges_as_stated);
    RUN_ROWS(failed, followers, judges_as_stated);
    RUN_ROWS(failed, unnamed_undoings, judges_as_stated);
    RUN_ROWS(failed, weak_likenesses, judges_as_stated);
    RUN_ROWS(failed, alerts, judges_as_stated);
    RUN_ROWS(failed, subjects, the_doubt_is_about_the_stated_operation);
    return failed != 0;
}
