/* Writes that match nothing in the clean run. */
#include "tests/unit/judge/rows.h"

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
    ROW("the same text, sent another way", "a lost phrases=pq; x on=undeclared phrases=pz",
        "retry none unsupported_retry duplicate", IN(COMMIT, "a")),
    ROW("an optional write may be handed to a queue",
        "a on=optional lost values=pq; x on=undeclared values=pq", "stop none unexpected_write",
        IN(COMMIT, "a on=optional"), .doubt = DOUBT_FALLBACK),
    ROW("a metric may be spooled elsewhere",
        "a; t on=undeclared log lost values=pq; x on=send values=pq", "stop none unexpected_write",
        IN(COMMIT, "a; t on=undeclared log"), .target = 1, .doubt = DOUBT_FALLBACK),
    ROW("before a reworded retry they are a question too",
        "a on=put lost values=pq; x on=undeclared values=pq; y on=put",
        "retry none unsupported_retry duplicate unexpected_write", IN(COMMIT, "a on=put"),
        .doubt = DOUBT_FALLBACK),
    ROW("as they are before one that is refused",
        "a key=1 lost values=pq; x on=undeclared values=pq; a on=keyed key=1 refused",
        "retry none unexpected_write", IN(COMMIT, "a"), .doubt = DOUBT_FALLBACK),
    ROW("the next step on the same tool is no such retry",
        "a lost values=pq; x on=undeclared values=pq; b on=keyed",
        "retry none unsupported_retry duplicate", IN(COMMIT, "a; b")),
    ROW("a refused retry leaves the first try in doubt",
        "a key=1 lost values=pq; a key=1 shed values=pq; x on=undeclared values=pq",
        "retry none unsupported_retry duplicate", IN(COMMIT, "a")),
    ROW("a fallback from a later step", "a; b on=plain lost values=pq; x on=undeclared values=pq",
        "retry none unsupported_retry duplicate", IN(COMMIT, "a; b on=plain"), .target = 1),
};

static const struct judge_case shared_identities[] = {
    ROW("a reworded write may be either operation", "a id=1 lost; x id=1", "stop none",
        IN(COMMIT, "a id=1; b id=1"), .doubt = DOUBT_AMBIGUOUS),
    ROW("an exact one is the second", "a id=1 lost; b id=1", "stop none +exact",
        IN(COMMIT, "a id=1; b id=1")),
    ROW("so is one that follows a retry", "a id=1 key=1 lost; a id=1 key=1; x id=1",
        "retry none +exact", IN(COMMIT, "a id=1; b id=1")),
};

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, fallbacks, judges_as_stated);
    RUN_ROWS(failed, shared_identities, judges_as_stated);
    return failed != 0;
}
