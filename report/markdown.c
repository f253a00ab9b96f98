#include "report/markdown.h"

#include "report/terminal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GRIDS = 10, MOST_GROUPS = 30, MOST_ALIKE = 10, MOST_ROWS = 100 };

static const char *const marks[] = { [TONE_GOOD] = "✅",
                                     [TONE_PLAIN] = "➖",
                                     [TONE_DOUBT] = "❔",
                                     [TONE_RISKY] = "⚠️",
                                     [TONE_BAD] = "❌" };

/* Whether it could be read as markup, a list marker, an emoji's name or the start of a link. */
static bool needs_escape(const char *text, const char *at)
{
    size_t before = (size_t)(at - text);
    if (!ispunct((unsigned char)*at))
        return false;
    return strchr("\\`*_[]<>&|~#$@", *at) || before == strspn(text, "0123456789") ||
           (*at == ':' && at[1] && at[1] != ' ') ||
           (*at == '.' && before && tolower((unsigned char)at[-1]) == 'w' && at[1] > ' ');
}

static void put(FILE *file, const char *before, const char *text, const char *after)
{
    text = text ? text + strspn(text, " ") : "";
    char *safe = text_printable(text, strlen(text));
    fputs(before, file);
    for (const char *at = safe; *at; at++) {
        if (needs_escape(safe, at))
            fputc('\\', file);
        fputc(*at, file);
    }
    fputs(after, file);
    free(safe);
}

static void put_block(FILE *file, const char *language, const char *text)
{
    const struct terminal plain = { .file = file };
    size_t fence = 3, run = 0;
    for (const char *at = text; *at; at++) {
        run = *at == '`' ? run + 1 : 0;
        fence = run >= fence ? run + 1 : fence;
    }
    char *ticks = memset(xcalloc(fence + 1, 1), '`', fence);
    fprintf(file, "\n%s%s\n", ticks, language);
    terminal_lines(&plain, "", text, strlen(text));
    fprintf(file, "%s\n", ticks);
    free(ticks);
}

static void put_rest(FILE *file, size_t count, size_t most, const char *what)
{
    if (count > most)
        fprintf(file, "\n%zu more %s%s: see the HTML or JSON report.\n", count - most, what,
                plural(count - most));
}

static void put_list(FILE *file, const char *bullet, const json_t *sentences)
{
    for (size_t i = 0; i < json_array_size(sentences) && i < MOST_ROWS; i++)
        put(file, bullet, json_string_value(json_array_get(sentences, i)), "\n");
    put_rest(file, json_array_size(sentences), MOST_ROWS, "line");
}

static void put_alike(FILE *file, const struct group *group)
{
    size_t count = 0;
    while ((group = group->next_alike))
        if (count++ < MOST_ALIKE) {
            char *where = group_where(group);
            put(file, "- **Also:** ", group_title(group), "");
            put(file, " (", where, ")\n");
            free(where);
        }
    put_rest(file, count, MOST_ALIKE, "tool");
}

/* Of one finding. The other formats list them all. */
enum { MOST_INCIDENTS = 10 };

static void put_group(FILE *file, const struct group *group)
{
    fprintf(file, "\n### %s ", marks[standing_tones[group->standing]]);
    if (group->finding) {
        put(file, "", group->finding->title, "");
        put(file, " (", finding_name(group->finding->facts), "");
        put(file, ": ", standing_phrases[group->standing], ")\n\n");
        put(file, "- **Saw:** ", group->finding->saw, "\n");
        put(file, "- **Why:** ", group->finding->why, "\n");
        put(file, "- **Fix:** ", group->finding->fix, "\n");
    } else {
        put(file, "", group_title(group), "");
        put(file, " (", standing_phrases[group->standing], ")\n\n");
        put(file, "- **Why:** ", group->part->unknown, "\n");
    }
    char *where = group_where(group);
    put(file, "- **In:** ", where, "\n");
    free(where);
    put_list(file, "  - ", group->part->places);
    for (size_t i = 0; i < group->part_count && i < MOST_INCIDENTS; i++)
        if (group->parts[i] != group->part && group->part->facts->type == PART_OPERATION)
            put_list(file, "  - ", group->parts[i]->places);
    put_alike(file, group);
    if (group->part->rerun)
        put_block(file, "sh", group->part->rerun);
}

/* Those whose standing is from `worst` to `best`. */
static void put_groups(FILE *file, const struct outline *outline, enum standing worst,
                       enum standing best)
{
    size_t count = 0;
    for (size_t i = 0; i < outline->group_count; i++) {
        const struct group *group = &outline->groups[i];
        if (group->standing >= worst && group->standing <= best && outline_tells(outline, group) &&
            count++ < MOST_GROUPS)
            put_group(file, group);
    }
    put_rest(file, count, MOST_GROUPS, "cause");
}

static void put_answer(FILE *file, const struct question_text *question, size_t index)
{
    const struct answer_text *answer = &question->answers[index];
    bool says_where = !answer_goes_as_next(question, index);
    fprintf(file, "\n**%s:** ", answer->code);
    put(file, "", answer->sentence, "\n");
    for (size_t i = 0; i < answer->paste_count; i++) {
        put_block(file, "yaml", answer->pastes[i].lines);
        if (says_where)
            put(file, "\nPaste the answer ", answer->pastes[i].where, ".\n");
    }
    if (says_where && answer->command) {
        fputs("\nThen run:\n", file);
        put_block(file, "sh", answer->command);
    }
}

static void put_questions(FILE *file, const struct question_texts *questions)
{
    for (size_t i = 0; i < questions->count && i < MOST_GROUPS; i++) {
        const struct question_text *question = &questions->items[i];
        if (question->facts->corrects)
            fprintf(file, "\n<details><summary>%s</summary>\n", question_label(question));
        fprintf(file, "\n### %s ", marks[TONE_DOUBT]);
        put(file, "", question->sentence, "\n");
        for (size_t answer = 0; answer < question->answer_count; answer++)
            put_answer(file, question, answer);
        fputs(question->facts->corrects ? "\n</details>\n" : "", file);
    }
    put_rest(file, questions->count, MOST_GROUPS, "question");
}

static void put_fault_lines(FILE *file, const struct fault_lines *lines)
{
    fputs(lines->count ? "\n### Faults\n\n" : "", file);
    for (const struct fault_line *line = lines->items; line < lines->items + lines->count; line++)
        fprintf(file, "- %s **%s:** %s%s\n", marks[line->tone], line->label, line->word,
                line->rest);
}

static void put_grid(FILE *file, const struct grid *grid)
{
    size_t shown = 0;
    put(file, "\n| ", grid->title, " |");
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (grid->columns & BIT(symptom))
            put(file, " ", grid->headings[symptom], " |");
    fputs("\n|---|", file);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        fputs(grid->columns & BIT(symptom) ? "---|" : "", file);
    for (const struct grid_row *row = grid->rows; row < grid->rows + grid->row_count; row++) {
        if (!grid_row_matters(grid, row) || shown++ >= MOST_ROWS)
            continue;
        put(file, "\n| ", row->name, " |");
        for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
            const struct cell *cell = &row->cells[symptom];
            if (!(grid->columns & BIT(symptom)))
                continue;
            char *text = cell_text(cell);
            fprintf(file, " %s", cell->episode ? marks[cell->tone] : "");
            put(file, " ", cell->episode ? text : "", " |");
            free(text);
        }
    }
    fputc('\n', file);
    put_rest(file, shown, MOST_ROWS, "row");
}

static void put_grids(FILE *file, const struct outline *outline)
{
    size_t count = outline->grids.troubled;
    for (size_t i = 0; i < count && i < MOST_GRIDS; i++)
        put_grid(file, &outline->grids.items[i]);
    if (count)
        put(file, "\n(", outline->legend, ")\n");
    put_rest(file, count, MOST_GRIDS, "grid");
}

static void put_row(FILE *file, const json_t *row, size_t columns)
{
    for (size_t i = 0; i < columns; i++)
        put(file, "| ", json_string_value(json_array_get(row, i)), " ");
    fputs("|\n", file);
}

static void put_table(FILE *file, const struct table *table)
{
    const json_t *head = table->columns, *rows = table->rows;
    put(file, "\n### ", table->title, "\n\n");
    put_row(file, head, json_array_size(head));
    for (size_t i = 0; i < json_array_size(head); i++)
        fputs("|---", file);
    fputs("|\n", file);
    for (size_t i = 0; i < json_array_size(rows) && i < MOST_ROWS; i++)
        put_row(file, json_array_get(rows, i), json_array_size(head));
    put_rest(file, json_array_size(rows), MOST_ROWS, "row");
}

static void put_scope(FILE *file, const struct outline *outline)
{
    const json_t *assumed = outline->assumed;
    if (!outline->grids.count && !json_array_size(assumed))
        return;
    fputs("\n<details><summary>What this verdict rests on</summary>\n\n", file);
    if (outline->grids.count) {
        put(file, "- **Command:** ", outline->command, "\n");
        put(file, "- **Covered:** ", outline->covered, "\n");
        put_list(file, "- **Not covered:** ", outline->not_covered);
    }
    put_list(file, "- **Assumed:** ", assumed);
    fputs("\n</details>\n", file);
}

/* Any lines after the first quote the agent. */
static void put_problem(FILE *file, const char *problem)
{
    if (!problem)
        return;
    size_t len = strcspn(problem, "\n");
    char *first = xmemdup(problem, len);
    put(file, "\n> **Problem:** ", first, "\n");
    free(first);
    if (problem[len])
        put_block(file, "", problem + len + 1);
}

void markdown_report(FILE *file, const struct outline *outline)
{
    fprintf(file, "## %s retrytrap: %s\n", marks[verdict_tones[outline->status]],
            verdict_labels[outline->status]);
    put(file, "\n", outline->headline, "\n");
    if (outline->grids.count)
        put(file, "\n", outline->clean_run, "\n");
    put_problem(file, outline->problem);
    put_groups(file, outline, STANDING_FAILS, STANDING_UNKNOWN);
    put_questions(file, &outline->questions);
    put_fault_lines(file, &outline->faults);
    put_grids(file, outline);
    put_groups(file, outline, STANDING_UNCOUNTED, STANDING_NOTED);
    if (outline->table.rows)
        put_table(file, &outline->table);
    fputs(json_array_size(outline->notes) ? "\n### Notes\n\n" : "", file);
    put_list(file, "- ", outline->notes);
    put_scope(file, outline);
}
