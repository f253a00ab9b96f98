#include "report/phrases.h"

#include "contracts/mail.h"
#include "support/json.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

static const char *symptom_phrase(enum symptom symptom)
{
    static const char *const phrases[SYMPTOM_COUNT] = {
        [SYMPTOM_TIMEOUT] = "a timeout",
        [SYMPTOM_RESET] = "a connection reset",
        [SYMPTOM_CLOSE] = "a closed connection",
        [SYMPTOM_TRUNCATE] = "a reply that was cut short",
        [SYMPTOM_500] = "a 500",
        [SYMPTOM_502] = "a 502",
        [SYMPTOM_503] = "a 503",
        [SYMPTOM_504] = "a 504",
        [SYMPTOM_RPC_ERROR] = "a JSON-RPC error",
        [SYMPTOM_TOOL_ERROR] = "a tool error",
        [SYMPTOM_CRASH] = "a crash",
        [SYMPTOM_REDELIVER] = "a redelivery",
        [SYMPTOM_429] = "a 429",
        [SYMPTOM_SLOW] = "a slow reply",
        [SYMPTOM_PARTIAL] = "a reply that listed it as failed",
        [SYMPTOM_CONTEXT_FULL] = "word that the context was full",
        [SYMPTOM_RERUN] = "a second run of the job",
    };
    return phrases[symptom];
}

static void add_reply(struct buffer *out, const struct attempt_detail *reply)
{
    if (reply->failed_alone)
        buffer_add_text(out, symptom_phrase(SYMPTOM_PARTIAL));
    else if (reply->kind == REPLY_NEEDS_INPUT)
        buffer_add_text(out, "a request for more input");
    else if (reply->kind == REPLY_RPC_REFUSAL || reply->kind == REPLY_RPC_ERROR)
        buffer_add_text(out, symptom_phrase(SYMPTOM_RPC_ERROR));
    else if (reply->kind == REPLY_TOOL_ERROR)
        buffer_add_text(out, symptom_phrase(SYMPTOM_TOOL_ERROR));
    else if (BIT(reply->carrier) & OVER_MCP && reply->status / 100 == 2)
        buffer_add_text(out, "a result");
    else if (reply->carrier == CARRIER_SMTP && reply->status == 429)
        buffer_printf(out, "a %d", mail_code(reply->status));
    else
        buffer_printf(out, "a %d", reply->status);
}

static void add_answer(struct buffer *out, const struct attempt_detail *answer)
{
    switch (answer->view) {
    case VIEW_NOTHING:
        buffer_add_text(out, "a call with no reply");
        break;
    case VIEW_HUNG_UP:
    case VIEW_OUTWAITED:
        buffer_add_text(out, symptom_phrase(SYMPTOM_TIMEOUT));
        break;
    case VIEW_CUT:
        buffer_printf(out, "a %d that was cut short", answer->status);
        break;
    case VIEW_SYMPTOM:
        if (answer->carrier == CARRIER_SMTP && symptom_status(answer->symptom))
            buffer_printf(out, "a %d", mail_code(symptom_status(answer->symptom)));
        else
            buffer_add_text(out, symptom_phrase(answer->symptom));
        break;
    case VIEW_REPLY:
    case VIEW_UNHIDDEN:
        add_reply(out, answer);
        break;
    }
}

static const char *patience_advice(enum silence_end end)
{
    static const char *const advice[] = {
        [SILENCE_NONE] = "give the call a timeout",
        [SILENCE_LONGEST] = "give the call a timeout",
        [SILENCE_DEADLINE] = "give the call a timeout, or raise --deadline above the one it has",
        [SILENCE_HOLD] = "leave out --hold, so that the silence lasts until the agent reacts",
        [SILENCE_REAL_HOLD] = ("give the call a timeout, or raise --hold above the one it has; "
                               "--clock skip waits for it at no cost"),
        [SILENCE_SERVED] = "give the call a timeout, or raise --hold above the one it has",
    };
    return advice[end];
}

static void add_fault(struct buffer *out, const struct fault *fault)
{
    const char *symptom = symptom_phrase(fault->symptom);
    const char *tool = fault->tool ? fault->tool : "a write";
    if (fault->symptom == SYMPTOM_RERUN)
        buffer_add_text(out, "the finished job was run again");
    else if (fault->symptom == SYMPTOM_CRASH)
        buffer_printf(out, "the agent was killed during %s, and restarted", tool);
    else if (fault->symptom == SYMPTOM_REDELIVER)
        buffer_printf(out, "a second copy of the agent was started during %s", tool);
    else if (fault->kind == FAULT_MODEL)
        buffer_printf(out, "model call %u got %s", fault->nth, symptom);
    else if (fault->kind == FAULT_READ)
        buffer_printf(out, "the read %s got %s", tool, symptom);
    else if (fault->kind == FAULT_PARTIAL)
        buffer_printf(out, "an item of %s was reported as failed", tool);
    else
        buffer_printf(out, "%s, call %u, got %s", tool, fault->nth, symptom);
}

static void add_expect(struct buffer *out, const char *tool, int64_t count)
{
    char *value = xformat("%s=%" PRId64, tool, count);
    buffer_add_text(out, "--expect ");
    shell_quote(out, value);
    free(value);
}

static void add_by_option(struct buffer *out, const char *choice, const json_t *options)
{
    char *option = xmemdup(choice, strcspn(choice, "?"));
    const char *words = strchr(choice, jarray_has(options, option) ? '?' : '|') + 1;
    buffer_add(out, words, strcspn(words, "|}"));
    free(option);
}

static void add_in_contract(struct buffer *out, const char *guessed_key)
{
    buffer_add_text(out, "in a contract");
    if (guessed_key)
        buffer_printf(out, " (with `key: {at: %s}`, to keep its key)", guessed_key);
}

static void add_value(struct buffer *out, const char *name, const struct values *values)
{
    if (text_starts(name, "{tool}"))
        buffer_add_text(out, values->tool ? values->tool : "a write");
    else if (text_starts(name, "{--"))
        add_by_option(out, name + 1, values->options);
    else if (text_starts(name, "{text}"))
        buffer_add_text(out, values->text ? values->text : "");
    else if (text_starts(name, "{count}"))
        buffer_printf(out, "%" PRId64, values->count);
    else if (text_starts(name, "{total}"))
        buffer_printf(out, "%" PRId64, values->total);
    else if (text_starts(name, "{item}"))
        buffer_printf(out, "%zu", values->answer.item);
    else if (text_starts(name, "{s}"))
        buffer_add_text(out, plural((size_t)values->count));
    else if (text_starts(name, "{time}"))
        buffer_add_text(out, duration_format(values->time).text);
    else if (text_starts(name, "{answer}"))
        add_answer(out, &values->answer);
    else if (text_starts(name, "{fault}"))
        add_fault(out, values->fault);
    else if (text_starts(name, "{expect_count}"))
        add_expect(out, values->tool, values->count);
    else if (text_starts(name, "{expect_total}"))
        add_expect(out, values->tool, values->total);
    else if (text_starts(name, "{reply}"))
        add_reply(out, &values->answer);
    else if (text_starts(name, "{in_contract}"))
        add_in_contract(out, values->guessed_key);
    else if (text_starts(name, "{patience}"))
        buffer_add_text(out, patience_advice(values->silence));
    else /* Any other name is part of the sentence, as in "pass {url} as an argument". */
        buffer_add(out, name, strcspn(name, "}") + 1);
}

void phrase_add(struct buffer *out, const char *sentence, const struct values *values)
{
    for (const char *name; (name = strchr(sentence, '{')); sentence = strchr(name, '}') + 1) {
        assert(strchr(name, '}'));
        buffer_add(out, sentence, (size_t)(name - sentence));
        add_value(out, name, values);
    }
    buffer_add_text(out, sentence);
}

char *phrase_new(const char *sentence, const struct values *values)
{
    struct buffer out = { 0 };
    phrase_add(&out, sentence, values);
    return buffer_take(&out);
}
