#include "tests/unit/judge/rows.h"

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

/* The tool is real, and no contract describes it. */
#define REDONE(request, first, second) \
    "a on=undeclared lost made=1 " request " got=" first "; x on=put removes=1; " \
    "a on=undeclared made=1 " request " got=" second
#define CHARGE IN(COMMIT, "a on=undeclared")
static const struct judge_case observed_replays[] = {
    ROW("the replies show that a key only replayed", REDONE("key=1", "id:1", "id:1"),
        "retry none lost unexpected_write +omission", CHARGE),
    ROW("or a token", REDONE("sent=client_token:#t", "-", "replayed:true"),
        "retry none lost unexpected_write +omission", CHARGE),
    ROW("a bare OK leaves that open", REDONE("key=1", "-", "-"), "retry none unexpected_write",
        CHARGE, .doubt = DOUBT_UNDONE, .other_doubts = BIT(DOUBT_ASSUMED_KEY)),
    ROW("so does a reply that only lacks \"created\"", REDONE("key=1", "- created", "-"),
        "retry none unexpected_write", CHARGE, .doubt = DOUBT_UNDONE),
    ROW("or one that has changed", REDONE("key=1", "id:1,entry_id:7", "id:1,entry_id:8"),
        "retry none unexpected_write", CHARGE, .doubt = DOUBT_UNDONE,
        .other_doubts = BIT(DOUBT_REPLY_CHANGED)),
    ROW("an upsert may have put the record back", REDONE("echoes", "-", "replayed:true"),
        "retry none unexpected_write", CHARGE, .doubt = DOUBT_UNDONE),
};

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, undoings, judges_as_stated);
    RUN_ROWS(failed, observed_replays, judges_as_stated);
    return failed != 0;
}
