#include "review/result.h"

#include "support/json.h"

#include <stdlib.h>

const char *const total_names[] = { TOTALS(AS_NAME) NULL };
const char *const result_kind_names[] = { RESULT_KINDS(AS_NAME) NULL };

unsigned finding_totals(unsigned findings)
{
    return (findings & BIT(FINDING_UNSUPPORTED_RETRY) ? BIT(TOTAL_UNSUPPORTED) : 0) |
           (findings & BIT(FINDING_DUPLICATE) ? BIT(TOTAL_DUPLICATES) : 0) |
           (findings & BIT(FINDING_LOST) ? BIT(TOTAL_LOST) : 0);
}

void totals_add(size_t totals[TOTAL_COUNT], unsigned mask)
{
    for (enum total total = 0; total < TOTAL_COUNT; total++)
        totals[total] += (mask & BIT(total)) != 0;
}

void shell_quote_all(struct buffer *out, const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        buffer_add_text(out, " ");
        shell_quote(out, word ? word : "");
    }
}

struct result *result_new(enum result_kind kind)
{
    struct result *result = xcalloc(1, sizeof(*result));
    result->kind = kind;
    result->program = "retrytrap";
    result->kept = json_array();
    return result;
}

void result_free(struct result *result)
{
    if (!result)
        return;
    for (size_t at = 0; at <= result->part_count; at++) {
        const struct part *part = result_part(result, at);
        free(part->findings);
        free(part->operations);
        free(part->places);
    }
    free(result->parts);
    free(result->assumed.items);
    map_release(&result->assumed.seen);
    free(result->uncovered.items);
    map_release(&result->uncovered.seen);
    free(result->remarks.items);
    map_release(&result->remarks.seen);
    free(result->questions.items);
    map_release(&result->questions.seen);
    free(result->clock.real_because.items);
    map_release(&result->clock.real_because.seen);
    free(result->baseline.gone);
    free(result->imported.tools);
    free(result->rows);
    json_decref(result->kept);
    map_release(&result->kept_texts);
    map_release(&result->key_places);
    free(result);
}

bool result_is_sweep(const struct result *result)
{
    return result->kind == KIND_RUN || result->kind == KIND_SERVE;
}

struct part *result_part(const struct result *result, size_t at)
{
    return at ? &result->parts[at - 1] : (struct part *)&result->clean;
}

struct part *result_add_part(struct result *result, enum part_type type, const char *tool)
{
    struct part *part = ARRAY_PUSH(result->parts, result->part_count);
    part->type = type;
    part->tool = result_keep(result, tool);
    return part;
}

const char *result_keep(struct result *result, const char *text)
{
    if (!text)
        return NULL;
    struct digest id = digest_text(text);
    size_t index = map_get(&result->kept_texts, id);
    if (index == NOWHERE) {
        map_put(&result->kept_texts, id, index = json_array_size(result->kept));
        json_array_append_new(result->kept, jstring(text));
    }
    return json_string_value(json_array_get(result->kept, index));
}

const json_t *result_keep_json(struct result *result, const json_t *value)
{
    json_array_append(result->kept, (json_t *)value);
    return value;
}

static void keep_values(struct result *result, struct values *values)
{
    values->tool = result_keep(result, values->tool);
    values->text = result_keep(result, values->text);
    values->guessed_key = result_keep(result, values->guessed_key);
    result_keep_json(result, values->options);
}

struct reason result_keep_reason(struct result *result, struct reason reason)
{
    keep_values(result, &reason.of);
    reason.seed = result_keep(result, reason.seed);
    result_keep_json(result, reason.output);
    return reason;
}

static struct digest with_text(struct digest so_far, const char *text)
{
    return digest_pair(so_far, digest_text(text ? text : ""));
}

void result_note(struct result *result, struct notes *notes, struct note note)
{
    struct digest id =
        digest_pair(digest_number(note.code), digest_number((uint64_t)note.of.count));
    id = with_text(with_text(id, note.of.tool), note.of.text);
    if (map_get(&notes->seen, id) != NOWHERE)
        return;
    map_put(&notes->seen, id, 0);
    keep_values(result, &note.of);
    note.file = result_keep(result, note.file);
    *ARRAY_PUSH(notes->items, notes->count) = note;
}

static struct digest question_id(const struct question *question)
{
    return with_text(digest_number(question->code), question->tool);
}

/* One that settles an unknown takes the place of one that only corrects a guess. */
bool result_wants_question(const struct result *result, const struct question *question)
{
    enum { MOST_QUESTIONS = 100 };
    const struct questions *all = &result->questions;
    size_t index = map_get(&all->seen, question_id(question));
    if (index < all->count)
        return all->items[index].corrects && !question->corrects;
    return all->count < (question->corrects ? MOST_QUESTIONS / 2 : MOST_QUESTIONS);
}

void result_add_question(struct result *result, const struct question *question)
{
    struct questions *all = &result->questions;
    if (!result_wants_question(result, question))
        return;
    size_t index = map_get(&all->seen, question_id(question));
    if (index >= all->count) {
        map_put(&all->seen, question_id(question), index = all->count);
        (void)ARRAY_PUSH(all->items, all->count);
    }
    all->items[index] = *question;
}

void result_add_clock(struct result *result, int64_t skipped_ms, const char *real_because)
{
    /* A reason may name a port that is new in each episode. */
    enum { MOST_REASONS = 5 };
    struct notes *reasons = &result->clock.real_because;
    result->clock.skipped_ms += skipped_ms;
    if (real_because && reasons->count < MOST_REASONS)
        result_note(result, reasons, (struct note){ NOTE_STATED, .of.text = real_because });
}

const char *finding_name(const struct finding *finding)
{
    return finding->defect ? finding->defect->code : finding_names[finding->code];
}

static const char *cause_code(const struct finding *finding, enum cause cause)
{
    if (finding->defect)
        return finding->defect->cause;
    return cause == CAUSE_ITSELF ? finding_name(finding) : cause_codes[cause];
}

const char *finding_cause_code(const struct finding *finding)
{
    return cause_code(finding, finding->cause);
}

const char *finding_broad_cause_code(const struct finding *finding)
{
    return cause_code(finding, finding->broad_cause);
}

struct digest cause_id(const char *tool, const char *cause_code)
{
    return with_text(digest_text(cause_code), tool);
}

struct digest finding_cause_id(const struct finding *finding)
{
    return cause_id(finding->of.tool, finding_cause_code(finding));
}

struct digest write_id(const char *tool, uint64_t nth)
{
    return with_text(digest_number(nth), tool);
}

struct digest part_write_id(const struct part *part)
{
    return write_id(part->tool, part->plan.fault.nth);
}
