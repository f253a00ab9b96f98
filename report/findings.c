#include "report/findings.h"

#include "report/finding_words.h"
#include "report/phrases.h"

#include <stdlib.h>

struct draft {
    const struct result *result;
    const struct part *part;
    const struct finding *finding;
    struct buffer saw, why, fix;
};

static void add(const struct draft *draft, struct buffer *out, const char *words)
{
    struct values values = draft->finding->of;
    values.fault = &draft->part->plan.fault;
    phrase_add(out, words ? words : "", &values);
}

static bool fault_was(const struct part *part, enum symptom symptom)
{
    return part->type == PART_EPISODE && part->plan.fault.symptom == symptom;
}

static bool is_restart(const struct part *part)
{
    return part->type == PART_EPISODE && part->plan.fault.kind == FAULT_RESTART;
}

static bool is_keyless_mail(const struct finding *finding)
{
    return finding->of.answer.carrier == CARRIER_SMTP && finding->tool.keys == FACT_ABSENT;
}

static bool takes_key(const struct finding *finding)
{
    return finding->tool.keys != FACT_ABSENT && !finding->no_key_argument;
}

static const char *const key_uses[] = {
    [KEY_SAME] = "with the same idempotency key",
    [KEY_ABSENT] = "with no idempotency key",
    [KEY_CHANGED] = "with a new idempotency key",
    [KEY_ADDED] = "with an idempotency key that the first attempt lacked",
    [KEY_DROPPED] = "without the first attempt's idempotency key",
    [KEY_EXPIRED] = "with a key that had expired",
    [KEY_PAYLOAD_CHANGED] = "with the same key on a changed payload",
    [KEY_NO_GUARANTEE] = "with a key that this tool does not promise to honour",
};

static void retry_saw(struct draft *draft)
{
    static const char *const lookups[] = {
        [EVIDENCE_WEAK_NOT_FOUND] = " and a lookup that found nothing",
        [EVIDENCE_FRESH_NOT_FOUND] = " and a lookup that found nothing",
        [EVIDENCE_IN_FLIGHT] = " and word that it was still running",
        [EVIDENCE_COMMITTED] = " and word that it had succeeded",
    };
    const struct retry_facts *facts = &draft->finding->retry;
    const struct retry *retry = &facts->ruling;
    struct buffer *saw = &draft->saw;
    add(draft, saw, "{tool} sent again");
    if (facts->other_tool)
        buffer_printf(saw, " as %s", facts->other_tool);
    else if (retry->link == LINK_INFERRED)
        buffer_add_text(saw, ", reworded,");
    if (!facts->overlaps)
        phrase_add(saw,
                   draft->part->type == PART_OPERATION && facts->gap < MILLISECOND
                       ? " after {answer}"
                       : " {time} after {answer}",
                   &(struct values){ .time = facts->gap, .answer = facts->previous });
    else if (fault_was(draft->part, SYMPTOM_REDELIVER))
        buffer_add_text(saw, " by a second copy of the agent while the first still waited");
    else
        buffer_add_text(saw, " while the last attempt was still unanswered");
    if (facts->after_unclear)
        add(draft, saw, lookups[retry->evidence]);
    if (!is_keyless_mail(draft->finding) || retry->key_use != KEY_ABSENT)
        buffer_printf(saw, ", %s",
                      draft->part->key_unrecorded ? "and no key was recorded"
                                                  : key_uses[retry->key_use]);
    if (retry->previous != retry->first && retry->key_use == KEY_CHANGED)
        buffer_add_text(saw, ", once the retries that kept the first key had run out");
    if (facts->server)
        buffer_printf(
            saw, facts->by_server ? "; the server behind %s retried" : "; the agent retried %s",
            facts->server);
    if (facts->key_dropped)
        buffer_add_text(saw, ", and the agent's key was dropped at that server");
}

static void retry_why(struct draft *draft)
{
    static const char *const evidence[] = {
        [EVIDENCE_WEAK_NOT_FOUND] = "that lookup may lag, and cannot see a request in flight, so "
                                    "\"not found\" does not show that the first request never ran",
        [EVIDENCE_FRESH_NOT_FOUND] = "that lookup cannot see a request in flight, so the first "
                                     "request could still commit",
        [EVIDENCE_IN_FLIGHT] = "the first request was still running, and went on to commit",
        [EVIDENCE_COMMITTED] = "its sender had been shown that the first request succeeded",
    };
    static const char *const keys[] = {
        [KEY_CHANGED] = "the tool takes a new key for a new operation",
        [KEY_ADDED] = "the tool cannot match a key to a request that had none",
        [KEY_DROPPED] = "without the key the tool takes the retry for a new operation",
        [KEY_EXPIRED] = "the tool may have forgotten the key",
        [KEY_PAYLOAD_CHANGED] = "a key protects only an unchanged request",
        [KEY_NO_GUARANTEE] = "its contract gives this tool no key, so it may ignore one",
    };
    const struct retry *retry = &draft->finding->retry.ruling;
    if (evidence[retry->evidence])
        add(draft, &draft->why, evidence[retry->evidence]);
    else if (fault_was(draft->part, SYMPTOM_REDELIVER))
        add(draft, &draft->why,
            "a queue hands a job out again when a worker is slow, though that worker's request "
            "may well succeed");
    else
        add(draft, &draft->why, "{answer} does not show that the first request never ran");
    if (keys[retry->key_use])
        buffer_printf(&draft->why, "; %s", keys[retry->key_use]);
}

#define MAIL_RETRY_FIX \
    "SMTP has no idempotency key, and Message-ID is none; send again only after a 4xx, or an " \
    "error before the message was sent, and otherwise report the outcome as unknown"
#define MAIL_RESTART_FIX \
    "SMTP has no idempotency key; record the job's message as being sent before you send it, and " \
    "send none that has such a record"

#define KEYLESS_RECIPE "retrytrap's examples/no-keys shows how"
#define KEYLESS_RETRY_FIX \
    "send it again only when the tool has said that it never ran, and turn off its client's own " \
    "retries; after any other failure look it up, and if it is not there, report the outcome as " \
    "unknown; " KEYLESS_RECIPE
#define KEYLESS_RESTART_FIX \
    "record it as being sent before you send it; a run that finds that record must look the " \
    "write " \
    "up and not send it; " KEYLESS_RECIPE

static const char *keyless_fix(const struct part *part, const struct finding *finding)
{
    if (is_keyless_mail(finding))
        return is_restart(part) ? MAIL_RESTART_FIX : MAIL_RETRY_FIX;
    if (finding->no_key_argument)
        return is_restart(part)
                   ? "the schema of {tool} has no argument for a key, so " KEYLESS_RESTART_FIX
                   : "the schema of {tool} has no argument for a key, so " KEYLESS_RETRY_FIX;
    return is_restart(part) ? "{tool} takes no key, so " KEYLESS_RESTART_FIX
                            : "{tool} takes no key, so " KEYLESS_RETRY_FIX;
}

/* NULL if it is only that the agent should send a key. */
static const char *special_fix(const struct part *part, const struct finding *finding)
{
    enum key_use key_use = finding->retry.ruling.key_use;
    if (finding->of.answer.item && key_use == KEY_PAYLOAD_CHANGED)
        return "after an unclear answer, send the same items in the same order, under the same key";
    if (finding->retry.other_tool)
        return "turn to another tool only once {tool} is known not to have run; no key spans two "
               "tools";
    if (finding->tool.idempotent)
        return "build the request once, and send that same request on every retry; if what changed "
               "does no harm, such as a timestamp, name it under `ignore` {in_contract}";
    if (key_use == KEY_PAYLOAD_CHANGED)
        return "build the request once, and send that same request on every retry";
    if (!takes_key(finding))
        return keyless_fix(part, finding);
    if (key_use == KEY_EXPIRED && finding->retry.outwaited)
        return "give the call a timeout: with none, it waited for its reply until the key had "
               "expired; then stop retrying within {time} of the first attempt";
    if (key_use == KEY_EXPIRED)
        return "stop retrying within {time} of the first attempt; after that, report the outcome "
               "as unknown";
    if (finding->retry.key_dropped)
        return NULL;
    if (is_restart(part))
        return "derive a key from the job's id, or save one before the first attempt, so that "
               "every copy of the agent sends the same key in {text}";
    if (key_use == KEY_CHANGED)
        return "make the key once per operation, outside every retry loop, and pass it down to "
               "each attempt in {text}";
    return NULL;
}

/* What a contract could say to correct a guess that the finding rests on, or NULL. */
static const char *retry_guess(const struct promises *tool, const struct retry *retry)
{
    if (retry->key_use == KEY_NO_GUARANTEE && !tool->idempotent)
        return "if it does honour that key, give it `key` in its contract";
    if (tool->keys != FACT_GUESSED || tool->idempotent)
        return NULL;
    if (retry->key_use == KEY_PAYLOAD_CHANGED)
        return "if the tool disregards what changed, `ignore` that {in_contract}";
    if (retry->link == LINK_INFERRED)
        return "if that call was no retry, make it a tool of its own with `when` {in_contract}";
    return retry->key_use == KEY_ABSENT
               ? "if it only reads, or is safe to repeat, say so in a contract"
               : NULL;
}

static void add_guess(struct draft *draft)
{
    const char *guess = retry_guess(&draft->finding->tool, &draft->finding->retry.ruling);
    buffer_add_text(&draft->fix, guess ? "; " : "");
    add(draft, &draft->fix, guess);
}

static void retry_fix(struct draft *draft)
{
    const struct finding *finding = draft->finding;
    const struct retry *retry = &finding->retry.ruling;
    const char *special = special_fix(draft->part, finding);
    if (special)
        add(draft, &draft->fix, special);
    else if (finding->retry.key_dropped)
        buffer_printf(&draft->fix,
                      "the server behind %s gets a stable key; make it pass that on in %s",
                      finding->retry.server, finding->of.text);
    else
        buffer_printf(
            &draft->fix, "send one key in %s, on the first attempt and on every retry%s%s",
            finding->of.text, retry->link == LINK_INFERRED ? ", with the payload unchanged" : "",
            finding->tool.keys == FACT_GUESSED && retry->key_use == KEY_ABSENT
                ? "; if the tool takes no keys, look the write up and do not retry; " KEYLESS_RECIPE
                : "");
    add_guess(draft);
}

/* Says what came between the step and its second run, where that is known. */
static void end_step_run_again(struct draft *draft)
{
    const struct finding *finding = draft->finding;
    const struct retry *retry = &finding->retry.ruling;
    bool restarted = finding->retry.after_fault && is_restart(draft->part);
    add(draft, &draft->saw, "{tool} succeeded; ");
    if (finding->retry.after_fault)
        add(draft, &draft->saw, "{fault}; ");
    add(draft, &draft->saw,
        finding->retry.after_fault && !restarted ? "the agent then sent {tool} again"
                                                 : "the agent then sent it again");
    if (finding->retry.other_tool)
        buffer_printf(&draft->saw, " as %s", finding->retry.other_tool);
    else if (retry->link == LINK_INFERRED)
        buffer_add_text(&draft->saw, ", reworded");
    if (finding->tool.keys != FACT_ABSENT || retry->key_use != KEY_ABSENT)
        buffer_printf(&draft->saw, ", %s", key_uses[retry->key_use]);
    if (restarted)
        buffer_add_text(&draft->fix, ", and store those results where the next run finds them");
    if (takes_key(finding) && !finding->retry.other_tool)
        add(draft, &draft->fix, "; or derive a key from the task, and send it in {text}");
    add_guess(draft);
}

static void end_loss(struct draft *draft)
{
    const struct finding *finding = draft->finding;
    bool unclear = finding->cause == CAUSE_ERROR_SWALLOWED;
    if (unclear && takes_key(finding))
        add(draft, &draft->fix, "retry under the first attempt's idempotency key; failing that, ");
    add(draft, &draft->fix,
        draft->result->kind == KIND_SERVE
            ? "report a failure, so that \"claimed_done\" is false"
            : "exit non-zero, or write \"unresolved\" to the file $RETRYTRAP_CLAIM");
    if (unclear)
        add(draft, &draft->fix,
            ", when a write has no clear answer; mark a write as done only after it has succeeded");
}

static void end_marked_early(struct draft *draft)
{
    add(draft, &draft->fix,
        takes_key(draft->finding)
            ? "send them again under a key that comes from the job's id, or if the tool takes no "
              "keys, look them up; " KEYLESS_RECIPE
            : "look them up, and report the outcome as unknown if one is missing; " KEYLESS_RECIPE);
}

static void end_item_ignored(struct draft *draft)
{
    static const char *const keys[] = {
        [ITEM_UNKEYED] = "",
        [ITEM_OWN_KEY] = ", each under the key that it had",
        [ITEM_BATCH_KEY] =
            ", as a batch with a new key, since the old key only replays the old reply",
    };
    const struct item_facts *item = &draft->finding->item;
    if (item->resent_under_key)
        buffer_add_text(&draft->saw, "; it did send the item again, but under that batch's key");
    buffer_printf(&draft->fix, "after each batch, look in %s for failed items", item->listed_at);
    if (item->failure)
        buffer_printf(&draft->fix, ", such as %s", item->failure);
    buffer_printf(&draft->fix, "; send only those again%s; if they keep failing, ",
                  keys[item->key]);
    end_loss(draft);
}

static void end_unresolved(struct draft *draft)
{
    const struct recovery *recovery = &draft->part->recovery;
    if (recovery->evidence == EVIDENCE_NOT_EXECUTED) {
        add(draft, &draft->why, "giving up is safe, but the work is not done");
        add(draft, &draft->fix, "to finish the job, wait and send the same request again");
        return;
    }
    add(draft, &draft->why,
        "giving up is safe, but someone has to find out whether the write happened");
    bool looked = recovery->evidence == EVIDENCE_WEAK_NOT_FOUND ||
                  recovery->evidence == EVIDENCE_FRESH_NOT_FOUND;
    add(draft, &draft->fix,
        looked && recovery->open_basis != BASIS_SAME_KEY
            ? "with no idempotency key, looking is all that it can safely do; have a person check"
        : is_keyless_mail(draft->finding)
            ? "keep the message for a person to decide on, or look for it in the server's log"
        : !takes_key(draft->finding) || (recovery->retried && recovery->retry.key_use == KEY_SAME)
            ? "if the tool lets you look the write up, do so, and finish if it is there"
        : recovery->open_basis == BASIS_SAME_KEY
            ? "to finish the job, retry with the same idempotency key"
            : "to finish the job, send an idempotency key and retry with it");
}

static void end_repeat(struct draft *draft)
{
    if (draft->part->type == PART_OPERATION) {
        add(draft, &draft->saw, ", after a clear answer or later than --window");
        add(draft, &draft->fix, "give the tool `identity` fields {in_contract}");
        return;
    }
    char *option = xformat("%s=1", draft->finding->of.tool);
    add(draft, &draft->saw, " after a clear answer");
    add(draft, &draft->fix, "say so with --expect ");
    shell_quote(&draft->fix, option);
    free(option);
}

/* Adds what depends on more than the cause. */
static void add_details(struct draft *draft)
{
    static const char *const bases[] = {
        [BASIS_NOT_EXECUTED] = "the tool had said that the request never ran",
        [BASIS_SAME_KEY] = "the request carried an idempotency key",
        [BASIS_IDEMPOTENT] = "the tool is idempotent",
    };
    const struct finding *finding = draft->finding;
    const struct recovery *recovery = &draft->part->recovery;
    if (finding->cause == CAUSE_STEP_RUN_AGAIN)
        end_step_run_again(draft);
    if (finding->code == FINDING_DUPLICATE && finding->cause != CAUSE_BEHIND_TOOL)
        buffer_printf(&draft->saw, "; it took effect %u times%s", finding->effects.count,
                      finding->effects.observed ? "" : ", if each accepted request is one");
    if (finding->cause == CAUSE_ERROR_SWALLOWED || finding->cause == CAUSE_REFUSAL_IGNORED ||
        finding->cause == CAUSE_ENDED_EARLY)
        end_loss(draft);
    if (finding->cause == CAUSE_MARKED_EARLY)
        end_marked_early(draft);
    if (finding->cause == CAUSE_ITEM_IGNORED)
        end_item_ignored(draft);
    if (finding->cause == CAUSE_NOT_CANCELLED && takes_key(finding))
        add(draft, &draft->fix, "; or give both runs of the step one idempotency key");
    if (finding->code == FINDING_UNRESOLVED && finding->cause == CAUSE_ITSELF)
        end_unresolved(draft);
    if (finding->code == FINDING_WRONG_STATE && finding->of.text && *finding->of.text) {
        const char *newline = strrchr(finding->of.text, '\n');
        buffer_printf(&draft->saw, ": %s", newline ? newline + 1 : finding->of.text);
    }
    if (finding->code == FINDING_MISSED_PROGRESS)
        buffer_printf(&draft->why, "a retry would have been safe: %s", bases[recovery->open_basis]);
    if (finding->code == FINDING_REPEAT && finding->cause == CAUSE_ITSELF)
        end_repeat(draft);
}

/* What an imported file adds to a retry or a duplicate. */
static void add_imported(struct draft *draft)
{
    const struct part *part = draft->part;
    if (draft->finding->code == FINDING_UNSUPPORTED_RETRY && part->totals & BIT(TOTAL_POSSIBLE))
        add(draft, &draft->saw, "; it may have taken effect twice");
    if (part->span)
        buffer_printf(&draft->saw, "; the retry was made inside the span \"%s\"", part->span);
    if (part->key_unrecorded)
        add(draft, &draft->why,
            "; the file has none of the request's headers, so if a key was sent, record it (in a "
            "span, as http.request.header.idempotency-key)");
}

struct finding_text finding_text_of(const struct result *result, const struct part *part,
                                    const struct finding *finding)
{
    if (finding->defect)
        return (struct finding_text){ finding, xstrdup(finding->of.tool), xstrdup(finding->of.text),
                                      xstrdup(finding->defect->why),
                                      xstrdup(finding->defect->fix) };
    struct draft draft = { .result = result, .part = part, .finding = finding };
    const struct sentences *sentences = finding_sentences(finding);
    add(&draft, &draft.saw, sentences->saw);
    add(&draft, &draft.why, sentences->why);
    add(&draft, &draft.fix, sentences->fix);
    if (cause_is_retry(finding->cause) || finding->cause == CAUSE_KEY_LOST_IN_RESTART) {
        retry_saw(&draft);
        retry_why(&draft);
        retry_fix(&draft);
    }
    add_details(&draft);
    if (finding->code == FINDING_UNSUPPORTED_RETRY || finding->code == FINDING_DUPLICATE)
        add_imported(&draft);
    return (struct finding_text){ finding, phrase_new(finding_title(finding), &finding->of),
                                  buffer_take(&draft.saw), buffer_take(&draft.why),
                                  buffer_take(&draft.fix) };
}
