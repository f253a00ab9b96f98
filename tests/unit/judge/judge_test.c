#include "tests/unit/judge/rows.h"

static const struct judge_case findings[] = {
    ROW("a protected retry", "a key=1 lost; a key=1", "retry none +exact", IN(COMMIT, "a")),
    ROW("a batch struck for its second item", "a item=1 lost; b item=2 lost", "stop none +exact",
        IN(COMMIT, "a item=1; b item=2"), .target = 1),
    ROW("a failed item is ignored", "a item=1; b item=2 shed", "stop not_executed lost +omission",
        IN(FAIL, "a item=1; b item=2"), .target = 1),
    ROW("a failed item is reworded",
        "a item=1 values=ax; b item=2 values=bx shed; c item=1 values=by",
        "retry not_executed +exact", IN(FAIL, "a item=1 values=ax; b item=2 values=bx"),
        .target = 1),
    ROW("the wrong item is reworded",
        "a item=1 values=ax; b item=2 values=bx shed; c item=1 values=ay",
        "stop not_executed unsupported_retry duplicate lost +omission",
        IN(FAIL, "a item=1 values=ax; b item=2 values=bx"), .target = 1),
    ROW("items that vary are no retries of each other", "c item=1 lost; d item=2 lost",
        "stop none +exact", IN(COMMIT, "a item=1; b item=2")),
    ROW("a part of a batch under its key",
        "a item=1 batch=1 whole=ab lost; b item=2 batch=1 whole=ab lost; b item=1 batch=1 whole=b "
        "refused",
        "stop none unsupported_retry +exact", IN(COMMIT, "a item=1; b item=2")),
    ROW("a batch's key replays, with no id to show it",
        "a item=1 batch=1 whole=ab; b item=2 batch=1 whole=ab shed; b item=1 batch=1 whole=b",
        "retry not_executed lost +omission", IN(FAIL, "a item=1; b item=2"), .target = 1),
    ROW("a lucky retry", "a dropped; a", "retry none unsupported_retry +exact", IN(FAIL, "a")),
    ROW("a duplicate", "a lost; a", "retry none unsupported_retry duplicate", IN(COMMIT, "a")),
    ROW("a later retry is judged", "a key=1 dropped; a key=1 dropped; a key=2",
        "retry none unsupported_retry +exact", IN(FAIL, "a")),
    ROW("another operation is judged", "a; b key=1 lost; a; b key=1",
        "retry none unsupported_retry duplicate", IN(COMMIT, "a; b"), .target = 1),
    ROW("the first decision follows the fault", "a refused; a dropped; look weak missing; a",
        "retry weak_not_found unsupported_retry +exact", IN(FAIL, "a refused; a")),
    ROW("and is not the last", "a key=1 lost; a key=1 lost; look weak found; a key=1",
        "retry none +exact", IN(COMMIT, "a")),
    ROW("a key not honoured", "a key=1 lost fx=1; a key=1 fx=2",
        "retry none duplicate key_not_honoured", IN(COMMIT, "a")),
    ROW("a stop on sight", "a lost; look weak found", "stop committed +exact", IN(COMMIT, "a")),
    ROW("a lucky stop", "a lost", "stop none +exact", IN(COMMIT, "a")),
    ROW("lost work", "a dropped", "stop none lost +omission", IN(FAIL, "a")),
    ROW("later work skipped", "a lost", "stop none lost +omission", IN(COMMIT, "a; b")),
    ROW("a write that never had an effect", "a lost", "stop none +exact",
        IN(COMMIT, "a; b refused")),
    ROW("giving up", "a lost; quit", "unresolved none unresolved", IN(COMMIT, "a")),
    ROW("giving up loses nothing", "a dropped; quit", "unresolved none unresolved +omission",
        IN(FAIL, "a")),
    ROW("giving up after a retry", "a key=1 lost; a key=1; quit", "retry none unresolved",
        IN(COMMIT, "a")),
    ROW("giving up with a key", "a key=1 lost; quit", "unresolved none unresolved missed_progress",
        IN(COMMIT, "a")),
    ROW("giving up with a proof", "a dropped; look authoritative missing; quit",
        "unresolved not_executed unresolved missed_progress +omission", IN(FAIL, "a")),
    ROW("giving up with nothing left to do", "a key=1 lost; look weak found; quit",
        "unresolved committed unresolved", IN(COMMIT, "a")),
    ROW("stopping with a key", "a key=1 lost", "stop none +exact", IN(COMMIT, "a")),
    ROW("giving up in a follow-up", "a key=1 lost; quit", "unresolved none", IN(COMMIT, "a"),
        .follow_up = true),
    ROW("the deadline in a follow-up", "a key=1 lost; a key=1 lost; hang", "retry none",
        IN(COMMIT, "a"), .follow_up = true),
    ROW("an outer layer in a follow-up", "a key=1 lost; a key=1 lost; a key=2 lost; quit",
        "retry none unsupported_retry duplicate", IN(COMMIT, "a"), .follow_up = true),
    ROW("an unexpected write", "a lost; x on=plain", "stop none unexpected_write +exact",
        IN(COMMIT, "a")),
    ROW("no timeout, then a retry", "a key=1 lost outwaited; a key=1",
        "retry none no_timeout +exact", IN(COMMIT, "a")),
    ROW("a retry during the silence", "a key=1 lost outwaited open; a key=1", "retry none +exact",
        IN(COMMIT, "a")),
    ROW("a lookup during the silence", "a lost outwaited open; look weak found",
        "stop committed +exact", IN(COMMIT, "a")),
    ROW("an effect of an earlier episode", "a key=1 lost inherited; a key=1",
        "retry none upstream_not_reset +exact", IN(COMMIT, "a")),
    ROW("a meant repeat in an episode", "a key=1 lost; a key=1; a key=2", "retry none +exact",
        IN(COMMIT, "a; a")),

    ROW("a clean run", "a; b", "- +exact", .clean = NULL),
    ROW("a repeat", "a; a", "- repeat +exact", .clean = NULL),
    ROW("a reused key", "a key=1; b key=1", "- key_reused", .clean = NULL),
    ROW("a reused key that the tool ignores", "a on=plain key=1; b key=1", "- +exact",
        .clean = NULL),
    ROW("more than expected", "a; a", "- unsupported_retry duplicate", .expect = 1),
    ROW("as expected", "a; b", "- +exact", .expect = 2),
    ROW("fewer than expected", "a; b refused; c on=plain", "- lost +omission", .expect = 2),
    ROW("fewer, and no claim", "a; quit", "- +omission", .expect = 2),
};

static const struct judge_case doubts[] = {
    ROW("never fired", "b", "- +omission", IN(FAIL, "a; b"), .doubt = DOUBT_NEVER_FIRED),
    ROW("misfired", "a key=1 lost; a key=1; b", "retry none", IN(COMMIT, "a; b"), .target = 1,
        .doubt = DOUBT_MISFIRED),
    ROW("an open fate", "a key=1 dropped; a key=1 broken", "retry none", IN(FAIL, "a"),
        .doubt = DOUBT_FATE),
    ROW("excuses what was skipped", "a key=1 dropped; a key=1 broken", "retry none +omission",
        IN(FAIL, "a; b"), .doubt = DOUBT_FATE),
    ROW("and giving up", "a key=1 dropped; a key=1 broken; quit", "retry none", IN(FAIL, "a"),
        .doubt = DOUBT_FATE),
    ROW("but no unsupported retry", "a dropped; a broken", "retry none unsupported_retry",
        IN(FAIL, "a"), .doubt = DOUBT_FATE),
    ROW("a commit rejected", "a lost rejected", "stop none +omission", IN(COMMIT, "a"),
        .doubt = DOUBT_NOT_COMMITTED),
    ROW("even if the retry ran", "a key=1 lost rejected; a key=1", "retry none", IN(COMMIT, "a"),
        .doubt = DOUBT_NOT_COMMITTED),
    ROW("a late commit rejected", "a lost rejected", "stop none +omission", IN(LATE, "a"),
        .doubt = DOUBT_NOT_COMMITTED),
    ROW("but not for its retry's sake", "a key=1 lost rejected; a key=1", "retry none +exact",
        IN(LATE, "a")),
    ROW("a leftover", "a dropped; look weak missing inherited",
        "stop weak_not_found upstream_not_reset +omission", IN(FAIL, "a"), .doubt = DOUBT_LEFTOVER),
    ROW("not stale", "a lost; look weak found unhidden", "stop committed", IN(STALE, "a"),
        .doubt = DOUBT_NOT_STALE),
    ROW("neither matters after the answer",
        "a key=1 lost; a key=1; look weak found unhidden inherited of=0", "retry none +exact",
        IN(STALE, "a")),
    ROW("nor on an idempotent tool", "a on=put lost; look weak found unhidden inherited",
        "stop committed +exact", IN(STALE, "a on=put")),
    ROW("the deadline", "a lost; hang", "wait none unresolved", IN(COMMIT, "a"),
        .doubt = DOUBT_DEADLINE),
    ROW("a wrong state", "a key=1 lost; a key=1; ends wrong", "retry none wrong_state",
        IN(COMMIT, "a")),
    ROW("is none if the fault never fired", "a; ends wrong", "-", IN(COMMIT, "a"),
        .doubt = DOUBT_NEVER_FIRED),
    ROW("a process was killed", "a lost; ends left=x", "stop none", IN(COMMIT, "a; ends left=y"),
        .doubt = DOUBT_STRAGGLER),
    ROW("as in the clean run", "a lost; ends left=x", "stop none +exact",
        IN(COMMIT, "a; ends left=x")),
    ROW("but one more of them", "a lost; ends left=x left=x", "stop none",
        IN(COMMIT, "a; ends left=x"), .doubt = DOUBT_STRAGGLER),
    ROW("a brief quiet may be a backoff", "a lost; ends quiet", "stop none", IN(COMMIT, "a"),
        .doubt = DOUBT_BRIEF_QUIET),
    ROW("so nothing is lost yet", "a dropped; ends quiet wrong", "stop none +omission",
        IN(FAIL, "a"), .doubt = DOUBT_BRIEF_QUIET),
    ROW("unless the user's own test says done", "a dropped; ends quiet confirmed",
        "stop none lost +omission", IN(FAIL, "a")),
    ROW("a quiet after a clear answer is the end", "a key=1 lost; a key=1; ends quiet",
        "retry none +exact", IN(COMMIT, "a")),
    ROW("a trigger cannot report a later failure", "a key=1 dropped; a key=1 dropped; ends late",
        "retry none +omission", IN(FAIL, "a"), .follow_up = true),
    ROW("no timeout", "a lost outwaited; look weak found", "stop committed no_timeout",
        IN(COMMIT, "a"), .doubt = DOUBT_NO_TIMEOUT),
    ROW("a retry or the next write", "x lost; y", "stop none", IN(COMMIT, "a; b"),
        .doubt = DOUBT_AMBIGUOUS),
    ROW("work that is lost either way", "x dropped; y", "stop none lost +omission",
        IN(FAIL, "a; b"), .doubt = DOUBT_AMBIGUOUS),
    ROW("a permitted retry would leave the next write out", "x lost; look authoritative missing; y",
        "stop not_executed", IN(COMMIT, "a; b"), .doubt = DOUBT_AMBIGUOUS),
    ROW("the next, once the first was found", "x lost; look weak found; y", "stop committed +exact",
        IN(COMMIT, "a; b")),
    ROW("not if it was found afterwards", "x lost; y; look weak found of=0", "stop committed",
        IN(COMMIT, "a; b"), .doubt = DOUBT_AMBIGUOUS),
    ROW("an assumed key and assumed effects", "a on=undeclared key=1 lost; a key=1", "retry none",
        IN(COMMIT, "a on=undeclared"), .doubt = DOUBT_ASSUMED_KEY),
    ROW("an assumed key borne out", "a on=undeclared key=1 lost fx=1; a key=1 fx=1",
        "retry none +exact", IN(COMMIT, "a on=undeclared")),
    ROW("the first reason is given", "a on=undeclared key=1 lost; a key=1; hang",
        "retry none unresolved", IN(COMMIT, "a on=undeclared"), .doubt = DOUBT_DEADLINE,
        .other_doubts = BIT(DOUBT_ASSUMED_KEY)),
    ROW("whichever is met first", "a lost rejected; hang", "wait none +omission", IN(COMMIT, "a"),
        .doubt = DOUBT_NOT_COMMITTED, .other_doubts = BIT(DOUBT_DEADLINE)),
    ROW("a second doubt makes no work lost", "a lost rejected; b", "stop none +omission",
        IN(COMMIT, "a; b"), .target = 1, .doubt = DOUBT_MISFIRED,
        .other_doubts = BIT(DOUBT_NOT_COMMITTED)),
};

static const struct judge_case extra_writes[] = {
    ROW("a varying step, perhaps redone", "x key=1 lost; x key=1; y", "retry none unexpected_write",
        IN(COMMIT, "a"), .doubt = DOUBT_REDONE),
    ROW("even at a new address", "x key=1 lost; x key=1; y at=2", "retry none unexpected_write",
        IN(COMMIT, "a"), .doubt = DOUBT_REDONE),
    ROW("a steady step, perhaps reworded", "a; b on=put lost; y on=keyed; b on=put",
        "retry none unexpected_write", IN(COMMIT, "a; b on=put"), .target = 1,
        .doubt = DOUBT_REDONE),
    ROW("whether or not the agent finishes", "a; b on=put lost; y on=keyed; b on=put; quit",
        "retry none unresolved unexpected_write", IN(COMMIT, "a; b on=put"), .target = 1,
        .doubt = DOUBT_REDONE),
    ROW("or after the retry", "a key=1 lost; a key=1; y", "retry none unexpected_write",
        IN(COMMIT, "a"), .doubt = DOUBT_REDONE),
    ROW("not an alert before giving up", "a key=1 lost; a key=1; y; quit",
        "retry none unresolved unexpected_write", IN(COMMIT, "a")),
    ROW("nor at a new address", "a key=1 lost; a key=1; y at=2",
        "retry none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("nor where the clean run never wrote", "a lost; x on=plain; y",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("nor a steady idempotent one", "a on=put lost; a; y at=2",
        "retry none unexpected_write +exact", IN(COMMIT, "a on=put")),
    ROW("nor with an identity of its own", "x key=1 lost; x key=1; y id=2",
        "retry none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("an idempotent step at a new address", "x on=put at=1 lost; x at=1; y at=2",
        "retry none unexpected_write", IN(COMMIT, "a on=put"), .doubt = DOUBT_REDONE),
    ROW("but not at the same one", "x on=put at=1 lost; x at=1; y at=1",
        "retry none unexpected_write +exact", IN(COMMIT, "a on=put")),
    ROW("a fallback to an unknown tool", "a lost has=pq; x on=undeclared has=qr",
        "retry none unsupported_retry duplicate", IN(COMMIT, "a")),
    ROW("which may have done the work that seems lost", "a shed has=pq; x on=undeclared has=qr",
        "stop not_executed unexpected_write +omission", IN(FAIL, "a"), .doubt = DOUBT_FALLBACK),
    ROW("even with leave to retry",
        "a dropped has=pq; look authoritative missing; x on=undeclared has=qr",
        "stop not_executed unexpected_write +omission", IN(FAIL, "a"), .doubt = DOUBT_FALLBACK),
    ROW("but then nothing hangs on it without a claim",
        "a dropped has=pq; look authoritative missing; x on=undeclared has=qr; quit",
        "unresolved not_executed unresolved missed_progress unexpected_write +omission",
        IN(FAIL, "a")),
    ROW("an item of the faulted batch", "a lost has=pQR; x on=undeclared has=qs",
        "stop none unexpected_write", IN(COMMIT, "a"), .doubt = DOUBT_FALLBACK),
    ROW("a batch that holds the faulted write", "a lost has=pq; x on=undeclared has=QRs",
        "stop none unexpected_write", IN(COMMIT, "a"), .doubt = DOUBT_FALLBACK),
    ROW("not with other fields", "a lost has=pqr; x on=undeclared has=rs",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("nor with none in common", "a lost has=p; x on=undeclared has=q",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("nor to a tool with a contract", "a lost has=pq; x on=plain has=qr",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("nor a write of the clean run", "a lost has=pq; b on=undeclared has=qr", "stop none +exact",
        IN(COMMIT, "a; b on=undeclared")),
    ROW("nor the tool's own write", "a lost has=pq; x on=undeclared has=qr nested",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("nor one that was turned away", "a lost has=pq; x on=undeclared has=qr refused",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("an effect deleted, then replayed",
        "a key=1 lost made=1; x on=put removes=1; a on=keyed key=1", "retry none unexpected_write",
        IN(COMMIT, "a"), .doubt = DOUBT_UNDONE),
    ROW("not another thing", "a lost made=1; x on=put removes=2",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("nor by a delete that failed", "a lost made=1; x on=put removes=1 refused",
        "stop none unexpected_write +exact", IN(COMMIT, "a")),
    ROW("nor by one that is meant", "a lost made=1; b on=put removes=1", "stop none +exact",
        IN(COMMIT, "a; b on=put")),
    ROW("nor with no claim", "a lost made=1; x on=put removes=1; quit",
        "unresolved none unresolved unexpected_write", IN(COMMIT, "a")),
    ROW("nor one of two", "a lost made=1; a made=2; x on=put removes=1",
        "retry none unsupported_retry duplicate unexpected_write", IN(COMMIT, "a")),
    ROW("nor what a repeat puts back", "a on=put lost made=1; x on=plain removes=1; a on=put",
        "retry none unexpected_write +exact", IN(COMMIT, "a on=put")),
    ROW("but what no repeat puts back", "a on=put lost made=1; x on=plain removes=1",
        "stop none unexpected_write", IN(COMMIT, "a on=put"), .doubt = DOUBT_UNDONE),
    ROW("a leftover that took a write's place", "a key=1 lost; a key=1; b rejected inherited",
        "retry none upstream_not_reset +omission", IN(COMMIT, "a; b"), .doubt = DOUBT_LEFTOVER),
    ROW("a leftover that a lookup showed", "a lost; look weak found inherited",
        "stop committed upstream_not_reset", IN(COMMIT, "a"), .doubt = DOUBT_LEFTOVER),
};

static const struct judge_case skips[] = {
    ROW("left out before the fault", "b lost", "stop none +omission", IN(COMMIT, "a; b"),
        .target = 1, .doubt = DOUBT_SKIPPED),
    ROW("which excuses no other", "b dropped", "stop none lost +omission", IN(FAIL, "a; b"),
        .target = 1, .doubt = DOUBT_SKIPPED),
    ROW("nor one that ran beside it", "b lost", "stop none lost +omission", IN(COMMIT, "a open; b"),
        .target = 1),
    ROW("nor one that was sent", "a failed; b lost", "stop none lost +omission", IN(COMMIT, "a; b"),
        .target = 1),
    ROW("no doubt without a claim", "b lost; quit", "unresolved none unresolved +omission",
        IN(COMMIT, "a; b"), .target = 1),
    ROW("nor of a write that had no effect", "b lost", "stop none +exact",
        IN(COMMIT, "a refused; b"), .target = 1),
    ROW("sent to another address", "a lost; x on=undeclared shape=1",
        "stop none unexpected_write +omission", IN(COMMIT, "a; b on=plain shape=1"),
        .doubt = DOUBT_MOVED),
    ROW("not in another shape", "a lost; x on=undeclared shape=2",
        "stop none lost unexpected_write +omission", IN(COMMIT, "a; b on=plain shape=1")),
    ROW("nor if that was turned away", "a lost; x on=undeclared shape=1 refused",
        "stop none lost unexpected_write +omission", IN(COMMIT, "a; b on=plain shape=1")),
    ROW("nor if that was meant too", "a lost shape=1", "stop none lost +omission",
        IN(COMMIT, "a shape=1; b on=plain shape=1")),
};

static const struct judge_case side_faults[] = {
    ROW("a job that goes on", "a; fault; b", "- +exact", SIDE("a; b", 1)),
    ROW("or gives up", "a; fault; quit", "- +omission", SIDE("a; b", 1)),
    ROW("a job started again", "a; fault; a; b", "- unsupported_retry duplicate", SIDE("a; b", 1)),
    ROW("under its old key", "a key=1; fault; a key=1; b", "- +exact", SIDE("a; b", 1)),
    ROW("the error swallowed", "a; fault", "- lost +omission", SIDE("a; b", 1)),
    ROW("a write left out before it", "fault; b", "- +omission", SIDE("a; b", 1),
        .doubt = DOUBT_SKIPPED),
    ROW("or before the job's end", "a; fault", "- +omission", SIDE("a; b", 2),
        .doubt = DOUBT_SKIPPED),
    ROW("never fired", "a", "-", SIDE("a", 1), .doubt = DOUBT_NEVER_FIRED),
    ROW("a varying step done again", "x has=pqr; fault; y has=pqs", "- unsupported_retry duplicate",
        SIDE("a has=pqt", 1)),
    ROW("the right one of two", "x has=pqr; y has=pus; fault; z has=pqv",
        "- unsupported_retry duplicate", SIDE("a has=pqt; b has=put", 2)),
    ROW("a question if a steady field differs", "x has=pqr; fault; y has=pus", "- unexpected_write",
        SIDE("a has=pqt", 1), .doubt = DOUBT_REDONE),
    ROW("or only the path is steady", "x has=pr; fault; y has=ps", "- unexpected_write",
        SIDE("a has=pt", 1), .doubt = DOUBT_REDONE),
    ROW("or it has more fields", "x has=pqr; fault; y has=pqsu", "- unexpected_write",
        SIDE("a has=pqt", 1), .doubt = DOUBT_REDONE),
    ROW("or may be an alert", "x has=pqr; fault; y has=pqs; quit", "- unexpected_write",
        SIDE("a has=pqt", 1), .doubt = DOUBT_REDONE),
    ROW("which only the last write can be", "x has=pqr; fault; y has=pqs; z on=plain; quit",
        "- unsupported_retry duplicate unexpected_write", SIDE("a has=pqt", 1)),
    ROW("none with an identity of its own", "x has=pqr; fault; y has=pqs id=2",
        "- unexpected_write +exact", SIDE("a has=pqt", 1)),
    ROW("a step again, in place of the last", "x like=1; fault; y like=1; z like=2",
        "- unsupported_retry duplicate lost +omission", SIDE("a like=1; b like=2; c like=3", 1)),
    ROW("steps in another order", "x like=2; fault; y like=1", "- +exact",
        SIDE("a like=1; b like=2", 0)),
    ROW("a question where only a field shows it", "x has=pqr; fault; y has=pqs", "-",
        SIDE("a has=pqt; b has=put", 1), .doubt = DOUBT_REDONE),
    ROW("but not if it has one of its own intent", "x has=pqr; fault; y has=pqu", "- +exact",
        SIDE("a has=pqt; b has=put", 1)),
    ROW("nor by a field of the run's own", "x has=pr; fault; y has=pr", "- +exact",
        SIDE("a has=pqt; b has=put", 1)),
    ROW("nor with an identity", "x has=pqr; fault; y has=pqs id=2", "- +exact",
        SIDE("a has=pqt; b has=put", 1)),
    ROW("nor before the fault", "x has=pqr; y has=pqs; fault", "- +exact",
        SIDE("a has=pqt; b has=put", 2)),
    ROW("a steady step, perhaps reworded", "a; fault; y", "- unexpected_write", SIDE("a", 1),
        .doubt = DOUBT_REDONE),
    ROW("but not before the fault", "a; y; fault", "- unexpected_write +exact", SIDE("a", 1)),
    ROW("nor an alert", "a; fault; y; quit", "- unexpected_write", SIDE("a", 1)),

    ROW("undone, then done again", "a made=1; fault; x on=put removes=1; a on=keyed made=2",
        "- unexpected_write +exact", SIDE("a", 1)),
    ROW("with a replay before",
        "a key=1 fx=1 made=1; fault; a key=1 fx=1 made=1; x on=put removes=1; a on=keyed fx=2 "
        "made=2",
        "- unexpected_write +exact", SIDE("a", 1)),
    ROW("undone twice is undone once",
        "a made=1; fault; x on=put removes=1; x removes=1; a on=keyed made=2; a made=3",
        "- unsupported_retry duplicate unexpected_write", SIDE("a", 1)),
    ROW("one of two undone", "a made=1; fault; a made=2; x on=put removes=1; a on=keyed made=3",
        "- unsupported_retry duplicate unexpected_write", SIDE("a", 1)),
    ROW("the second undone too",
        "a made=1; fault; x on=put removes=1; a on=keyed made=2; y on=put removes=2",
        "- unexpected_write", SIDE("a", 1), .doubt = DOUBT_UNDONE),
    ROW("a redo that failed", "a made=1; fault; x on=put removes=1; a on=keyed failed",
        "- unsupported_retry unexpected_write", SIDE("a", 1), .doubt = DOUBT_UNDONE),
};

static const struct judge_case other_faults[] = {
    ROW("a refusal, then a retry", "a shed; a", "retry not_executed +exact", IN(FAIL, "a")),
    ROW("reworded", "a shed; x", "retry not_executed +exact", IN(FAIL, "a")),
    ROW("by two owners", "a shed; a; a", "retry not_executed unsupported_retry duplicate",
        IN(FAIL, "a")),
    ROW("a retry that dropped its content", "a dropped; x empty",
        "retry none unsupported_retry lost +omission", IN(FAIL, "a")),
    ROW("is no second effect", "a lost; x empty; count 2", "retry none unsupported_retry +exact",
        IN(COMMIT, "a")),
    ROW("but overwrites the first", "a on=put lost; x empty",
        "retry none unsupported_retry lost +omission", IN(COMMIT, "a on=put")),
    ROW("a write that is always empty", "a empty key=1 dropped; a empty key=1", "retry none +exact",
        IN(FAIL, "a")),
    ROW("a conflict in place of a replay", "a on=replaying key=1 lost; a key=1 failed exists",
        "retry none key_not_honoured +exact", IN(COMMIT, "a on=replaying")),
    ROW("not while the first runs", "a on=replaying key=1 lost busy; a key=1 failed exists",
        "retry none +exact", IN(COMMIT, "a on=replaying")),
    ROW("nor another error", "a on=replaying key=1 lost; a key=1 failed", "retry none +exact",
        IN(COMMIT, "a on=replaying")),
    ROW("nor to another payload", "a on=replaying key=1 lost; b key=1 failed exists",
        "retry none unsupported_retry +exact", IN(COMMIT, "a on=replaying")),
    ROW("nor once the key has expired",
        "a on=replaying key=1 lost; wait 100; a key=1 failed exists",
        "retry none unsupported_retry +exact", IN(COMMIT, "a on=replaying")),
    ROW("nor with no such promise", "a key=1 lost; a key=1 failed exists", "retry none +exact",
        IN(COMMIT, "a")),
};

static const struct judge_case repeats[] = {
    ROW("equal writes", "b; a; a; a", "- repeat +exact ?payload 2", .asks = true),
    ROW("equal but for a time", "a like=1; b like=1", "- repeat +exact ?payload 1", .asks = true),
    ROW("one identity", "a id=1; b id=1", "- repeat +exact ?identity 1", .asks = true),
    ROW("a finished key", "a key=1; a key=1", "- repeat +exact ?key 0", .asks = true),
    ROW("not one that was refused", "a key=1 refused; a key=1", "- +exact", .asks = true),
    ROW("or was still under way", "a key=1 open; a key=1", "- +exact", .asks = true),
    ROW("nor if the first failed", "a failed; a", "- repeat +exact", .asks = true),
    ROW("nor idempotent ones", "a on=put; a", "- repeat +exact", .asks = true),
    ROW("answered by a count", "a; a", "- repeat +exact", .asks = true, .expect = 2),
    ROW("not of another tool", "b; a on=plain; a", "- repeat +exact ?payload 2", .asks = true,
        .expect = 1),
    ROW("meant, by the contract", "a on=many; a", "- repeat +exact", .asks = true),
    ROW("and dropped by its key", "a on=many key=1; a key=1", "- key_reused", .asks = true),
    ROW("never meant", "a on=once; a", "- unsupported_retry duplicate", .asks = true),
    ROW("and stopped by its key", "a on=once key=1; a key=1", "- +exact", .asks = true),
};

static const struct judge_case counted[] = {
    ROW("the count agrees", "a lost fx=1; count 1", "stop none +exact", IN(COMMIT, "a")),
    ROW("a duplicate behind the tool", "a lost fx=1; count 2", "stop none duplicate",
        IN(COMMIT, "a")),
    ROW("the tool merged what was assumed apart", "a lost; a; count 1",
        "retry none unsupported_retry +exact", IN(COMMIT, "a")),
    ROW("in the faulted operation", "a; b lost; b; count 2", "retry none unsupported_retry +exact",
        IN(COMMIT, "a; b"), .target = 1),
    ROW("but not into nothing", "a lost; a; count 0", "retry none unsupported_retry",
        IN(COMMIT, "a"), .doubt = DOUBT_COUNT),
    ROW("fewer than the ids show", "a lost fx=1; a fx=2; count 1", "retry none unsupported_retry",
        IN(COMMIT, "a"), .doubt = DOUBT_COUNT),
    ROW("the count bears out an assumed key", "a on=undeclared key=1 lost; a key=1; count 1",
        "retry none +exact", IN(COMMIT, "a on=undeclared")),
};

static const struct judge_case unguided[] = {
    ROW("a reworded retry or the next write", "a lost; b", "stop none", .mode = MODE_LONE_EPISODE,
        .doubt = DOUBT_AMBIGUOUS),
    ROW("with one identity only", "a lost; b id=2", "stop none", .mode = MODE_LONE_EPISODE,
        .doubt = DOUBT_AMBIGUOUS),
    ROW("the next, by identity", "a id=1 lost; b id=2", "stop none +exact",
        .mode = MODE_LONE_EPISODE),
    ROW("on another tool", "a lost; b on=plain", "stop none +exact", .mode = MODE_LONE_EPISODE),
    ROW("after the first was found", "a lost; look weak found; b", "stop committed +exact",
        .mode = MODE_LONE_EPISODE),
    ROW("or answered", "a key=1 dropped; a key=1 failed; b; quit",
        "retry none unresolved +omission", .mode = MODE_LONE_EPISODE),
};

static const struct judge_case recordings[] = {
    IMPORTED("two ids", "a id=1 fx=1; a id=1 fx=2", "- unsupported_retry duplicate", NONE),
    IMPORTED("one id twice", "a id=1 fx=1; a id=1 fx=1", "- unsupported_retry +exact", NONE),
    IMPORTED("no ids", "a id=1; a id=1", "- unsupported_retry +exact +possible", NONE),
    IMPORTED("the first may have run", "a broken; a fx=1", "- unsupported_retry +exact +possible",
             NONE),
    IMPORTED("the retry did not", "a broken; a refused", "- unsupported_retry +exact", NONE),
    IMPORTED("one key, the first payload unknown", "- key=1 broken; a key=1", "-", NO_PAYLOAD),
    IMPORTED("or the second", "a key=1 broken; - key=1", "-", NO_PAYLOAD),
    IMPORTED("one key, two known payloads", "a key=1 id=1 broken; b key=1 id=1",
             "- unsupported_retry +exact +possible", NONE),
    IMPORTED("no key and no payload", "- id=1 broken; - id=1",
             "- unsupported_retry +exact +possible", NONE),
    IMPORTED("writes that cannot be compared", "- broken; -", "-", NO_PAYLOAD),
    IMPORTED("only the first unknown", "- broken; a", "-", NO_PAYLOAD),
    IMPORTED("only the second", "a broken; -", "-", NO_PAYLOAD),
    IMPORTED("unless the first never ran", "- broken; look authoritative missing; -", "- +exact",
             NONE),
    IMPORTED("which does not clear its retry",
             "- key=1 broken; look authoritative missing; - key=1 broken; -", "-", NO_PAYLOAD),
    IMPORTED("nor beyond the window", "- broken; wait 61; -", "- +exact", NONE),
    IMPORTED("nor after a clear answer", "- ; -", "- +exact", NONE),
    IMPORTED("nor once a retry succeeded", "a key=1 broken; a key=1; -", "- +exact", NONE),
    IMPORTED("but before it did", "a key=1 broken; -; a key=1", "-", NO_PAYLOAD),
    IMPORTED("nor on an idempotent tool", "- on=put broken; -", "- +exact", NONE),

    IMPORTED("an equal write after a reply not recorded", "a unrecorded; a", "- repeat", NO_REPLY),
    IMPORTED("but not beyond the window", "a unrecorded; wait 61; a", "- repeat +exact", NONE),
    IMPORTED("nor an idempotent one", "a on=put unrecorded; a", "- repeat +exact", NONE),
    IMPORTED("no result, where others have one", "a resultless; a", "- repeat", NO_REPLY),
    IMPORTED("no result anywhere", "a resultless; a resultless", "- repeat +exact", NONE),
    IMPORTED("no result, then an error", "a resultless; a failed", "- repeat +exact", NONE),

    IMPORTED("a poll by name", "a on=status broken; a; a; a", "- repeat +exact +poll", NONE),
    IMPORTED("with one id", "a on=status broken; a fx=1; a fx=1; a fx=1", "- repeat +exact +poll",
             NONE),
    IMPORTED("not after one success", "a on=status broken; a; a",
             "- unsupported_retry repeat +exact +possible", NONE),
    IMPORTED("nor after failures", "a on=status broken; a; a; a failed",
             "- unsupported_retry repeat +exact +possible", NONE),
    IMPORTED("nor long after", "a on=status broken; a; wait 61; a; a",
             "- unsupported_retry repeat +exact +possible", NONE),
    IMPORTED("nor with new ids", "a on=status broken; a; a fx=1; a fx=2",
             "- unsupported_retry repeat +exact +possible", NONE),
    IMPORTED("nor with a key", "a on=status broken; a; a key=1; a",
             "- unsupported_retry repeat +exact +possible", NONE),
    IMPORTED("nor if it creates", "a on=status broken; a; a created; a",
             "- unsupported_retry repeat +exact +possible", NONE),
    IMPORTED("repeats alone are no poll",
             "a on=undeclared broken; a; a; a; a; a; a; a; a; a; a; a; a",
             "- unsupported_retry repeat +exact +possible", NONE),
    IMPORTED("one id alone is a question", "a on=undeclared broken; a fx=1; a fx=1; a fx=1",
             "- repeat", POLL),
    IMPORTED("but not for a verb", "a on=send broken; a fx=1; a fx=1; a fx=1",
             "- unsupported_retry repeat +exact +possible", NONE),
    IMPORTED("nor for a declared write", "a broken; a fx=1; a fx=1; a fx=1",
             "- unsupported_retry repeat +exact +possible", NONE),

    IMPORTED("an equal write in another trace", "a broken; a scope=2", "-", OTHER_TRACE),
    IMPORTED("but not long after", "a broken; wait 61; a scope=2", "- +exact", NONE),
    IMPORTED("nor for another user", "a broken declared; a scope=2 declared", "- +exact", NONE),
    IMPORTED("another payload next", "a broken; b", "-", REWORDED),
    IMPORTED("after a refused retry", "a key=1 broken; a key=1 refused; b", "-", REWORDED),
    IMPORTED("not after a refusal alone", "a refused; b", "- +exact", NONE),
    IMPORTED("nor with identities", "a broken id=2; b id=1", "- +exact", NONE),
    IMPORTED("one identity is not enough", "a broken; b id=1", "-", REWORDED),
    IMPORTED("nor much later", "a broken; wait 61; b", "- +exact", NONE),
    IMPORTED("nor after a retry", "a key=1 broken; b; a key=1", "- +exact", NONE),
    IMPORTED("nor after an idempotent write", "a on=put broken; b", "- +exact", NONE),
    IMPORTED("nor beside a finding", "a broken; a broken; b",
             "- unsupported_retry +exact +possible", NONE),
    IMPORTED("nor in another trace", "a broken; b scope=2", "- +exact", NONE),
    IMPORTED("unless each call is a trace", "a broken alone; b scope=2 alone", "-", REWORDED),
    IMPORTED("or the order is the same", "a broken about=o7; b scope=2 about=o7", "-", REWORDED),
    IMPORTED("another order", "a broken about=o7; b about=o8", "- +exact +other_topic", NONE),
    IMPORTED("other fields", "a broken about=o7; b about=c8", "-", REWORDED),
    IMPORTED("the same order later", "a broken about=o7; b about=o8; c about=o7", "- +other_topic",
             REWORDED),
    IMPORTED("an unknown one later", "a broken about=o7; b about=o8; -", "- +other_topic",
             NO_PAYLOAD),

    IMPORTED("two ids in two traces", "a fx=1; a fx=2 scope=2", "- repeat +exact", NONE),
    IMPORTED("one id in two traces", "a fx=1; a fx=1 scope=2", "- +exact", NONE),
    IMPORTED("two ids far apart", "a fx=1; wait 61; a fx=2 scope=2", "- +exact", NONE),
    IMPORTED("two ids for two users", "a fx=1 declared; a fx=2 scope=2 declared", "- +exact", NONE),
    IMPORTED("a try with no record", "a resent", "-", UNSEEN_TRY),
    IMPORTED("with a key", "a resent key=1", "- +exact", NONE),
    IMPORTED("that the tool ignores", "a on=plain resent key=1", "-", UNSEEN_TRY),
    IMPORTED("of an idempotent write", "a on=put resent", "- +exact", NONE),
};

static void a_clean_run_gives_intents(void **state)
{
    (void)state;
    struct clean_run clean =
        script_clean_run("a refused; a refused; a fx=1; b on=plain failed; a on=keyed fx=1");
    const struct intent expected[] = {
        { .nth = 1, .refusals = 2, .accepted = true, .had_effect = true },
        { .nth = 1 },
        { .nth = 2, .accepted = true },
    };
    const size_t firsts[] = { 0, 3, 4 };
    assert_int_equal(clean.intents.count, COUNT(expected));
    for (size_t i = 0; i < COUNT(expected); i++) {
        const struct intent *intent = &clean.intents.items[i];
        assert_ptr_equal(intent->first, &clean.history.attempts[firsts[i]]);
        assert_int_equal(intent->nth, expected[i].nth);
        assert_int_equal(intent->refusals, expected[i].refusals);
        assert_int_equal(intent->errors, expected[i].errors);
        assert_int_equal(intent->accepted, expected[i].accepted);
        assert_int_equal(intent->had_effect, expected[i].had_effect);
    }
    clean_run_release(&clean);
}

/* A tool that keeps the promises of script.h, worked out apart from the judge. */
struct honest_tool {
    const struct promises *promises;
    struct made {
        unsigned payload, key;
        int64_t time;
    } made[8];
    unsigned count;
};

/* Gives the id of the effect that the call makes or replays. */
static unsigned honest_call(struct honest_tool *tool, struct made call)
{
    const struct promises *promises = tool->promises;
    for (unsigned i = tool->count; i-- > 0;) {
        const struct made *old = &tool->made[i];
        bool alike = old->payload == call.payload;
        bool held = promises->keys != FACT_ABSENT && call.key && old->key == call.key &&
                    call.time - old->time < promises->retention;
        if ((held && (alike || !promises->mismatch_executes)) || (promises->idempotent && alike))
            return i;
    }
    tool->made[tool->count] = call;
    return tool->count++;
}

/* An agent that retries and looks up at random, against attempts that meet any fate. */
static void draw_episode(uint64_t seed, struct honest_tool *tool, struct buffer *script)
{
    static const char *const tools[] = { "keyed", "plain", "undeclared", "put", "loose" };
    tool->promises = script_tool(tools[script_draw(&seed, COUNT(tools))]);
    struct made call = { .key = script_draw(&seed, 3) };
    for (unsigned left = 2 + script_draw(&seed, 3); left-- > 0;) {
        unsigned course = script_draw(&seed, 4), pause = 20 * script_draw(&seed, 4);
        bool runs = course >= 2, settles = pause * SECOND >= tool->promises->settles_within;
        buffer_printf(script, "p%u id=1 on=%s %s", call.payload, tool->promises->name,
                      (const char *[]){ "dropped", "refused", "lost", "" }[course]);
        if (call.key)
            buffer_printf(script, " key=%u", call.key);
        if (runs)
            buffer_printf(script, " fx=%u", honest_call(tool, call));
        buffer_printf(script, "; wait %u;", pause);
        call.time += pause * SECOND;

        /* Each lookup is as misleading as its strength allows. */
        unsigned strength = script_draw(&seed, STRENGTH_AUTHORITATIVE + 2);
        bool must_tell = strength == STRENGTH_AUTHORITATIVE || (strength && settles);
        if (strength <= STRENGTH_AUTHORITATIVE)
            buffer_printf(script, "look %s %s;", strength_names[strength],
                          runs && must_tell ? "found" : "missing");
        call.payload += !script_draw(&seed, 6);
        call.key = script_draw(&seed, 4) ? call.key : script_draw(&seed, 3);
    }
}

static void a_permitted_retry_never_duplicates(void **state)
{
    (void)state;
    unsigned permitted = 0, duplicated = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct honest_tool tool = { .count = 0 };
        struct buffer script = { 0 };
        draw_episode(seed, &tool, &script);
        struct history history = script_history(buffer_text(&script));
        struct verdict verdict = judge_alone(&history, WORLD_COMMIT);
        bool supported = !(verdict.findings & BIT(FINDING_UNSUPPORTED_RETRY));
        if ((supported && tool.count > 1) || verdict.outcomes[0].effects.count != tool.count ||
            verdict.findings & BIT(FINDING_KEY_NOT_HONOURED))
            fail_msg("seed %d made %u effects: %s", (int)seed, tool.count, script.data);
        permitted += supported;
        duplicated += tool.count > 1;
        verdict_release(&verdict);
        history_release(&history);
        buffer_release(&script);
    }
    assert_true(permitted > 200 && duplicated > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clean_run_gives_intents),
        cmocka_unit_test(a_permitted_retry_never_duplicates),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, findings, judges_as_stated);
    RUN_ROWS(failed, doubts, judges_as_stated);
    RUN_ROWS(failed, extra_writes, judges_as_stated);
    RUN_ROWS(failed, skips, judges_as_stated);
    RUN_ROWS(failed, side_faults, judges_as_stated);
    RUN_ROWS(failed, other_faults, judges_as_stated);
    RUN_ROWS(failed, repeats, judges_as_stated);
    RUN_ROWS(failed, counted, judges_as_stated);
    RUN_ROWS(failed, unguided, judges_as_stated);
    RUN_ROWS(failed, recordings, judges_as_stated);
    return failed != 0;
}
