/* Histories written as short scripts: steps in the order they happen, with ";" between them.
 *
 *     a key=1 lost; look weak missing; wait 5; a key=1; quit
 *
 * A write is its payload's name ("-" for none), then any of:
 *     key=K  id=IDENTITY  fx=EFFECT_ID  at=ADDRESS  shape=SHAPE  made=THING  removes=THING
 *     has=FIELDS (a letter each; a capital is that field in an item of a list)
 *     item=N (of a batch, from 1)  values=LETTERS  batch=KEY  whole=PAYLOAD (of a keyed batch)
 *     on=TOOL (for this write and those after it)  parent=CALL  scope=TRACE  like=STEADY
 *     one of the `courses` below, where the default is a success
 *     open (answered only after the last step), busy (at the tool until then), empty (its body)
 *     touches=THING (acts on it)  refunds (by its name)  report, log, event (worded like one)
 *     sent=FIELDS  got=FIELDS (from a real tool; see fields.h), and the words of script_reading
 *     phrases=LETTERS  text=LINES (a letter for each word, a digit for a number, "/" between lines)
 *     listed (as a failed item, in a reply that is a success)
 *     or another word that script_write reads, which sets the field of that name.
 *
 * A lookup is "look", a strength, one of the `sights`, then any of:
 *     of=ATTEMPT (else the latest)  open  unhidden  inherited
 *
 * "wait N" lets N seconds pass, "fault" is a fault on a side call, and "count N" is the user's own
 * count of effects. The agent claims completion unless the script has "quit", which ends it with no
 * claim, or "hang", which leaves it running. "ends" takes any of:
 *     wrong (by --verify)  quiet (briefly)  confirmed  late (calls)  left=COMMAND */
#pragma once

#include "tests/unit/check.h"
#include "tests/unit/judge/fields.h"

#include "judge/judge.h"

#include <stdlib.h>
#include <string.h>

#define SCRIPT_TOOL(tool, number, group_number, ...) \
    static const struct promises tool = { .name = #tool, \
                                          .id = { (number), 1 }, \
                                          .group = { (group_number), 1 }, \
                                          .retention = 100 * SECOND, \
                                          .settles_within = 30 * SECOND, \
                                          __VA_ARGS__ }

static inline const struct promises *script_tool(const char *name)
{
    SCRIPT_TOOL(keyed, 1, 1, .writes = FACT_DECLARED, .keys = FACT_DECLARED); /* the default */
    SCRIPT_TOOL(plain, 2, 2, .writes = FACT_DECLARED);
    SCRIPT_TOOL(twin, 3, 2, .writes = FACT_DECLARED); /* an alternative to plain */
    SCRIPT_TOOL(undeclared, 4, 4, .writes = FACT_GUESSED, .keys = FACT_GUESSED);
    SCRIPT_TOOL(put, 5, 5, .writes = FACT_DECLARED, .idempotent = true);
    SCRIPT_TOOL(loose, 6, 6, .writes = FACT_DECLARED, .keys = FACT_DECLARED,
                .mismatch_executes = true);
    SCRIPT_TOOL(status, 7, 7, .writes = FACT_GUESSED, .keys = FACT_GUESSED,
                .name_hint = NAME_SAYS_POLL);
    SCRIPT_TOOL(send, 8, 8, .writes = FACT_GUESSED, .keys = FACT_GUESSED,
                .name_hint = NAME_SAYS_WRITE);
    SCRIPT_TOOL(replaying, 20, 20, .writes = FACT_DECLARED, .keys = FACT_DECLARED, .replays = true);
    SCRIPT_TOOL(many, 21, 21, .writes = FACT_DECLARED, .keys = FACT_DECLARED,
                .repeats = REPEATS_MEANT);
    SCRIPT_TOOL(once, 22, 22, .writes = FACT_DECLARED, .keys = FACT_DECLARED,
                .repeats = REPEATS_NEVER);
    SCRIPT_TOOL(file, 40, 40, .writes = FACT_DECLARED, .idempotent = true,
                .one_per_identity = true);
    SCRIPT_TOOL(any_put, 41, 41, .writes = FACT_GUESSED, .keys = FACT_GUESSED, .idempotent = true);
    SCRIPT_TOOL(upsert, 42, 42, .writes = FACT_DECLARED, .keys = FACT_DECLARED, .idempotent = true,
                .one_per_identity = true);
    SCRIPT_TOOL(optional, 43, 43, .writes = FACT_DECLARED, .optional = true);
    const struct promises *tools[] = { &any_put,    &upsert, &optional, &file,   &replaying,
                                       &many,       &once,   &keyed,    &plain,  &twin,
                                       &undeclared, &put,    &loose,    &status, &send };
    const struct promises *tool = NULL;
    for (size_t i = 0; i < COUNT(tools); i++)
        if (text_equal(tools[i]->name, name))
            tool = tools[i];
    return allocated((void *)tool);
}

enum { SCRIPT_WORDS = 16, SCRIPT_LAST_ORDER = 1000000 };

struct script_step {
    const char *words[SCRIPT_WORDS + 1];
    size_t count, read;
    struct moment now;
};

static inline bool step_has(struct script_step *step, const char *word)
{
    bool has = word_index(step->words + 1, word) >= 0;
    step->read += has;
    return has;
}

/* What follows a prefix such as "key=", or NULL. */
static inline const char *step_value(struct script_step *step, const char *prefix)
{
    for (size_t i = 1; i < step->count; i++)
        if (text_starts(step->words[i], prefix)) {
            step->read++;
            return step->words[i] + strlen(prefix);
        }
    return NULL;
}

static inline struct moment step_answered(struct script_step *step)
{
    uint64_t delay = step_has(step, "open") ? SCRIPT_LAST_ORDER : 1;
    return (struct moment){ step->now.order + delay, step->now.time };
}

static inline struct digest script_digest(const struct promises *tool, char kind, const char *text)
{
    if (!text || text_equal(text, "-"))
        return (struct digest){ 0 };
    return digest_pair(digest_pair(tool->id, digest_number((uint64_t)kind)), digest_text(text));
}

static inline struct digest script_name(const char *text)
{
    return text ? digest_text(text) : (struct digest){ 0 };
}

static inline void script_guesses(struct script_step *step, struct attempt *write)
{
    const char *touched = step_value(step, "touches=");
    if (touched)
        *ARRAY_PUSH(write->undoes.items, write->undoes.count) = script_name(touched).high;
    write->undo_unsure = touched;
    write->undo_named = step_has(step, "refunds");
}

/* A write has a reading if it has any of these words. The reply's "id" names its effect. */
static inline void script_reading(struct script_step *step, struct attempt *write)
{
    size_t read_before = step->read;
    const char *reply = step_value(step, "got=");
    struct write_reading reading = { .request = fields_from(step_value(step, "sent=")),
                                     .has_reply = reply,
                                     .reply = fields_from(reply) };
    reading.request.partial = step_has(step, "huge");
    reading.may_set = step_has(step, "patch");
    reading.relative = step_has(step, "increment");
    reading.is_report = step_has(step, "report");
    reading.telemetry = step_has(step, "log")     ? TELEMETRY_LIKELY
                        : step_has(step, "event") ? TELEMETRY_MAYBE
                                                  : TELEMETRY_NO;
    reading.captured = step_has(step, "captured");
    reading.echoes = step_has(step, "echoes");
    reading.about_existing = step_has(step, "existing");
    reading.says_done_before = step_has(step, "done_before");
    fields_mark_supplied(&reading.reply, &reading.request);
    struct field_facts id = field_facts_named(&reading.reply, field_name("id"));
    if (id.count)
        write->effect = effect_digest(write->tool, digest_number(id.items->value));
    write->reading = memcpy(xmalloc(sizeof(reading)), &reading, sizeof(reading));
    if (step->read == read_before) {
        reading_free(write->reading);
        write->reading = NULL;
    }
}

/* A hash for each letter. Accepts NULL. */
static inline struct field_hashes script_letters(const char *letters)
{
    struct field_hashes hashes = { 0 };
    for (; letters && *letters; letters++)
        *ARRAY_PUSH(hashes.items, hashes.count) = (unsigned char)*letters;
    field_hashes_sort(&hashes);
    return hashes;
}

static inline struct wording script_wording(const char *text)
{
    struct wording wording = { 0 };
    for (uint64_t line = 0; text && *text; text++) {
        if (*text == '/')
            continue;
        uint64_t word = 2 * (uint64_t)*text + (*text <= '9' ? WORD_HAS_DIGIT : 0);
        *ARRAY_PUSH(wording.words.items, wording.words.count) = word;
        line = 256 * line + word;
        if (!text[1] || text[1] == '/') {
            *ARRAY_PUSH(wording.lines.items, wording.lines.count) = line;
            line = 0;
        }
    }
    field_hashes_sort(&wording.words);
    field_hashes_sort(&wording.lines);
    return wording;
}

static inline struct attempt script_write(struct script_step *step, const struct promises *tool)
{
    static const struct {
        const char *word;
        enum answer answer;
        enum fate fate;
        bool faulted;
    } courses[] = {
        { "dropped", ANSWER_UNCLEAR, FATE_NOT_RUN, true },
        { "lost", ANSWER_UNCLEAR, FATE_ACCEPTED, true },
        { "cut", ANSWER_CUT, FATE_ACCEPTED, true },
        { "slow", ANSWER_SUCCESS, FATE_ACCEPTED, true },
        { "shed", ANSWER_REFUSED, FATE_NOT_RUN, true },
        { "refused", ANSWER_REFUSED, FATE_REJECTED, false },
        { "failed", ANSWER_FAILED, FATE_REJECTED, false },
        { "conflict", ANSWER_CONFLICT, FATE_NOT_RUN, false },
        { "obscured", ANSWER_UNCLEAR, FATE_UNKNOWN, true },
        { "broken", ANSWER_UNCLEAR, FATE_UNKNOWN, false },
    };
    struct attempt write = {
        .tool = tool, .sent = step->now, .answer = ANSWER_SUCCESS, .fate = FATE_ACCEPTED
    };
    write.payload = script_digest(tool, 'p', step->words[0]);
    write.identity = script_digest(tool, 'i', step_value(step, "id="));
    write.steady = script_digest(tool, 's', step_value(step, "like="));
    write.key = script_digest(tool, 'k', step_value(step, "key="));
    write.effect = effect_digest(tool, script_name(step_value(step, "fx=")));
    const char *topic = step_value(step, "about=");
    write.topic = (struct topic){ topic ? (uint64_t)topic[0] : 0, script_name(topic).high };
    write.scope_kind = step_has(step, "declared") ? SCOPE_DECLARED
                       : step_has(step, "alone")  ? SCOPE_ONE_CALL
                                                  : SCOPE_TRACE;
    write.earlier_try_unrecorded = step_has(step, "resent");
    write.place = script_digest(tool, 'a', step_value(step, "at=")).high ^ tool->id.high;
    write.shape = script_name(step_value(step, "shape="));
    write.made[1] = write.made[0] = script_name(step_value(step, "made=")).high;
    const char *removed = step_value(step, "removes=");
    if (removed)
        *ARRAY_PUSH(write.undoes.items, write.undoes.count) = script_name(removed).high;
    script_guesses(step, &write);
    script_reading(step, &write);
    write.blanks = step_has(step, "empty");
    write.delivered = step->now.order;
    write.finished = write.delivered + (step_has(step, "busy") ? SCRIPT_LAST_ORDER : 1);
    write.answered = step_answered(step);
    write.outwaited = step_has(step, "outwaited");
    write.inherited = step_has(step, "inherited");
    write.effect_unsure = step_has(step, "unsure");
    write.nested = step_has(step, "nested");
    write.wraps = step_has(step, "wraps");
    write.objection = step_has(step, "exists") ? OBJECTION_EXISTS
                      : step_has(step, "gone") ? OBJECTION_GONE
                                               : OBJECTION_NONE;
    write.read_back = step_has(step, "reread") ? write.answered.order : 0;
    write.created = step_has(step, "created");
    write.only_asked = step_has(step, "asked");
    write.scope = script_name(step_value(step, "scope=")).high;
    write.reply_kind = step_has(step, "unrecorded")   ? REPLY_UNRECORDED
                       : step_has(step, "resultless") ? REPLY_RESULTLESS
                                                      : REPLY_STATUS;
    for (size_t i = 0; i < COUNT(courses); i++)
        if (step_has(step, courses[i].word)) {
            write.answer = courses[i].answer;
            write.fate = courses[i].fate;
            write.faulted = courses[i].faulted;
        }
    if (step_has(step, "rejected"))
        write.fate = FATE_REJECTED;
    write.field_hashes = script_letters(step_value(step, "has="));
    write.values = script_letters(step_value(step, "values="));
    write.phrases = script_letters(step_value(step, "phrases="));
    write.wording = script_wording(step_value(step, "text="));
    const char *item = step_value(step, "item=");
    write.batch.position = item ? strtoul(item, NULL, 10) : 0;
    write.batch.failed_alone = step_has(step, "listed");
    write.batch.key = script_name(step_value(step, "batch="));
    write.batch.payload = script_name(step_value(step, "whole="));
    if (digest_present(write.batch.key))
        write.key = digest_pair(write.batch.key, write.payload);
    return write;
}

static inline void script_add_write(struct script_step *step, const struct promises *tool,
                                    struct history *history)
{
    const char *parent = step_value(step, "parent=");
    struct attempt write = script_write(step, tool);
    if (write.batch.position > 1 && history->attempts) {
        write.call_index = history->call_count - 1;
        write.sent = history->attempts[history->attempt_count - 1].sent;
        history->calls[write.call_index].count++;
        *ARRAY_PUSH(history->attempts, history->attempt_count) = write;
        return;
    }
    history_add_call(history, step->now.order, parent ? strtoul(parent, NULL, 10) : NOWHERE, &write,
                     1);
}

static inline void script_look(struct script_step *step, struct history *history)
{
    static const char *const sights[] = { [SIGHT_NOTHING] = "nothing",
                                          [SIGHT_MISSING] = "missing",
                                          [SIGHT_IN_FLIGHT] = "in_flight",
                                          [SIGHT_FOUND] = "found" };
    const char *of = step_value(step, "of=");
    struct sighting seen = { .attempt = of ? strtoul(of, NULL, 10) : history->attempt_count - 1,
                             .sent = step->now };
    seen.answered = step_answered(step);
    seen.unhidden = step_has(step, "unhidden");
    seen.inherited = step_has(step, "inherited");
    for (enum strength strength = 0; strength_names[strength]; strength++)
        if (step_has(step, strength_names[strength]))
            seen.strength = strength;
    for (enum sight sight = 0; sight < COUNT(sights); sight++)
        if (step_has(step, sights[sight]))
            seen.sight = sight;
    size_t at = history->sighting_count;
    (void)ARRAY_PUSH(history->sightings, history->sighting_count);
    for (; at > 0 && history->sightings[at - 1].attempt > seen.attempt; at--)
        history->sightings[at] = history->sightings[at - 1];
    history->sightings[at] = seen;
}

static inline void script_aftermath(struct script_step *step, struct aftermath *aftermath)
{
    for (; step->read < step->count; step->read++) {
        const char *word = step->words[step->read];
        if (text_starts(word, "left="))
            *ARRAY_PUSH(aftermath->stragglers, aftermath->straggler_count) = digest_text(word);
        else if (text_equal(word, "wrong"))
            aftermath->state = STATE_WRONG;
        else if (text_equal(word, "quiet"))
            aftermath->brief_quiet = true;
        else if (text_equal(word, "confirmed"))
            aftermath->confirmed = true;
        else if (text_equal(word, "late"))
            aftermath->late_calls = true;
        else
            return;
    }
}

static inline struct history script_history(const char *script)
{
    struct history history = { .ending = ENDING_DONE };
    const struct promises *tool = script_tool("keyed");
    struct moment now = { 0 };
    char *text = xstrdup(script), *steps = NULL, *words = NULL;
    for (char *line = strtok_r(text, ";", &steps); line; line = strtok_r(NULL, ";", &steps)) {
        now.order += 2;
        struct script_step step = { .read = 1, .now = now };
        for (char *word = strtok_r(line, " ", &words); word && step.count < SCRIPT_WORDS;
             word = strtok_r(NULL, " ", &words))
            step.words[step.count++] = word;
        const char *verb = step.words[0], *on = step_value(&step, "on=");
        tool = on ? script_tool(on) : tool;
        history.counted |= text_equal(verb, "count");
        if (text_equal(verb, "look"))
            script_look(&step, &history);
        else if (text_equal(verb, "wait") && step.count > step.read)
            now.time += strtol(step.words[step.read++], NULL, 10) * SECOND;
        else if (text_equal(verb, "count") && step.count > step.read)
            history.true_effects = (unsigned)strtoul(step.words[step.read++], NULL, 10);
        else if (text_equal(verb, "fault"))
            history.side_fault = now.order;
        else if (text_equal(verb, "quit") || text_equal(verb, "hang"))
            history.ending = text_equal(verb, "quit") ? ENDING_UNRESOLVED : ENDING_RUNNING;
        else if (text_equal(verb, "ends"))
            script_aftermath(&step, &history.aftermath);
        else
            script_add_write(&step, tool, &history);
        if (step.read != step.count)
            fail_msg("a word of \"%s\" means nothing", script);
    }
    free(text);
    return history;
}

/* A clean run and what it says the agent means to do. */
struct clean_run {
    struct history history;
    struct intents intents;
};

static inline struct clean_run script_clean_run(const char *script)
{
    struct clean_run clean = { .history = script_history(script) };
    struct verdict verdict = judge(&clean.history, &(struct trial){ .rules.mode = MODE_CLEAN_RUN });
    clean.intents = intents_of(&clean.history, &verdict);
    verdict_release(&verdict);
    return clean;
}

static inline void clean_run_release(struct clean_run *clean)
{
    intents_release(&clean->intents);
    history_release(&clean->history);
}

/* A number below `bound` from a seeded sequence that is the same on every machine. */
static inline unsigned script_draw(uint64_t *seed, unsigned bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(*seed >> 33) % bound;
}
