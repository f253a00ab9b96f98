#include "report/questions.h"

#include "contracts/yaml_text.h"
#include "report/parts.h"
#include "report/phrases.h"
#include "support/json.h"

#include <stdlib.h>

static const char *const question_codes[] = { QUESTIONS(AS_NAME) };
static const char *const choice_codes[] = { CHOICES(AS_NAME) };

/* report/phrases.h explains the braces in these sentences. */
static const char *const question_words[] = {
    [QUESTION_KEY] = "Does {tool} act only once when it gets the same {text} again?",
    [QUESTION_SAME_OPERATION] =
        "Two writes to {tool} differ in {text}. Is the second a retry of the first?",
    [QUESTION_SAME_JOB] = "Does {tool} do the same job as {text}?",
    [QUESTION_SAME_TOOL] = "The clean run sent {tool}, and a later run {text}. Is that one write, "
                           "at an address that changes from run to run?",
    [QUESTION_OPTIONAL] = "Is the job complete without {tool}?",
    [QUESTION_REPEAT] = "With no fault, the agent repeats a write to {tool}. Is that meant?",
    [QUESTION_HARMLESS] = "Is it harmless to send the same request to {tool} twice?",
    [QUESTION_TELEMETRY] = "Is {tool} mere telemetry, which may be lost or repeated?",
    [QUESTION_CHANGE] = "What was taken for a retry of {tool} differs from the first attempt in "
                        "{text}. Is it harmless all the same?",
};

static const char *const choice_words[] = {
    [CHOICE_KEY_HONOURED] = "its documentation or its code shows that it keeps these keys",
    [CHOICE_KEY_IGNORED] = "it promises nothing of the kind",
    [CHOICE_SAME_IDENTITY] = "writes with the same {text} are one operation",
    [CHOICE_SAME_BUT_FOR] = "{text} may change from one attempt to the next",
    [CHOICE_SAME_UNNAMED] =
        ("then that retry is unsafe. No contract can say so, since no field names "
         "the operation: make the agent send its first request again, unchanged"),
    [CHOICE_SEPARATE] = "writes that differ in {text} are separate operations",
    [CHOICE_SAME_JOB] = "a call to each does the job twice",
    [CHOICE_OTHER_JOB] = "it does something else, such as logging the failure",
    [CHOICE_SAME_TOOL] = "the part that differs is a name or an id",
    [CHOICE_OTHER_TOOL] = "they are two tools",
    [CHOICE_OPTIONAL] = "nothing is lost if that write is missing",
    [CHOICE_NEEDED] = "a run without it has lost work",
    [CHOICE_NEEDED_EXIT_CLAIMS] = ("exit 0 without it is lost work; but if only the agent's output "
                                   "tells success from failure, give --done-when REGEX instead"),
    [CHOICE_NEEDED_BUT_SKIPPED] =
        ("make every run of the agent send it; --reset CMD clears what an "
         "earlier run has left"),
    [CHOICE_REPEATS_MEANT] = "each is an operation of its own",
    [CHOICE_REPEATS_NEVER] = "the agent should make it once",
    [CHOICE_READS] = "it changes nothing, as with a search",
    [CHOICE_IDEMPOTENT] = "a repeat has no second effect, as when it sets a field",
    [CHOICE_WRITES] = "each request has an effect",
    [CHOICE_TELEMETRY] = "it need not be judged",
    [CHOICE_MATTERS] = "it has to take effect exactly once",
    [CHOICE_IGNORED] = "the tool disregards {text}, and takes it for the same request",
    [CHOICE_OVERWRITES] = "the tool keeps one thing for each {text}, and overwrites it",
    [CHOICE_OTHER_PURPOSE] =
        ("calls with that {text} are no retries but have another purpose, such "
         "as an alert"),
};

void fields_add_lines(struct buffer *out, const char *margin, const json_t *fields)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)fields, name, value) {
        if (json_is_null(value))
            continue;
        buffer_printf(out, "%s%s: ", margin, name);
        if (json_is_string(value))
            yaml_add_text(out, json_string_value(value));
        else
            yaml_add_value(out, value);
        buffer_add_text(out, "\n");
    }
}

static bool key_is_in_question(const struct result *result, const char *tool)
{
    for (size_t i = 0; i < result->questions.count; i++)
        if (result->questions.items[i].code == QUESTION_KEY &&
            text_equal(result->questions.items[i].tool, tool))
            return true;
    return false;
}

/* What the result assumes of the tool, as the fields of a contract. */
static json_t *assumed_fields_new(const struct result *result, const struct tool_edit *edit)
{
    json_t *fields = json_object(), *ignore = json_array();
    const char *key = edit->guessed_key;
    bool ran_again = false;
    for (size_t i = 0; i < result->assumed.count; i++) {
        const struct note *note = &result->assumed.items[i];
        if (!text_equal(note->of.tool, edit->tool))
            continue;
        if (note->code == NOTE_OTHER_KEY && !key)
            key = note->of.text;
        ran_again |= note->code == NOTE_REPLY_GREW;
        if (note->code == NOTE_SETS)
            json_object_set_new(fields, "idempotent", json_true());
        if (note->code == NOTE_CHANGE_IGNORED)
            json_array_append_new(ignore, jstring(note->of.text));
    }
    /* A key is not promised against what the tool showed, or while it is itself a question. */
    if (key && !ran_again && !key_is_in_question(result, edit->tool))
        json_object_set_new(fields, "key", json_pack("{s:s}", "at", key));
    if (json_array_size(ignore))
        json_object_set(fields, "ignore", ignore);
    json_decref(ignore);
    return fields;
}

/* A declared tool promises only what it is given, so what was assumed of it is written out. */
static void add_declaration(struct buffer *out, const struct result *result,
                            const struct tool_edit *edit)
{
    buffer_add_text(out, "  ");
    yaml_add_text(out, edit->name);
    buffer_add_text(out, ":\n");
    fields_add_lines(out, "    ", edit->declaration);
    json_t *assumed =
               json_object_get(edit->fields, "read") ? NULL : assumed_fields_new(result, edit),
           *value;
    const char *field;
    json_object_foreach (assumed, field, value) {
        if (json_object_get(edit->fields, field) || json_object_get(edit->declaration, field))
            continue;
        buffer_printf(out, "    %s: ", field);
        yaml_add_value(out, value);
        buffer_add_text(out, "  # assumed so far; remove it if untrue\n");
    }
    json_decref(assumed);
}

static char *file_new(const struct tool_edit *edit)
{
    return xformat("%s%s", edit->file, edit->kind == EDIT_SHIPPED ? ".yaml" : "");
}

static char *where_new(const struct result *result, const struct tool_edit *edit, bool several)
{
    struct buffer out = { 0 };
    if (edit->kind == EDIT_NEW_FILE)
        buffer_printf(&out, "into a new file, %s", edit->file);
    if (edit->kind == EDIT_NEW_TOOL)
        buffer_printf(&out, "at the end of %s", edit->file);
    if (edit->declaration && several)
        buffer_add_text(&out, "; if another answer is there, add only the lines that it lacks");
    if (edit->declaration)
        return buffer_take(&out);
    buffer_printf(&out, "under the tool %s in %s%s, in place of any field of that name", edit->name,
                  edit->file, edit->kind == EDIT_SHIPPED ? ".yaml" : "");
    if (edit->kind == EDIT_SHIPPED) {
        buffer_add_text(&out, "; first make that file with `");
        shell_quote(&out, result->program);
        buffer_printf(&out, " init %s --out %s.yaml`", edit->file, edit->file);
    }
    return buffer_take(&out);
}

/* The tools that an answer declares all go in one place. */
static void add_pastes(struct answer_text *answer, const struct result *result, bool several)
{
    const struct answer_choice *choice = answer->facts;
    struct paste_text *paste = NULL;
    for (const struct tool_edit *edit = choice->edits; edit < choice->edits + choice->edit_count;
         edit++) {
        struct buffer lines = { 0 };
        if (paste && !paste->tool && edit->declaration) {
            buffer_add_text(&lines, paste->lines);
            free(paste->lines);
        } else {
            paste = &answer->pastes[answer->paste_count++];
            *paste = (struct paste_text){ .file = file_new(edit),
                                          .tool = edit->declaration ? NULL : edit->name,
                                          .where = where_new(result, edit, several) };
            if (edit->kind == EDIT_NEW_FILE)
                buffer_printf(&lines, "contract: %d\ntools:\n", CONTRACT_FORMAT);
        }
        if (edit->declaration)
            add_declaration(&lines, result, edit);
        fields_add_lines(&lines, "    ", edit->fields);
        paste->lines = buffer_take(&lines);
    }
}

static void add_option(json_t *options, const char *option, json_t *value)
{
    json_array_append_new(options, jstring(option));
    json_array_append_new(options, value);
}

static void set_option(json_t *options, const char *option, const char *value)
{
    for (size_t i = 1; i < json_array_size(options); i++)
        if (text_equal(json_string_value(json_array_get(options, i - 1)), option))
            json_array_set_new(options, i, jstring(value));
    if (!jarray_has(options, option))
        add_option(options, option, jstring(value));
}

/* A tool that is declared gets another name, and a shipped contract gives way to its copy. */
static void edit_options(json_t *options, const struct tool_edit *edit)
{
    json_t *file = jstring_adopt(file_new(edit));
    for (size_t i = 1; i < json_array_size(options); i++) {
        const char *option = json_string_value(json_array_get(options, i - 1));
        const char *value = json_string_value(json_array_get(options, i));
        if (text_equal(option, "--contract") && text_equal(value, edit->file))
            json_array_set(options, i, file);
        else if (text_equal(option, "--expect") && edit->tool && value &&
                 text_starts(value, edit->tool) && value[strlen(edit->tool)] == '=')
            json_array_set_new(options, i, jformat("%s%s", edit->name, value + strlen(edit->tool)));
    }
    if (!jarray_has(options, json_string_value(file)))
        add_option(options, "--contract", json_incref(file));
    json_decref(file);
}

/* A test gives its options in code, so no command can pass them on. */
static char *next_test_new(const struct answer_choice *choice)
{
    char *file = choice->edit_count ? file_new(choice->edits) : NULL;
    char *text =
        xformat("run the test again, and give check() the option `%s` with the value %s",
                file ? "contract" : choice->option + strlen("--"), file ? file : choice->value);
    free(file);
    return text;
}

static char *next_command_new(const struct result *result, const struct answer_choice *choice)
{
    if (!choice->edit_count && !choice->option)
        return NULL;
    if (result->in_process)
        return next_test_new(choice);
    json_t *options = json_array();
    json_array_extend(options, (json_t *)result->options);
    for (size_t i = 0; i < choice->edit_count; i++)
        edit_options(options, &choice->edits[i]);
    if (choice->option)
        set_option(options, choice->option, choice->value);
    struct result next = *result;
    next.options = options;
    next.agent = NULL;
    char *start = command_new(&next);
    char *command = xformat("%s%s", start, result->kind == KIND_DETECT ? " FILE..." : "");
    free(start);
    json_decref(options);
    return command;
}

static struct question_text question_text_of(const struct result *result,
                                             const struct question *question, bool several)
{
    struct values values = { .tool = question->tool, .text = question->text };
    struct question_text text = { .facts = question,
                                  .code = question_codes[question->code],
                                  .sentence = phrase_new(question_words[question->code], &values),
                                  .answer_count = question->choice_count };
    for (size_t i = 0; i < question->choice_count; i++) {
        const struct answer_choice *choice = &question->choices[i];
        values.text = choice->text;
        text.answers[i] =
            (struct answer_text){ .facts = choice,
                                  .code = choice_codes[choice->code],
                                  .sentence = phrase_new(choice_words[choice->code], &values),
                                  .command = next_command_new(result, choice) };
        add_pastes(&text.answers[i], result, several);
    }
    return text;
}

/* The tools with a finding that fails the run, and that no baseline excuses. */
static struct map failing_tools(const struct result *result)
{
    struct map tools = { 0 };
    for (size_t at = 0; at <= result->part_count; at++) {
        const struct part *part = result_part(result, at);
        for (size_t i = 0; i < part->finding_count; i++)
            if (part->findings[i].standing == STANDING_FAILS && part->findings[i].of.tool)
                map_put(&tools, digest_text(part->findings[i].of.tool), at);
    }
    return tools;
}

/* A retry at another tool is a finding of the first one. */
static const char *failed_tool(const struct question *question)
{
    return question->code == QUESTION_SAME_JOB ? question->text : question->tool;
}

struct question_texts question_texts_of(const struct result *result)
{
    const struct questions *all = &result->questions;
    struct question_texts texts = { 0 };
    struct map failing = all->count ? failing_tools(result) : (struct map){ 0 };
    for (size_t i = 0; i < all->count; i++)
        if (!all->items[i].corrects)
            *ARRAY_PUSH(texts.items, texts.count) =
                question_text_of(result, &all->items[i], all->count > 1);
    texts.open = texts.count;
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].corrects &&
            map_get(&failing, digest_text(failed_tool(&all->items[i]))) != NOWHERE)
            *ARRAY_PUSH(texts.items, texts.count) =
                question_text_of(result, &all->items[i], all->count > 1);
    map_release(&failing);
    return texts;
}

static void answer_release(struct answer_text *answer)
{
    for (size_t i = 0; i < answer->paste_count; i++) {
        free(answer->pastes[i].file);
        free(answer->pastes[i].where);
        free(answer->pastes[i].lines);
    }
    free(answer->sentence);
    free(answer->command);
}

void question_texts_release(struct question_texts *texts)
{
    for (size_t i = 0; i < texts->count; i++) {
        for (size_t j = 0; j < texts->items[i].answer_count; j++)
            answer_release(&texts->items[i].answers[j]);
        free(texts->items[i].sentence);
    }
    free(texts->items);
}

const char *question_label(const struct question_text *question)
{
    return question->facts->corrects ? "if that failure rests on a wrong guess" : "question";
}

bool answer_goes_as_next(const struct question_text *question, size_t answer)
{
    const struct answer_text *own = &question->answers[answer], *next = own + 1;
    return answer + 1 < question->answer_count && own->paste_count == 1 && next->paste_count == 1 &&
           text_equal(own->pastes[0].where, next->pastes[0].where) &&
           text_equal(own->command, next->command);
}

static json_t *answer_json(const struct answer_text *answer)
{
    json_t *pastes = json_array();
    for (const struct paste_text *paste = answer->pastes;
         paste < answer->pastes + answer->paste_count; paste++)
        json_array_append_new(pastes,
                              json_pack("{s:o,s:o,s:o,s:o}", "file", jstring(paste->file), "tool",
                                        jstring(paste->tool), "where", jstring(paste->where),
                                        "lines", jstring(paste->lines)));
    return json_pack("{s:s,s:o,s:o,s:o}", "code", answer->code, "answer", jstring(answer->sentence),
                     "paste", pastes, "command", jstring(answer->command));
}

json_t *questions_json(const struct result *result)
{
    struct question_texts texts = question_texts_of(result);
    json_t *list = json_array();
    for (size_t at = 0; at < texts.count; at++) {
        const struct question_text *text = &texts.items[at];
        json_t *answers = json_array();
        for (size_t i = 0; i < text->answer_count; i++)
            json_array_append_new(answers, answer_json(&text->answers[i]));
        json_array_append_new(
            list, json_pack("{s:s,s:s,s:s,s:o,s:o}", "code", text->code, "tool", text->facts->tool,
                            "about", text->facts->corrects ? "failure" : "unknown", "question",
                            jstring(text->sentence), "answers", answers));
    }
    question_texts_release(&texts);
    return list;
}
