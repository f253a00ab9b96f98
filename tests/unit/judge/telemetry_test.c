#include "tests/unit/judge/rows.h"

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
    ROW("a log that answers with a new record may matter", WITH_LOG("log dropped"),
        "stop none +omission", IN(FAIL, WITH_LOG("log got=id:1")), .target = 1,
        .doubt = DOUBT_BEST_EFFORT),
    ROW("one that answers with a bare OK does not", WITH_LOG("log dropped"), "stop none +exact",
        IN(FAIL, WITH_LOG("log got=-")), .target = 1),
    ROW("nor does the mock's own id count", WITH_LOG("log dropped"), "stop none +exact",
        IN(FAIL, WITH_LOG("log fx=1")), .target = 1),
    ROW("a record of the job is no telemetry", WITH_LOG("dropped"), "stop none lost +omission",
        IN(FAIL, WITH_LOG("got=id:1")), .target = 1),
    ROW("an agent that gives up has not claimed the event", WITH_LOG("event dropped; quit"),
        "unresolved none unresolved +omission", IN(FAIL, WITH_LOG("event")), .target = 1),
    ROW("an event that went through is in no doubt", WITH_LOG("event lost"), "stop none +exact",
        IN(COMMIT, WITH_LOG("event")), .target = 1),
    ROW("an event that is sent for each try stays a duplicate",
        "a key=1 lost; t on=undeclared event; a on=keyed key=1; t on=undeclared event",
        "retry none unsupported_retry duplicate", IN(COMMIT, WITH_LOG("event"))),
    ROW("an equal line after another write is the next line",
        "t on=undeclared log lost; a on=keyed; t on=undeclared log", "retry none +exact",
        IN(COMMIT, "t on=undeclared log; a on=keyed")),
    ROW("so is a line with other words", WITH_LOG("log lost; u log"), "retry none +exact",
        IN(COMMIT, WITH_LOG("log")), .target = 1),
    ROW("a line that is sent twice with no failure is no retry",
        "a key=1 lost; a key=1; t on=undeclared log; t log", "retry none +exact",
        IN(COMMIT, WITH_LOG("log"))),
    ROW("equal lines in the clean run raise no question", WITH_LOG("log; t log"), "- +exact",
        .asks = true),
};

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, telemetry, judges_as_stated);
    return failed != 0;
}
