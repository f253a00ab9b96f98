#include "report/reasons.h"

#include "report/phrases.h"
#include "report/readable.h"

#include <ctype.h>
#include <stdlib.h>

/* report/phrases.h explains the braces in these sentences. */

static const char *never_fired(const struct reason *reason)
{
    if (!reason->served)
        return "the fault never fired: the agent did not make the clean run's call to {tool} "
               "again; if it skips work that is already done, {--reset?make the --reset command "
               "clear that too|clear its state with --reset}; if "
               "that address is new in each run, give its route {in_contract}";
    return "the fault never fired: this episode's URL did not get call {count} of {tool}; give the "
           "agent that URL, and check \"tool\" and \"nth\"";
}

#define CHANGE_ADVICE \
    ", which may show a second effect; in a contract, give the tool `idempotent: true` or `false`"

static const char *doubt_words(const struct reason *reason)
{
    switch (reason->doubt) {
    case DOUBT_NONE:
        break;
    case DOUBT_NEVER_FIRED:
        return never_fired(reason);
    case DOUBT_MISFIRED:
        return "the fault never fired on the planned call, but hit another call to {tool}; if "
               "payloads vary between runs, give the tool `identity` or `ignore` fields "
               "{in_contract}";
    case DOUBT_FATE:
        return "the tool itself gave {tool} an unclear answer, a 5xx, 301 or 302, so its effects "
               "cannot be counted; see the tool's log, and run again";
    case DOUBT_COUNT:
        return "the --effects command counts {total}, fewer than the tool's replies show; see "
               "whether the tool loses writes that it has accepted, the command misses some, or "
               "the replies' ids do not name effects (set `effect_id` in a contract)";
    case DOUBT_NOT_COMMITTED:
        return "the fault never fired as planned: the tool rejected the call to {tool} that was to "
               "commit; lift any rate limit, and if it remembers earlier episodes, ";
    case DOUBT_LEFTOVER:
        return "the upstream still held what {tool} made in the clean run, and that changed what "
               "the agent saw; clear it between episodes";
    case DOUBT_MOVED:
        return "{tool} was never sent, but a write like it went to another address; if part of "
               "that path is new in each run, give its route {in_contract}, with {id} there";
    case DOUBT_SKIPPED:
        return "the agent left out {tool}, which the clean run makes before the faulted call; if "
               "it skips work that is already done, {--reset?make the --reset command clear that "
               "too|clear its state with --reset}; if the job is complete without it, give it "
               "`optional: true` {in_contract}";
    case DOUBT_NOT_STALE:
        return "the fault never fired in full: a lookup of {tool} could not be made stale, which "
               "takes an effect id and a JSON reply; set `effect_id` {in_contract}, or leave the "
               "stale world out";
    case DOUBT_DEADLINE:
        return "the agent was still running at the deadline of {time} and was killed; if it needs "
               "longer, raise --deadline";
    case DOUBT_STRAGGLER:
        return "a background process that the clean run does not leave was killed 2 s after the "
               "agent exited, and may have been about to retry; have the agent wait for it, or run "
               "it as a --service. It was: {text}";
    case DOUBT_BRIEF_QUIET:
        if (reason->of.text)
            return "{text} succeeded before the agent knew that its write had, and a retry may "
                   "have been due after the {time} that were waited; have that command ask for the "
                   "job's own state, not the tool's";
        return "the job went quiet for {time} with work unfinished, and may have been waiting to "
               "retry; say when it is done with --until, or raise --hold above its longest backoff";
    case DOUBT_NO_TIMEOUT:
        return "the agent was still waiting for {tool} after {time}, so its timeout handling never "
               "ran; {patience}";
    case DOUBT_AMBIGUOUS:
        return "a call after {tool} failed could be its retry, reworded, or the next operation; ";
    case DOUBT_REDONE:
        return "after the fault the agent called {tool} more often than in the clean run, which "
               "could be a finished step done again with a changed payload; {in_contract}, give "
               "the tool `identity` or `ignore` fields, or `read: true`";
    case DOUBT_FALLBACK:
        return "after the fault the agent sent the same payload to {tool}, which could be a retry "
               "at another address; describe that tool {in_contract}, and if the two do the same "
               "job, give them the same `effect`";
    case DOUBT_UNDONE:
        return "the agent deleted what {tool} had made and still claimed completion, so that work "
               "may be gone, as its old key only replays the old reply; retry the failed step "
               "alone, or claim nothing after rolling back";
    case DOUBT_ASSUMED_KEY:
        if (reason->mocked)
            return "the retry of {tool} is safe only if the tool honours its key, which only the "
                   "real one could show; answer the question about that key";
        return "the retry of {tool} is safe only if the tool honours its key, and no effect id "
               "shows that";
    case DOUBT_OTHER_KEY:
        return "the retry of {tool} is safe only if the tool takes {text} for a key, and no reply "
               "shows that; in a contract, give the tool that `key`, or none";
    case DOUBT_MAY_SET:
        return "the retry of {tool} is safe only if that call sets values and adds nothing, and no "
               "reply shows which; in a contract, give the tool `idempotent: true` or `false`";
    case DOUBT_REPLY_CHANGED:
        if (!reason->of.text)
            return "a second delivery of {tool} changed its reply" CHANGE_ADVICE;
        return "a second delivery of {tool} changed {text}" CHANGE_ADVICE;
    case DOUBT_BEST_EFFORT:
        return "{tool} was lost or repeated, but may be mere telemetry; in a contract, give it "
               "`read: true` if so, and else describe it as a write";
    case DOUBT_BARE_EXIT:
        return "{tool} never took effect and the agent exited 0, but its model may have reported "
               "the failure; say what it prints on success with --done-when REGEX, or if the job "
               "is complete without that write, give it `optional: true` {in_contract}";
    case DOUBT_STEP_VARIES:
        return "{tool} was never sent, but the model also skips it at times with no fault; if the "
               "job is complete without it, give it `optional: true` {in_contract}; if not, make "
               "the agent always take that step";
    case DOUBT_HABIT_UNKNOWN:
        return "{tool} was never sent, and it takes {total} further clean runs to show that the "
               "model always takes that step, of which {count} finished; see that the agent "
               "finishes with no fault, or if the job is complete without it, give it `optional: "
               "true` {in_contract}";
    case DOUBT_NO_REPLY:
        if (reason->of.answer.kind == REPLY_RESULTLESS)
            return "{tool} may have been retried: the first call has neither result nor error, as "
                   "when it is cancelled; have such a span record an error";
        return "{tool} may have been retried, but the file lacks the result of the first call; "
               "record replies with their content, event streams too";
    case DOUBT_NO_PAYLOAD:
        return "{tool} may have been retried, but the attempts cannot be compared: ";
    case DOUBT_REWORDED:
        return "{tool} had no clear answer, and was followed by a write that may be its retry in "
               "other words; say what makes two of them the same, with `identity` or `ignore` "
               "fields {in_contract}";
    case DOUBT_OTHER_TRACE:
        return "{tool} had no clear answer, and an equal write followed in another trace; ";
    case DOUBT_UNSEEN_TRY:
        return "{tool} was resent, by its resend count, and the earlier try has no span; have the "
               "client make a span for each try, under one parent";
    case DOUBT_POLL:
        return "{tool} was retried, and equal calls all got one id, so it may only read; in a "
               "contract, give it `read: true` if so, and else describe it as a write";
    }
    return "";
}

#define KEY_ADVICE \
    "; give the tool `key` in a contract, with `effect_id` to have it checked, or count with " \
    "--effects"

/* For the doubts whose advice depends on the case. */
static const char *doubt_ending(const struct reason *reason)
{
    switch (reason->doubt) {
    case DOUBT_NOT_COMMITTED:
        return reason->served
                   ? "give each test its own keys and payloads"
                   : "{--reset?make the --reset command clear those too|clear it with --reset}";
    case DOUBT_LEFTOVER:
        return reason->served ? ""
                              : "{--reset?, which the --reset command does not do| with --reset}";
    case DOUBT_AMBIGUOUS:
        return reason->lone ? "make a clean run first, and name it in \"clean\""
                            : "give the tool `identity` or `ignore` fields {in_contract}";
    case DOUBT_ASSUMED_KEY:
        if (reason->mocked)
            return "";
        return reason->two_processes
                   ? " (equal ids from two server processes prove nothing)" KEY_ADVICE
                   : KEY_ADVICE;
    case DOUBT_OTHER_TRACE:
        return reason->of.text
                   ? "if the two are one job, give both the same \"{text}\""
                   : "name what the traces of one job share, with --correlate ATTRIBUTE";
    case DOUBT_NO_PAYLOAD:
        return reason->of.text ? "{text}" : "one is missing";
    default:
        return "";
    }
}

static const char *served_flaw_words(enum clean_flaw flaw)
{
    if (flaw == CLEAN_NO_WRITE)
        return "no write reached this episode's URL; give the agent that URL";
    if (flaw == CLEAN_ALL_REJECTED)
        return "the tool rejected every write, the last with {reply}; check the agent's requests "
               "and credentials";
    return "the agent did not claim completion, with no fault injected";
}

static const char *flaw_words(const struct reason *reason)
{
    switch (reason->flaw) {
    case CLEAN_SOUND:
    case CLEAN_DOUBTED:
        break;
    case CLEAN_DEADLINE:
        return "the clean run was still going at the deadline of {time}, with no fault injected; "
               "make the agent exit when it is done, or raise --deadline";
    case CLEAN_UNCLAIMED:
        if (reason->of.total)
            return "the clean run failed: the agent ended with status {total} with no fault "
                   "injected";
        return "the clean run failed: with no fault injected the agent claimed no completion, by "
               "--done-when or $RETRYTRAP_CLAIM";
    case CLEAN_NO_WRITE:
        return "the agent finished its clean run, but ";
    case CLEAN_UNKNOWN_TOOL:
        return "--expect names \"{tool}\", but the clean run wrote only to {text}";
    case CLEAN_ALL_REJECTED:
        return "the tool rejected every write of the clean run, the last with {reply} ({text}), so "
               "there is nothing to test; ";
    }
    return "";
}

static const char *flaw_ending(const struct reason *reason)
{
    if (!reason->wrote && reason->of.text)
        return "no write was seen: {text}";
    if (!reason->wrote && reason->of.count)
        return "it made {count} read{s} and no write, so there is nothing to test";
    if (!reason->wrote && reason->flaw == CLEAN_UNCLAIMED)
        return "it never called the proxy; see its output for why it stopped, and if it could not "
               "reach its tools, make it take their base URL from $RETRYTRAP_URL";
    if (!reason->wrote)
        return "it never called the proxy, so no write was seen; make it take its base URL from "
               "$RETRYTRAP_URL, pass {url} as an argument, or put `retrytrap mcp --` before its "
               "MCP server's command";
    if (reason->seed)
        return reason->flaw == CLEAN_ALL_REJECTED ? "they may name records that do not exist" : "";
    if (reason->flaw == CLEAN_ALL_REJECTED)
        return reason->mocked ? "if they name records that should exist, {--seed?add those to the "
                                "seed file|give the mock those with --seed FILE}"
                              : "check the agent's requests and credentials";
    if (reason->flaw == CLEAN_UNCLAIMED && reason->mocked)
        return "; if the built-in mock's replies do not suit it, {--upstream?give that host a real "
               "upstream too|use --upstream}, or shape them "
               "with `mock` in a contract";
    return "";
}

/* The last lines are where a program says why it stopped. Node says it above a stack of ten. */
static void add_last_output(struct buffer *out, const json_t *output, const char *opening,
                            const char *margin)
{
    enum { LINES = 18, BYTES = 2400 };
    const char *text = json_string_value(output);
    size_t stop = json_string_length(output);
    while (stop && isspace((unsigned char)text[stop - 1]))
        stop--;
    size_t start = stop;
    for (int lines = 0; start && stop - start < BYTES; start--)
        if (text[start - 1] == '\n' && ++lines == LINES)
            break;
    if (start < stop)
        buffer_add_text(out, opening);
    while (start < stop) {
        const char *newline = memchr(text + start, '\n', stop - start);
        size_t len = newline ? (size_t)(newline - text) - start : stop - start;
        buffer_printf(out, "%s| %.*s", margin, (int)len, text + start);
        start += len + 1;
    }
}

static const char *reason_words(const struct reason *reason)
{
    switch (reason->code) {
    case REASON_NONE:
        break;
    case REASON_STATED:
        return "{text}";
    case REASON_DOUBT:
        return doubt_words(reason);
    case REASON_CLEAN_RUN:
        return reason->served ? served_flaw_words(reason->flaw) : flaw_words(reason);
    case REASON_UNSEEDED:
        return "{tool} was not tested, because the built-in mock lacks the record that it names; "
               "add that {--seed?to the seed file|with --seed FILE}, or choose the other writes "
               "with --tool";
    case REASON_INTERRUPTED:
        return "the run was interrupted before this part ended; run it again";
    case REASON_NOT_RUN:
        return reason->served ? "this episode was not finished" : "this episode was not run";
    case REASON_KILLED:
        return "the run was killed, or is still going, so its report is incomplete";
    case REASON_REPEAT:
        return "with no fault, the agent repeats a write to {tool}, and only you know whether that "
               "is meant; if so, give {expect_total}, and if not, {expect_count}";
    case REASON_FAULT_UNUSED:
        return "the fault \"{text}\" was asked for, but the clean run made no call through the "
               "proxy that it could strike; leave it out of --faults and --symptom";
    case REASON_NOTHING_SERVED:
        return "no episode had a fault and no write was recorded, so nothing was judged";
    case REASON_IMPORT_KILLED:
        return "the import was killed, or is still going, so its report is incomplete";
    case REASON_NOTHING_IMPORTED:
        return "the input has no HTTP request and no tool call, so there is nothing to judge; for "
               "spans, check that the agent's tools or HTTP client are instrumented";
    case REASON_NO_PROMISES:
        return "no write promises anything that a probe could test: a key, idempotence, or a fresh "
               "or authoritative lookup";
    }
    return "";
}

static void add_seed(struct buffer *out, const struct reason *reason)
{
    if (!reason->seed)
        return;
    phrase_add(
        out,
        ". The mock answered 404 for what it lacks. If that should exist, {--seed?add this to "
        "the seed file|put this in a file and name it with --seed}, with any other fields "
        "that the agent reads:",
        &reason->of);
    for (const char *line = reason->seed; *line; line += *line == '\n') {
        size_t len = strcspn(line, "\n");
        buffer_printf(out, "\n  %.*s", (int)len, line);
        line += len;
    }
}

static void add_reason(struct buffer *out, const struct reason *reason)
{
    phrase_add(out, reason_words(reason), &reason->of);
    if (reason->code == REASON_DOUBT)
        phrase_add(out, doubt_ending(reason), &reason->of);
    if (reason->code == REASON_CLEAN_RUN && !reason->served) {
        if (!reason->wrote && reason->flaw != CLEAN_NO_WRITE)
            buffer_add_text(out, ". Also, ");
        phrase_add(out, flaw_ending(reason), &reason->of);
    }
    add_seed(out, reason);
    json_t *output = output_readable_new(reason->output);
    /* An episode's reason is shown as one line. */
    add_last_output(out, output,
                    reason->seed ? "\nThe agent's output ended:" : ". Its output ended:",
                    reason->code == REASON_DOUBT ? " " : "\n  ");
    json_decref(output);
}

char *reason_sentence(const struct reason *reason)
{
    struct buffer out = { 0 };
    if (reason->code)
        add_reason(&out, reason);
    return out.data;
}

bool reason_is_none(struct reason reason, struct error *err)
{
    char *sentence = reason_sentence(&reason);
    if (sentence)
        error_format(err, "%s", sentence);
    free(sentence);
    return reason.code == REASON_NONE;
}

static void add_missing_shards(struct buffer *out, const struct result *result)
{
    size_t missing = result->shard.missing_count;
    buffer_printf(out, "the run is incomplete: shard%s", plural(missing));
    for (size_t i = 0; i < missing && i < MOST_MISSING_NAMED; i++)
        buffer_printf(out, "%s %zu/%zu", i ? "," : "", result->shard.missing[i], result->shard.all);
    if (missing > MOST_MISSING_NAMED)
        buffer_printf(out, " and %zu more", missing - MOST_MISSING_NAMED);
    buffer_printf(out, " %s missing; give `retrytrap report` every shard's folder%s",
                  missing == 1 ? "is" : "are", result->problem.code ? ". Also, " : "");
}

char *problem_sentence(const struct result *result)
{
    struct buffer out = { 0 };
    if (result->shard.missing_count)
        add_missing_shards(&out, result);
    if (result->problem_shard)
        buffer_printf(&out, "shard %zu/%zu: ", result->problem_shard, result->shard.all);
    if (result->problem_episode)
        buffer_printf(&out, "episode %zu, a clean run: ", result->problem_episode);
    if (result->problem_in_recording)
        buffer_add_text(&out, "the recorded traffic: ");
    if (result->problem.code)
        add_reason(&out, &result->problem);
    return out.data;
}
