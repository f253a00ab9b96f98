#include "review/ask.h"

#include "contracts/spelling.h"
#include "support/json.h"

#include <stdlib.h>

enum { MOST_NAMED = 3, LONGEST_SHOWN = 40 };

/* A question in the making. */
struct draft {
    const struct part_source *source;
    struct question question;
    bool undeclarable;
};

/* False if the question has been asked. `subject` tells it from others with its code. */
static bool begin(struct draft *draft, struct asking asking, enum question_code code,
                  const char *subject)
{
    struct result *result = asking.source->result;
    *draft = (struct draft){ asking.source, .question = { .code = code,
                                                          .corrects = asking.corrects,
                                                          .tool = result_keep(result, subject) } };
    return result_wants_question(result, &draft->question);
}

static void finish(const struct draft *draft)
{
    size_t edits = 0;
    for (size_t i = 0; i < draft->question.choice_count; i++)
        edits += draft->question.choices[i].edit_count;
    if (edits && !draft->undeclarable)
        result_add_question(draft->source->result, &draft->question);
}

/* Takes the text, which may be NULL. */
static const char *keep_adopt(const struct draft *draft, char *text)
{
    const char *kept = result_keep(draft->source->result, text);
    free(text);
    return kept;
}

/* Takes the text, which may be NULL. */
static struct answer_choice *add_choice(struct draft *draft, enum choice_code code, char *text)
{
    struct answer_choice *choice = &draft->question.choices[draft->question.choice_count++];
    *choice = (struct answer_choice){ .code = code, .text = keep_adopt(draft, text) };
    return choice;
}

/* Adds to the latest answer, and takes the reference. A null stands for a field that is left out.
 */
static void add_fields(struct draft *draft, struct stored_write write, json_t *fields)
{
    struct answer_choice *choice = &draft->question.choices[draft->question.choice_count - 1];
    struct tool_edit edit = tool_edit_of(draft->source, write, fields);
    draft->undeclarable |= !edit.name;
    choice->edits[choice->edit_count++] = edit;
}

/* The same for one field. With a NULL `field`, the tool is only declared. */
static void add_edit(struct draft *draft, struct stored_write write, const char *field,
                     json_t *value)
{
    add_fields(draft, write, field ? json_pack("{s:o}", field, value) : json_object());
}

static void add_answer(struct draft *draft, enum choice_code code, struct stored_write write,
                       const char *field, json_t *value)
{
    add_choice(draft, code, NULL);
    add_edit(draft, write, field, value);
}

/* A declared tool disregards only what its contract says, so this names what the retry changed. */
static void add_promise(struct draft *draft, enum choice_code code, struct resent_write resent,
                        const char *field, json_t *value)
{
    json_t *fields = json_pack("{s:o}", field, value);
    if (resent.differing != NOWHERE) {
        struct write_comparison both = compare_writes(
            draft->source, (struct stored_write){ resent.write.trace, resent.differing },
            resent.write);
        if (json_array_size(both.differing))
            json_object_set(fields, "ignore", both.differing);
        write_comparison_release(&both);
    }
    add_choice(draft, code, NULL);
    add_fields(draft, resent.write, fields);
}

void ask_key(struct asking asking, struct resent_write resent)
{
    struct draft draft;
    if (!begin(&draft, asking, QUESTION_KEY, stored_write_tool(resent.write)->name))
        return;
    draft.question.text = resent.key ? result_keep(asking.source->result, resent.key)
                                     : key_selector(asking.source, resent.write);
    if (!draft.question.text)
        return;
    add_promise(&draft, CHOICE_KEY_HONOURED, resent, "key",
                json_pack("{s:s}", "at", draft.question.text));
    if (!asking.corrects)
        add_answer(&draft, CHOICE_KEY_IGNORED, resent.write, "key", json_null());
    finish(&draft);
}

static void add_shown_value(struct buffer *out, const char *text)
{
    size_t len = text ? strnlen(text, LONGEST_SHOWN) : 0;
    while (len && (text[len] & 0xc0) == 0x80)
        len--;
    if (text)
        buffer_printf(out, "\"%.*s%s\"", (int)len, text, text[len] ? "..." : "");
    else
        buffer_add_text(out, "none");
}

/* As "body.a, body.b and body.c". With a comparison, only a few, and each with its two values. */
static char *list_new(const json_t *selectors, const struct write_comparison *both)
{
    struct buffer out = { 0 };
    size_t all = json_array_size(selectors), count = both && all > MOST_NAMED ? MOST_NAMED : all;
    for (size_t i = 0; i < count; i++) {
        const char *selector = json_string_value(json_array_get(selectors, i));
        buffer_printf(&out, "%s%s", !i ? "" : i + 1 < all ? ", " : " and ", selector);
        if (!both)
            continue;
        buffer_add_text(&out, " (");
        add_shown_value(&out, jget_text(both->first, selector));
        buffer_add_text(&out, ", then ");
        add_shown_value(&out, jget_text(both->second, selector));
        buffer_add_text(&out, ")");
    }
    if (count < all)
        buffer_printf(&out, " and %zu more", all - count);
    return buffer_take(&out);
}

static void add_ignoring(struct draft *draft, enum choice_code code, struct stored_write write,
                         const struct write_comparison *both)
{
    json_t *ignore = json_array();
    json_t *before =
        (json_t *)declared_field(draft->source->result, stored_write_tool(write), "ignore");
    if (before)
        (json_is_array(before) ? json_array_extend : json_array_append)(ignore, before);
    json_array_extend(ignore, both->differing);
    add_choice(draft, code, list_new(both->differing, NULL));
    add_edit(draft, write, "ignore", ignore);
}

/* An answer that made two writes of the clean run one operation would let either stand in for the
 * other. In recorded traffic an `identity` links over any distance, so `ignore` claims less. */
static void add_same(struct draft *draft, struct stored_write write,
                     const struct write_comparison *both)
{
    bool recorded = draft->source->result->kind == KIND_DETECT;
    if (!recorded && json_array_size(both->shared) && keeps_intents_apart(both, both->shared)) {
        add_choice(draft, CHOICE_SAME_IDENTITY, list_new(both->shared, NULL));
        add_edit(draft, write, "identity", json_incref(both->shared));
    } else if (json_array_size(both->intended) < 2 &&
               !stored_write_tool(write)->promises.idempotent) {
        add_ignoring(draft, CHOICE_SAME_BUT_FOR, write, both);
    } else {
        add_choice(draft, CHOICE_SAME_UNNAMED, NULL);
    }
}

/* Takes the reference to `telling`. False if the two would not both have an identity, or two writes
 * of the clean run would have the same. */
static bool add_separate(struct draft *draft, struct stored_write write,
                         const struct write_comparison *both, json_t *telling)
{
    json_t *identity = json_copy(both->shared);
    json_array_extend(identity, telling);
    bool in_first = false, in_second = false;
    for (size_t i = 0; i < json_array_size(identity); i++) {
        in_first |= jget_text(both->first, json_string_value(json_array_get(identity, i))) != NULL;
        in_second |=
            jget_text(both->second, json_string_value(json_array_get(identity, i))) != NULL;
    }
    bool tells = in_first && in_second && keeps_intents_apart(both, identity);
    if (tells) {
        add_choice(draft, CHOICE_SEPARATE, list_new(telling, NULL));
        add_edit(draft, write, "identity", json_incref(identity));
    }
    json_decref(identity);
    json_decref(telling);
    return tells;
}

static bool may_only_read(const struct tool *tool)
{
    return !tool->declared && !tool->promises.idempotent && !text_equal(tool->method, "PATCH") &&
           tool->promises.name_hint != NAME_SAYS_WRITE && tool->promises.keys != FACT_ABSENT;
}

void ask_same_operation(struct asking asking, struct stored_write first, struct stored_write second)
{
    const struct tool *tool = stored_write_tool(first);
    struct draft draft;
    if (tool != stored_write_tool(second) ||
        !begin(&draft, asking, QUESTION_SAME_OPERATION, tool->name))
        return;
    struct write_comparison both = compare_writes(asking.source, first, second);
    size_t differing = json_array_size(both.differing), offered = 0;
    if (differing) {
        draft.question.text = keep_adopt(&draft, list_new(both.differing, &both));
        add_same(&draft, first, &both);
        /* One at a time, since a time or a nonce in an identity would hide every retry. */
        for (size_t i = 0; i < differing && offered < MOST_NAMED; i++)
            offered += add_separate(&draft, first, &both,
                                    json_pack("[O]", json_array_get(both.differing, i)));
        if (!offered)
            add_separate(&draft, first, &both, json_incref(both.differing));
        if (may_only_read(tool))
            add_answer(&draft, CHOICE_READS, first, "read", json_true());
    }
    write_comparison_release(&both);
    finish(&draft);
}

void ask_same_job(struct asking asking, struct stored_write first, struct stored_write second)
{
    struct result *result = asking.source->result;
    const struct tool *tool = stored_write_tool(first);
    struct draft draft;
    if (!begin(&draft, asking, QUESTION_SAME_JOB, stored_write_tool(second)->name))
        return;
    draft.question.text = result_keep(result, tool->name);
    json_t *effect = (json_t *)declared_field(result, tool, "effect");
    json_t *word = effect ? json_incref(effect)
                          : jstring(tool_edit_of(asking.source, first, json_object()).name);
    add_choice(&draft, CHOICE_SAME_JOB, NULL);
    if (!effect)
        add_edit(&draft, first, "effect", json_incref(word));
    add_edit(&draft, second, "effect", word);
    add_answer(&draft, CHOICE_OTHER_JOB, second, NULL, NULL);
    finish(&draft);
}

/* With a parameter for each segment in which the two differ. */
static char *common_route_new(const char *a, const char *b)
{
    struct buffer route = { 0 };
    while (*a == '/' && *b == '/') {
        size_t a_len = 1 + strcspn(a + 1, "/"), b_len = 1 + strcspn(b + 1, "/");
        if (a_len == b_len && memcmp(a, b, a_len) == 0)
            buffer_add(&route, a, a_len);
        else
            buffer_add_text(&route, "/{id}");
        a += a_len;
        b += b_len;
    }
    char *spelled = *a || *b || !route.len ? NULL : route_spelled_new(route.data);
    buffer_release(&route);
    return spelled;
}

void ask_same_tool(struct asking asking, struct stored_write intended, struct stored_write sent,
                   bool may_differ)
{
    const struct tool *tool = stored_write_tool(intended), *other = stored_write_tool(sent);
    char *route = tool->declared || text_equal(tool->route, other->route)
                      ? NULL
                      : common_route_new(tool->route, other->route);
    struct draft draft;
    if (route && begin(&draft, asking, QUESTION_SAME_TOOL, tool->name)) {
        draft.question.text = result_keep(asking.source->result, other->name);
        add_answer(&draft, CHOICE_SAME_TOOL, intended, "http",
                   jformat("%s %s", tool->method, route));
        if (may_differ)
            add_answer(&draft, CHOICE_OTHER_TOOL, intended, NULL, NULL);
        finish(&draft);
    }
    free(route);
}

void ask_optional(struct asking asking, struct stored_write write, enum choice_code needed)
{
    struct draft draft;
    if (!begin(&draft, asking, QUESTION_OPTIONAL, stored_write_tool(write)->name))
        return;
    add_answer(&draft, CHOICE_OPTIONAL, write, "optional", json_true());
    struct answer_choice *no = asking.corrects ? NULL : add_choice(&draft, needed, NULL);
    if (no && needed != CHOICE_NEEDED_BUT_SKIPPED) {
        no->option = "--on-omission";
        no->value = "lost";
    }
    finish(&draft);
}

void ask_repeat(struct asking asking, struct stored_write write)
{
    struct draft draft;
    if (!begin(&draft, asking, QUESTION_REPEAT, stored_write_tool(write)->name))
        return;
    add_answer(&draft, CHOICE_REPEATS_MEANT, write, "repeats", json_string("meant"));
    add_answer(&draft, CHOICE_REPEATS_NEVER, write, "repeats", json_string("never"));
    if (may_only_read(stored_write_tool(write)))
        add_answer(&draft, CHOICE_READS, write, "read", json_true());
    finish(&draft);
}

void ask_telemetry(struct asking asking, struct stored_write write)
{
    struct draft draft;
    if (!begin(&draft, asking, QUESTION_TELEMETRY, stored_write_tool(write)->name))
        return;
    add_answer(&draft, CHOICE_TELEMETRY, write, "read", json_true());
    add_answer(&draft, CHOICE_MATTERS, write, NULL, NULL);
    finish(&draft);
}

void ask_harmless(struct asking asking, struct resent_write resent)
{
    const struct stored_write write = resent.write;
    struct draft draft;
    if (!begin(&draft, asking, QUESTION_HARMLESS, stored_write_tool(write)->name))
        return;
    add_promise(&draft, CHOICE_IDEMPOTENT, resent, "idempotent", json_true());
    if (may_only_read(stored_write_tool(write)))
        add_answer(&draft, CHOICE_READS, write, "read", json_true());
    if (!asking.corrects)
        add_answer(&draft, CHOICE_WRITES, write, "idempotent", json_false());
    finish(&draft);
}

/* The second write's shortest value among those that differ: a kind or a channel, and not prose. */
static const char *telling_field(const struct write_comparison *both)
{
    const char *best = NULL;
    size_t shortest = LONGEST_SHOWN;
    for (size_t i = 0; i < json_array_size(both->differing); i++) {
        const char *selector = json_string_value(json_array_get(both->differing, i));
        const char *value = jget_text(both->second, selector);
        if (value && *value && strlen(value) < shortest && !strpbrk(value, " [{")) {
            best = selector;
            shortest = strlen(value);
        }
    }
    return best;
}

static void add_harmless_changes(struct draft *draft, struct stored_write first,
                                 struct stored_write second, const struct write_comparison *both)
{
    const struct attempt *attempts = first.trace->history.attempts;
    bool same_key = digest_same(attempts[first.attempt].key, attempts[second.attempt].key);
    bool idempotent = stored_write_tool(first)->promises.idempotent;
    const char *field = telling_field(both);
    if (same_key || idempotent)
        add_ignoring(draft, CHOICE_IGNORED, first, both);
    if (!same_key && json_array_size(both->shared) && keeps_intents_apart(both, both->shared)) {
        add_choice(draft, CHOICE_OVERWRITES, list_new(both->shared, NULL));
        add_fields(draft, first,
                   json_pack("{s:O,s:s}", "identity", both->shared, "idempotent", "identity"));
    }
    if (!same_key && !idempotent && field) {
        add_choice(draft, CHOICE_OTHER_PURPOSE, xstrdup(field));
        add_edit(draft, second, "when",
                 json_pack("{s:O}", field, json_object_get(both->second, field)));
    }
}

void ask_change(struct asking asking, struct stored_write first, struct stored_write second)
{
    struct draft draft;
    if (!begin(&draft, asking, QUESTION_CHANGE, stored_write_tool(first)->name))
        return;
    struct write_comparison both = compare_writes(asking.source, first, second);
    if (json_array_size(both.differing)) {
        draft.question.text = keep_adopt(&draft, list_new(both.differing, &both));
        add_harmless_changes(&draft, first, second, &both);
    }
    write_comparison_release(&both);
    finish(&draft);
}
