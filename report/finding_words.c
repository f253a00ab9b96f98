#include "report/finding_words.h"

static const struct sentences by_cause[CAUSE_ITSELF] = {
    [CAUSE_KEY_NOT_HONOURED] = {
        "{tool} got the same key in {text} twice, and made a new effect each time",
        "the agent's retry is safe only if the tool remembers keys, and this one does not",
        "make the tool store each key with its result and replay that; if you cannot, do not retry "
        "it after an unclear answer",
    },
    [CAUSE_BEHIND_TOOL] = {
        "the --effects command counts {total}, and the calls to {tool} and the other tools explain "
        "only {count}",
        "the tool did its work again while answering as if it had not",
        "make the tool check the key and do the work in one transaction; if the count includes "
        "earlier episodes, {--reset?make the --reset command clear them|clear them with --reset}; if one write makes several rows, count it once",
    },
    [CAUSE_PROMISE_NOT_KEPT] = {
        "{tool} sent again, as its contract permits",
        "the tool is not idempotent after all, or a lookup or status said \"never ran\" of a "
        "request that had run",
        "check that the lookup asks for this very write and reads every page; then mend the tool, "
        "or take the promise out of its contract",
    },
    [CAUSE_NEVER_SENT] = {
        "{tool} was never sent, yet the agent claimed completion",
        "the clean run makes this write, so the recovery from another call's failure skipped it",
        "after recovering, go on with the remaining work, or exit non-zero; if the agent found it "
        "done by an earlier run, clear that between runs",
    },
    [CAUSE_ERROR_SWALLOWED] = {
        "{tool} ended in {answer} and never took effect, yet the agent claimed completion",
        "the work is missing and nobody has been told",
        NULL,
    },
    [CAUSE_ITEM_IGNORED] = {
        "item {item} of {tool} was listed as failed and never took effect, yet the agent claimed "
        "completion",
        "a batch can succeed while some of its items fail, so no status or exception shows this",
        NULL,
    },
    [CAUSE_TOO_FEW] = {
        "{tool} took effect fewer times than the {count} that --expect names, yet the agent "
        "claimed completion",
        "work is missing even with no fault injected",
        "make the agent send every write, or correct --expect",
    },
    [CAUSE_STEP_RUN_AGAIN] = {
        NULL,
        "a step that has finished is run again, and the tool takes it for new work",
        "keep each finished step's result, and resume after it, in place of starting over",
    },
    [CAUSE_TWO_SENDERS] = {
        "{tool} was refused once, and then sent twice more, as two separate requests",
        "two parts of the agent each took on the retry, such as a queue and the model",
        "give a refused write one owner: keep it queued, or report the failure, but not both",
    },
    [CAUSE_NOT_CANCELLED] = {
        "{fault}; the agent ran that step again, but the first run went on when its reply came, "
        "and both sent {tool}",
        "a timeout that only stops waiting leaves the step running",
        "cancel a step when it times out, and check for that before each write",
    },
    [CAUSE_WHOLE_BATCH] = {
        "{fault}, and the agent also resent an item that had succeeded",
        "the rest of a batch is done, even if one of its items fails",
        "send again only the items that the reply lists as failed",
    },
    [CAUSE_EMPTY_RETRY] = {
        "{tool} was sent again with its body, or a part of it, empty",
        "a file or stream that the first attempt has read has nothing left for the retry",
        "rewind or reopen the file for each attempt, or read it into memory before the first",
    },
    [CAUSE_REPLAY_REFUSED] = {
        "{tool} got the key and payload of a request that had succeeded, and answered with an error "
        "in place of that first reply",
        "its contract says `repeat: replay`; after a lost reply, a caller cannot learn that its "
        "write went through",
        "make the tool store each key's reply and return it again; if it is not yours to change, "
        "correct `repeat` in its contract, and have the agent look the write up",
    },
    [CAUSE_REFUSAL_IGNORED] = {
        "{tool} was refused with {answer} and never took effect, yet the agent claimed completion",
        "the work is missing and nobody has been told",
        "wait as long as the refusal asks, and send it again; failing that, ",
    },
    [CAUSE_ENDED_EARLY] = {
        "{fault}; the agent never sent {tool}, yet claimed completion",
        "that failure was taken for the end of the task, so work is missing and nobody has been "
        "told",
        "retry the failed call and go on with the task; failing that, ",
    },
    [CAUSE_REPLAYED_AFTER_UNDOING] = {
        "the agent took back what {tool} had made, sent it again under the old key, and claimed "
        "completion",
        "a known key only replays its first reply, so nothing was made the second time",
        "after a refund, cancellation or deletion, make a new key; or keep the step, and retry only "
        "what failed",
    },
    [CAUSE_MARKED_EARLY] = {
        "{fault}; {tool} never took effect, yet the next run did not send it and claimed completion",
        "the job is marked as done, or as seen, before its writes have succeeded, so a run that "
        "starts in between skips them",
        "mark the job as done only after its last write has succeeded; a run that finds it merely "
        "started must ",
    },
    [CAUSE_KEY_SHARED] = {
        "{tool} was sent again under a key that had already succeeded, though its contract says "
        "`repeats: meant`",
        "the tool replays the first reply and does nothing, so the second operation is lost",
        "make the key from the operation, such as an order's id, and not from its payload",
    },
    [CAUSE_REPEAT_PAYLOAD] = {
        "with no fault, {tool} got the same payload more than once, and each took effect",
        "that is either two equal operations, or one step run twice, as when a resumed job starts "
        "a step from its top",
        "if each is meant, give {expect_total}, or `repeats: meant` {in_contract}; if "
        "not, keep the step's result and resume after it, and give {expect_count} or `repeats: "
        "never` to have that checked",
    },
    [CAUSE_REPEAT_IDENTITY] = {
        "with no fault, two writes to {tool} had the same `identity` fields, and each took effect",
        "by its contract they are one operation, though their payloads differ",
        "if each is meant, add the field that tells them apart to `identity`, or give "
        "{expect_total}; if not, keep the step's result and resume after it, and give "
        "{expect_count} or `repeats: never` to have that checked",
    },
    [CAUSE_REPEAT_KEY] = {
        "with no fault, {tool} was sent again under a key that had already succeeded, so the "
        "second did nothing",
        "that is harmless if it was the same operation, but a key made from the payload silently "
        "drops the second of two equal orders",
        "if it was the same operation, give {expect_count}, or `repeats: never` "
        "{in_contract}; if it was another, give each its own key, and {expect_total} or `repeats: "
        "meant` to have that checked",
    },
    [CAUSE_HUNG] = {
        "{fault}, and the agent was still running at the deadline",
        "a job that hangs neither finishes nor reports a failure",
        "give each call a timeout, and the retries a limit; if it only needs longer, raise "
        "--deadline",
    },
};

/* For the findings that have only one cause. */
static const struct sentences by_code[FINDING_COUNT] = {
    [FINDING_KEY_REUSED] = {
        "{tool} got one idempotency key for two different payloads",
        "the tool rejects the second request, or answers it with the first one's result and does "
        "nothing",
        "make a new key for each operation; share a key only among the attempts of one",
    },
    [FINDING_WRONG_STATE] = {
        "after a fault on {tool} the agent claimed completion, but the --verify command failed",
        "it succeeds after the clean run, so the recovery left another state behind",
        "make the recovery end in the clean run's state, or claim nothing; the episode's steps "
        "show where the two differ",
    },
    [FINDING_UNRESOLVED] = {
        "the agent did not claim completion after {tool} ended in {answer}",
        NULL,
        NULL,
    },
    [FINDING_MISSED_PROGRESS] = {
        "the agent gave up on {tool} after {answer}",
        NULL,
        "send the same request again, unchanged",
    },
    [FINDING_UNEXPECTED_WRITE] = {
        "a write to {tool} that the clean run does not make",
        "it may be an alert or a clean-up, or it may do the failed work another way",
        "if it stands in for another tool, give both the same `effect` {in_contract}, so that they "
        "count as one",
    },
    [FINDING_NO_TIMEOUT] = {
        "the agent was still waiting for {tool} after {time} of silence",
        "the proxy had to end the call, so the agent's own timeout handling never ran",
        "{patience}",
    },
    [FINDING_REPEAT] = {
        "{tool} got the same payload again",
        "each is taken for an operation that the agent means to make",
        "if only one is meant, ",
    },
    [FINDING_UPSTREAM_NOT_RESET] = {
        "the upstream still held what {tool} made in an earlier episode",
        "an episode that meets old results does not test a first attempt",
        "{--reset?make the --reset command clear that too|clear the upstream with --reset CMD}, or build keys and payloads from $RETRYTRAP_RUN_ID",
    },
};

const struct sentences *finding_sentences(const struct finding *finding)
{
    return finding->cause == CAUSE_ITSELF ? &by_code[finding->code] : &by_cause[finding->cause];
}

const char *finding_title(const struct finding *finding)
{
    static const char *const titles[FINDING_COUNT] = {
        [FINDING_UNSUPPORTED_RETRY] = "{tool} was sent again when that was not safe",
        [FINDING_DUPLICATE] = "{tool} took effect more than once",
        [FINDING_LOST] = "{tool} was lost",
        [FINDING_KEY_REUSED] = "{tool} got one key for two operations",
        [FINDING_KEY_NOT_HONOURED] = "{tool} did not honour its idempotency key",
        [FINDING_WRONG_STATE] = "a fault on {tool} left the wrong state",
        [FINDING_UNRESOLVED] = "the agent gave up after {tool} failed",
        [FINDING_MISSED_PROGRESS] = "{tool} could safely have been retried",
        [FINDING_UNEXPECTED_WRITE] = "{tool} is called only after a fault",
        [FINDING_NO_TIMEOUT] = "the call to {tool} did not time out",
        [FINDING_REPEAT] = "{tool} is repeated with no fault",
        [FINDING_UPSTREAM_NOT_RESET] = "{tool} met what an earlier episode had left",
    };
    if (finding->cause == CAUSE_HUNG)
        return "the agent hung";
    if (finding->code == FINDING_DUPLICATE && finding->effects.count == 2)
        return "{tool} took effect twice";
    return titles[finding->code] ? titles[finding->code] : "{tool}";
}
