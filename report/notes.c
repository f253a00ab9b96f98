#include "report/notes.h"

#include "report/phrases.h"
#include "support/json.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_NAMES = 10 };

/* report/phrases.h explains the braces. A note's file, if it has one, comes last. */
static const char *const sentences[] = {
    [NOTE_STATED] = "{text}",
    [NOTE_MOCK] = "the real tool behaves as the built-in mock did; to test that, give "
                  "{--upstream?those calls a real upstream too|--upstream URL}",
    [NOTE_WRITE] = "{tool} is a write, since no contract describes it",
    [NOTE_IDEMPOTENT_WRITE] = "{tool} is an idempotent write, since no contract describes it",
    [NOTE_QUERY] = "{tool} only reads, as its name and replies suggest, so it was not tested; name "
                   "it in a contract if it changes something",
    [NOTE_KEY_HONOURED] = "{tool} honours {text} and never forgets a key",
    [NOTE_OTHER_KEY] =
        "{tool} takes {text} for a key and never forgets one, since a retry that kept "
        "it got the first result again",
    [NOTE_UNIQUE] = "{tool} always turns down a second copy of a write, as it did here",
    [NOTE_SETS] =
        "{tool} only sets values, so that a repeat does no harm, since its replies to two "
        "deliveries showed the same record",
    [NOTE_CHANGE_IGNORED] = "{tool} disregards {text}, which changed between tries",
    [NOTE_REPLY_GREW] = "{tool} took effect again where a second delivery changed {text}; if that "
                        "shows no effect, describe the tool in a contract, with `effect_id`",
    [NOTE_TELEMETRY] = "{tool} is best-effort telemetry, as its name suggests, and may be lost or "
                       "repeated; name it in a contract to have it judged",
    [NOTE_SAME_JOB] = "{tool} does the job of {text}, since the agent sent it the same values and "
                      "then claimed completion; if it does not, that work can be lost",
    [NOTE_ADDRESS_VARIES] = "{tool} is one write at an address that is new in each run",
    [NOTE_EFFECTS_IMPLIED] =
        "{tool} has the effects that its contract or the defaults imply, since its replies "
        "carry no usable effect id",
    [NOTE_LOOKUPS_LAG] = "lookups may lag, since no contract says otherwise",
    [NOTE_REPLAYED] = "the agent acts alike in worlds that it cannot tell apart (--quick)",
    [NOTE_UNDOES] = "{tool} fully undoes the write to {text} whose id it gives, as its name "
                    "suggests; so doing that write again was no duplicate",
    [NOTE_IDENTITY_LACKED] = "no call to {tool} in the clean run had {text}, which its `identity` "
                             "names; check that field in ",
    [NOTE_CONTRACT_UNUSED] = "no tool of the contract matches a write that was made ({text}); "
                             "check its routes and names",
    [NOTE_REJECTED_WRITE] = "{tool}, call {count}, is not tested: it got {answer} in the clean run",
    [NOTE_COPIES_UNLISTED] = "no lookup listed a record of the simultaneous copies of {tool}, so "
                             "only their replies were counted; that takes a list that reaches the "
                             "newest write, and ${n} in a field that it shows",
    [NOTE_WRITES_REMAIN] = "the probe made {count} call{s}, and its writes remain",
};
_Static_assert(COUNT(sentences) == NOTE_COUNT, "each note has a sentence");

static json_t *sentences_new(const struct notes *notes)
{
    json_t *list = json_array();
    for (size_t i = 0; i < notes->count; i++) {
        const struct note *note = &notes->items[i];
        char *sentence = phrase_new(sentences[note->code], &note->of);
        json_array_append_new(list, jformat("%s%s", sentence, note->file ? note->file : ""));
        free(sentence);
    }
    return list;
}

/* Adds "START a, b, c END", unless there are no names. Takes the reference to them. */
static void add_naming(json_t *list, const char *start, json_t *names, const char *end)
{
    struct buffer text = { 0 };
    size_t count = json_array_size(names);
    for (size_t i = 0; i < count && i < MOST_NAMES; i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
    if (count > MOST_NAMES)
        buffer_printf(&text, " and %zu more", count - MOST_NAMES);
    if (count)
        json_array_append_new(list, jformat("%s%s%s", start, buffer_text(&text), end));
    buffer_release(&text);
    json_decref(names);
}

static json_t *tools_with(const struct result *result, enum tool_remark remark)
{
    json_t *names = json_array();
    for (size_t i = 0; i < result->imported.tool_count; i++)
        if (result->imported.tools[i].remarks & BIT(remark))
            json_array_append_new(names, jstring(result->imported.tools[i].name));
    return names;
}

json_t *assumed_new(const struct result *result)
{
    json_t *list = sentences_new(&result->assumed), *reads = json_array(), *aside;
    const char *name;
    json_object_foreach ((json_t *)result->imported.set_aside, name, aside)
        json_array_append_new(reads, jformat("%s (%s)", name, jget_text(aside, "reason")));
    add_naming(list, "these are writes, since no contract describes them: ",
               tools_with(result, TOOL_UNDECLARED), "; a contract's `read: true` says otherwise");
    add_naming(list, "these change nothing that matters: ", reads,
               "; name one in a contract to have it judged");
    add_naming(list,
               "a retry of these was only a poll, since the same payload succeeds again and again "
               "and makes nothing new: ",
               tools_with(result, TOOL_POLLED), "; name one in a contract to have it judged");
    json_t *refusals = json_array();
    json_object_foreach ((json_t *)result->imported.refusals, name, aside) {
        const char *words = jget_text(aside, "reason");
        int len = words ? (int)strlen(words) : 0;
        json_array_append_new(refusals,
                              jformat("%s (\"%.*s\")", name, len - (len && words[len - 1] == ' '),
                                      words ? words : ""));
    }
    add_naming(list,
               "an error of these was a refusal that changed nothing, by its words: ", refusals,
               "; a contract's `refused_with` says which are");
    add_naming(list, "these honour idempotency keys and never forget one: ",
               tools_with(result, TOOL_KEY_TRUSTED), "");
    return list;
}

json_t *remarks_new(const struct result *result)
{
    json_t *list = sentences_new(&result->remarks);
    size_t unlisted = result->imported.unlisted;
    add_naming(list,
               "passed over, as no traces: ", json_incref((json_t *)result->imported.passed_over),
               "");
    add_naming(list,
               "a write with no clear answer was followed by one for another order, customer or "
               "the like, which counts as another operation: ",
               tools_with(result, TOOL_REWORDED),
               "; if that was a retry, give `identity` or `ignore` fields in a contract");
    add_naming(list, "no tool call or HTTP request was found in ",
               json_incref((json_t *)result->imported.no_calls), "");
    if (result->imported.out_of_view)
        json_array_append_new(
            list, jformat("--since, --until and --match leave out %zu operation%s",
                          result->imported.out_of_view, plural(result->imported.out_of_view)));
    if (unlisted)
        json_array_append_new(
            list, jformat("%zu more operation%s like those listed", unlisted, plural(unlisted)));
    return list;
}

json_t *amplification_sentence(const struct part *episode)
{
    const struct amplification *got = &episode->amplification;
    struct buffer out = { 0 };
    buffer_printf(&out, "with every attempt failing, %s, call %u, got %s%zu attempt%s",
                  episode->tool, episode->plan.fault.nth,
                  got->attempts > episode->plan.fault.failures ? "at least " : "", got->attempts,
                  plural(got->attempts));
    if (got->calls)
        buffer_printf(&out, ", from %zu call%s to %s", got->calls, plural(got->calls), got->server);
    if (got->keys > 1)
        buffer_printf(&out, ", under %zu keys", got->keys);
    return jstring_adopt(buffer_take(&out));
}

json_t *short_silence_sentence(struct silence silence)
{
    return jstring_adopt(phrase_new(
        "timeout: the silence ended after {time}, before the agent's own timeout; {patience}",
        &(struct values){ .time = silence.length, .silence = silence.end }));
}

json_t *not_covered_new(const struct result *result)
{
    json_t *timeout = NULL;
    for (size_t i = 0; i < result->part_count && !timeout; i++)
        if (silence_was_short(result->parts[i].silence))
            timeout = short_silence_sentence(result->parts[i].silence);
    json_t *list = json_pack("[o*,s]", timeout, "writes that never cross the proxy");
    size_t unknown = result_total(result, TOTAL_UNKNOWN);
    if (unknown)
        json_array_append_new(list,
                              jformat("%zu episode%s that did not run, or could not be judged",
                                      unknown, plural(unknown)));
    add_naming(list, "whatever the agent did at ", sentences_new(&result->uncovered),
               "; if one is an HTTP tool or a mail server, name it with --upstream");
    if (!result->in_process)
        return list;
    json_array_append_new(
        list,
        json_string(
            "crash, redeliver, rerun and a skipped clock, which need `retrytrap check -- AGENT`"));
    json_array_append_new(list,
                          json_string("a background write more than 2 s after the last episode"));
    return list;
}

static void add_clock(json_t *list, const struct result *result)
{
    int64_t skipped = result->clock.skipped_ms * MILLISECOND;
    size_t ran = 0;
    for (size_t i = 0; i < result->part_count; i++)
        ran += result->parts[i].plan.trace != 0;
    if (skipped >= SECOND)
        json_array_append_new(list, jformat("%zu episode%s ran, which skipped %s of waiting", ran,
                                            plural(ran), duration_format(skipped).text));
    for (size_t i = 0; i < result->clock.real_because.count; i++)
        json_array_append_new(list, jformat("the agent's clock stayed real because %s",
                                            result->clock.real_because.items[i].of.text));
}

static json_t *gone_sentence(const struct gone *gone)
{
    struct buffer out = { 0 };
    buffer_printf(&out, "gone since the baseline: %s (%s)", gone->code, gone->cause);
    if (gone->nth && gone->write)
        buffer_printf(&out, " when %s, call %" PRId64 " is faulted", gone->write, gone->nth);
    return jstring_adopt(buffer_take(&out));
}

static bool has_mask(const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (word && strstr(word, "[redacted"))
            return true;
    }
    return false;
}

/* Writes that were tried equally often say nothing new after the first few. */
static void add_amplification(json_t *list, const struct result *result)
{
    enum { MOST_LISTED = 4 };
    size_t count, listed = 0, most = 0;
    const struct part **amplified = result_amplified_new(result, &count);
    for (size_t i = 0; i < count; i++) {
        size_t attempts = amplified[i]->amplification.attempts;
        if (listed < MOST_LISTED || attempts > most) {
            json_array_append_new(list, amplification_sentence(amplified[i]));
            listed++;
        }
        most = attempts > most ? attempts : most;
    }
    if (listed < count)
        json_array_append_new(
            list, jformat("no other write got more than %zu attempt%s", most, plural(most)));
    free(amplified);
}

json_t *notes_new(const struct result *result)
{
    json_t *list = json_array(), *remarks = remarks_new(result);
    add_clock(list, result);
    if (result->model.live || result->model.replayed)
        json_array_append_new(list, jformat("model calls: %" PRId64 " made, %" PRId64 " replayed",
                                            result->model.live, result->model.replayed));
    if (result->part_count && (has_mask(result->command) || has_mask(result->options)))
        json_array_append_new(list, json_string("credentials in the `again` commands are masked as "
                                                "[redacted...]; put them back before you run one"));
    add_amplification(list, result);
    json_array_extend(list, remarks);
    json_decref(remarks);
    for (size_t i = 0; i < result->baseline.gone_count; i++)
        json_array_append_new(list, gone_sentence(&result->baseline.gone[i]));
    if (result->baseline.gone_count)
        json_array_append_new(list, json_string("make this run's " REPORT_FILE " the baseline, so "
                                                "that what has gone cannot come back unseen"));
    if (result->shard.count)
        json_array_append_new(list, json_string("this is one slice of the plan; `retrytrap report "
                                                "DIR...` over every shard judges the whole"));
    return list;
}
