#include "commands/init/questions.h"

#include "contracts/yaml_text.h"
#include "report/questions.h"

enum { SENTENCE_CAP = 500 };

static void add_comment(struct buffer *out, const char *start, const char *sentence)
{
    buffer_add_text(out, start);
    yaml_add_prose(out, sentence, SENTENCE_CAP);
    buffer_add_text(out, "\n");
}

static void add_answer(struct buffer *out, const char *margin, const struct answer_text *answer)
{
    buffer_printf(out, "%s# ANSWER %s: ", margin, answer->code);
    yaml_add_prose(out, answer->sentence, SENTENCE_CAP);
    if (answer->facts->option)
        buffer_printf(out, " (run with %s %s)", answer->facts->option, answer->facts->value);
    buffer_add_text(out, "\n");
}

static size_t index_of(const struct map *tools, const struct tool_edit *edit)
{
    return edit->declaration && edit->tool ? map_get(tools, digest_text(edit->tool)) : NOWHERE;
}

static bool is_about_sketched_tools(const struct map *tools, const struct question *question)
{
    for (size_t i = 0; i < question->choice_count; i++)
        for (size_t j = 0; j < question->choices[i].edit_count; j++)
            if (index_of(tools, &question->choices[i].edits[j]) == NOWHERE)
                return false;
    return true;
}

static void add_to_tool(struct sketch *sketch, struct sketched *tool, const char *name,
                        const struct question_text *question)
{
    struct buffer out = { 0 };
    buffer_add_text(&out, tool->questions ? tool->questions : "");
    add_comment(&out, "    # QUESTION: ", question->sentence);
    for (size_t i = 0; i < question->answer_count; i++) {
        const struct answer_choice *choice = question->answers[i].facts;
        /* Merely to declare two tools would say that they do different jobs. */
        bool live = choice->code == CHOICE_SAME_JOB;
        add_answer(&out, "    ", &question->answers[i]);
        for (size_t j = 0; j < choice->edit_count; j++)
            if (text_equal(choice->edits[j].tool, name))
                fields_add_lines(&out, live ? "    " : "    # ", choice->edits[j].fields);
        if (live)
            buffer_add_text(&out, "    # That stands until you remove it from both tools.\n");
    }
    tool->questions = pool_adopt(&sketch->pool, buffer_take(&out));
    if (question->facts->code == QUESTION_KEY)
        tool->key_at = NULL;
}

/* The first answer names every tool that the question is about. */
static void add_to_tools(struct sketch *sketch, const struct map *tools,
                         const struct question_text *question)
{
    const struct answer_choice *choice = question->facts->choices;
    while (!choice->edit_count)
        choice++;
    for (size_t i = 0; i < choice->edit_count; i++)
        add_to_tool(sketch, &sketch->tools[index_of(tools, &choice->edits[i])],
                    choice->edits[i].tool, question);
}

static void add_paste(struct buffer *out, const struct paste_text *paste)
{
    if (paste->tool)
        add_comment(out, "  # Paste this ", paste->where);
    for (const char *line = paste->lines; *line; line += strcspn(line, "\n") + 1)
        if (*line == ' ')
            buffer_printf(out, "  # %.*s\n", (int)strcspn(line + 2, "\n"), line + 2);
}

/* For an answer that makes a further tool, or changes one in another contract. */
static void add_to_end(struct buffer *out, const struct question_text *question)
{
    add_comment(out, "\n  # QUESTION: ", question->sentence);
    for (size_t i = 0; i < question->answer_count; i++) {
        const struct answer_text *answer = &question->answers[i];
        add_answer(out, "  ", answer);
        /* The draft has declared that tool already. */
        if (answer->facts->code != CHOICE_OTHER_TOOL && answer->facts->code != CHOICE_OTHER_JOB)
            for (size_t j = 0; j < answer->paste_count; j++)
                add_paste(out, &answer->pastes[j]);
    }
}

void sketch_questions(struct sketch *sketch, const struct map *tools, const struct result *result)
{
    struct question_texts questions = question_texts_of(result);
    struct buffer end = { 0 };
    for (size_t i = 0; i < questions.count; i++) {
        if (is_about_sketched_tools(tools, questions.items[i].facts))
            add_to_tools(sketch, tools, &questions.items[i]);
        else
            add_to_end(&end, &questions.items[i]);
    }
    sketch->questions = pool_adopt(&sketch->pool, buffer_take(&end));
    if (questions.count)
        *ARRAY_PUSH(sketch->notes, sketch->note_count) = sketch_format(
            sketch, "The run left %zu QUESTION%s: uncomment the lines below the true ANSWER.",
            questions.count, plural(questions.count));
    question_texts_release(&questions);
}
