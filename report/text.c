#include "report/text.h"

#include <stdlib.h>

enum { GAP = 3, ROW_NAME_WIDTH = 25, MOST_PLACES = 8 };
enum { MOST_GRIDS = 3, MOST_ROWS = 8, MOST_ALIKE = 3, MOST_QUESTIONS = 5 };

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Per symptom; 0 for the last, which needs no padding. Gives the width of the rows' names. */
static size_t measure_columns(const struct grid *grid, size_t widths[SYMPTOM_COUNT])
{
    size_t last = 0, first = larger(terminal_columns(grid->title), ROW_NAME_WIDTH);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        widths[symptom] =
            grid->headings[symptom] ? terminal_columns(grid->headings[symptom]) + GAP : 0;
        last = grid->columns & BIT(symptom) ? symptom : last;
    }
    for (const struct grid_row *row = grid->rows; row < grid->rows + grid->row_count; row++) {
        if (!grid_row_matters(grid, row))
            continue;
        first = larger(first, terminal_columns(row->name) + 2);
        for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
            char *text = cell_text(&row->cells[symptom]);
            widths[symptom] = larger(widths[symptom], terminal_columns(text) + GAP);
            free(text);
        }
    }
    widths[last] = 0;
    return first + GAP;
}

static void print_grid(const struct terminal *terminal, const struct grid *grid)
{
    size_t widths[SYMPTOM_COUNT], first = measure_columns(grid, widths), shown = 0;
    fputc('\n', terminal->file);
    terminal_text(terminal, grid->title, first);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (grid->columns & BIT(symptom))
            terminal_text(terminal, grid->headings[symptom], widths[symptom]);
    fputc('\n', terminal->file);
    for (const struct grid_row *row = grid->rows; row < grid->rows + grid->row_count; row++) {
        if (!grid_row_matters(grid, row) || shown++ >= MOST_ROWS)
            continue;
        fputs("  ", terminal->file);
        terminal_text(terminal, row->name, first - 2);
        for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
            const struct cell *cell = &row->cells[symptom];
            char *text = cell_text(cell);
            if (grid->columns & BIT(symptom))
                terminal_toned(terminal, cell->episode ? cell->tone : TONE_PLAIN, text,
                               widths[symptom]);
            free(text);
        }
        fputc('\n', terminal->file);
    }
    if (shown > MOST_ROWS)
        fprintf(terminal->file, "  and %zu more\n", shown - MOST_ROWS);
}

static void print_grids(const struct terminal *terminal, const struct outline *outline)
{
    size_t count = outline->grids.troubled;
    for (size_t i = 0; i < count && i < MOST_GRIDS; i++)
        print_grid(terminal, &outline->grids.items[i]);
    if (count)
        fprintf(terminal->file, "  (%s)\n", outline->legend);
    if (count > MOST_GRIDS)
        fprintf(terminal->file, "  and %zu more grid%s with trouble; --report html=FILE has all\n",
                count - MOST_GRIDS, plural(count - MOST_GRIDS));
}

static void print_fault_lines(const struct terminal *terminal, const struct fault_lines *lines,
                              size_t from, size_t to)
{
    for (const struct fault_line *line = lines->items + from; line < lines->items + to; line++) {
        fprintf(terminal->file, "%s: ", line->label);
        terminal_toned(terminal, line->tone, line->word, 0);
        fprintf(terminal->file, "%s\n", line->rest);
    }
}

void text_finding(const struct terminal *terminal, const struct finding_text *finding)
{
    terminal_labelled(terminal, "saw", finding->saw);
    terminal_labelled(terminal, "why", finding->why);
    terminal_labelled(terminal, "fix", finding->fix);
}

/* Where in the input the group's cases are, the one shown first, and each place once. */
static void print_places(const struct terminal *terminal, const struct group *group)
{
    struct map seen = { 0 };
    size_t count = 0, index;
    json_t *place;
    for (size_t i = 0; i <= group->part_count; i++) {
        const struct part_text *part = i ? group->parts[i - 1] : group->part;
        json_array_foreach (part->places, index, place) {
            const char *text = json_string_value(place);
            if (!text || map_get(&seen, digest_text(text)) != NOWHERE)
                continue;
            map_put(&seen, digest_text(text), count);
            if (count++ < MOST_PLACES)
                terminal_labelled(terminal, count == 1 ? "at" : "", text);
        }
    }
    map_release(&seen);
    if (count > MOST_PLACES)
        fprintf(terminal->file, "         and %zu more, which " REPORT_FILE " lists\n",
                count - MOST_PLACES);
}

/* The other tools of which the same is to be said. */
static void print_alike(const struct terminal *terminal, const struct group *group)
{
    size_t count = 0;
    while ((group = group->next_alike)) {
        if (count++ >= MOST_ALIKE)
            continue;
        char *where = group_where(group), *line = xformat("%s (%s)", group_title(group), where);
        terminal_labelled(terminal, count == 1 ? "also" : "", line);
        free(where);
        free(line);
    }
    if (count > MOST_ALIKE)
        fprintf(terminal->file, "         and %zu more\n", count - MOST_ALIKE);
}

static void print_heading(const struct terminal *terminal, const struct group *group, bool sweep)
{
    if (group->standing == STANDING_FAILS && !sweep)
        return;
    if (group->standing > STANDING_UNKNOWN) {
        fputs("note  ", terminal->file);
    } else {
        terminal_toned(terminal, standing_tones[group->standing],
                       group->standing == STANDING_FAILS ? verdict_labels[STATUS_FINDINGS]
                                                         : standing_phrases[group->standing],
                       0);
        fputs(sweep ? "  " : "", terminal->file);
    }
    terminal_text(terminal, sweep ? group_title(group) : "", 0);
    if (group->standing > STANDING_UNKNOWN && sweep)
        fprintf(terminal->file, " (%s: %s)",
                group->finding ? finding_name(group->finding->facts) : "unknown",
                standing_phrases[group->standing]);
    else if (group->standing > STANDING_UNKNOWN)
        fprintf(terminal->file, "%s (%s)", finding_name(group->finding->facts),
                standing_phrases[group->standing]);
    fputc('\n', terminal->file);
}

static void print_group(const struct terminal *terminal, const struct group *group, bool sweep)
{
    bool brief = sweep && group->standing == STANDING_NOTED;
    print_heading(terminal, group, sweep);
    if (!group->finding) {
        terminal_labelled(terminal, "why", group->part->unknown);
    } else if (brief) {
        terminal_labelled(terminal, "saw", group->finding->saw);
        terminal_labelled(terminal, "fix", group->finding->fix);
    } else {
        text_finding(terminal, group->finding);
    }
    char *where = group_where(group);
    terminal_labelled(terminal, "in", where);
    free(where);
    print_places(terminal, group);
    print_alike(terminal, group);
    if (group->part->rerun && !brief)
        terminal_command(terminal, "again", group->part->rerun);
}

/* Those whose standing is from `worst` to `best`. */
static void print_groups(const struct terminal *terminal, const struct outline *outline,
                         enum standing worst, enum standing best)
{
    bool sweep = result_is_sweep(outline->result);
    for (size_t i = 0; i < outline->group_count; i++) {
        const struct group *group = &outline->groups[i];
        if (group->standing < worst || group->standing > best || !outline_tells(outline, group))
            continue;
        if (sweep || i || group->standing != STANDING_FAILS)
            fputc('\n', terminal->file);
        print_group(terminal, group, sweep);
    }
}

static void print_answer(const struct terminal *terminal, const struct question_text *question,
                         size_t index)
{
    const struct answer_text *answer = &question->answers[index];
    bool says_where = !answer_goes_as_next(question, index);
    terminal_labelled(terminal, answer->code, answer->sentence);
    for (const struct paste_text *paste = answer->pastes;
         paste < answer->pastes + answer->paste_count; paste++) {
        terminal_lines(terminal, "           ", paste->lines, strlen(paste->lines));
        if (says_where)
            terminal_labelled(terminal, "paste", paste->where);
    }
    if (says_where && answer->command)
        terminal_command(terminal, "then", answer->command);
}

/* Those from `from` to `to`, or the first `most` of them. */
static void print_questions(const struct terminal *terminal, const struct outline *outline,
                            size_t from, size_t to, size_t most)
{
    for (size_t i = from; i < to && i - from < most; i++) {
        const struct question_text *question = &outline->questions.items[i];
        fputc('\n', terminal->file);
        terminal_toned(terminal, question->facts->corrects ? TONE_PLAIN : TONE_DOUBT,
                       question_label(question), 0);
        fputc('\n', terminal->file);
        terminal_labelled(terminal, "ask", question->sentence);
        for (size_t answer = 0; answer < question->answer_count; answer++)
            print_answer(terminal, question, answer);
    }
    if (to - from > most)
        fprintf(terminal->file, "  and %zu more, which `retrytrap init` writes from the result\n",
                to - from - most);
}

static void print_open_questions(const struct terminal *terminal, const struct outline *outline)
{
    print_questions(terminal, outline, 0, outline->questions.open, MOST_QUESTIONS);
}

static void print_upstreams(const struct terminal *terminal, const json_t *options)
{
    for (size_t i = 1; i < json_array_size(options); i++) {
        const char *value = json_string_value(json_array_get(options, i));
        if (value && text_equal(json_string_value(json_array_get(options, i - 1)), "--upstream"))
            terminal_labelled(terminal, "at", value);
    }
}

static const char *entry_at(const json_t *row, size_t column)
{
    const char *text = json_string_value(json_array_get(row, column));
    return text ? text : "";
}

static void print_table(const struct terminal *terminal, const struct table *table)
{
    const json_t *head = table->columns, *rows = table->rows;
    size_t columns = json_array_size(head), *widths = xcalloc(columns + 1, sizeof(*widths));
    for (size_t row = 0; row <= json_array_size(rows); row++)
        for (size_t i = 0; i + 1 < columns; i++) {
            const char *text = entry_at(row ? json_array_get(rows, row - 1) : head, i);
            widths[i] = larger(widths[i], terminal_columns(text) + GAP);
        }
    terminal_text(terminal, table->title, 0);
    for (size_t row = 0; row <= json_array_size(rows); row++) {
        fputs("\n  ", terminal->file);
        for (size_t i = 0; i < columns; i++)
            terminal_text(terminal, entry_at(row ? json_array_get(rows, row - 1) : head, i),
                          widths[i]);
    }
    fputc('\n', terminal->file);
    free(widths);
}

static void print_sentences(const struct terminal *terminal, const char *heading, const char *label,
                            const json_t *sentences)
{
    for (size_t i = 0; i < json_array_size(sentences); i++) {
        fputs(i ? "" : heading, terminal->file);
        terminal_labelled(terminal, label, entry_at(sentences, i));
    }
}

void text_verdict(const struct terminal *terminal, const struct outline *outline)
{
    terminal_toned(terminal, verdict_tones[outline->status], verdict_labels[outline->status], 0);
}

static void print_headline(const struct terminal *terminal, const struct outline *outline,
                           bool with_verdict)
{
    if (with_verdict) {
        text_verdict(terminal, outline);
        fputs("  ", terminal->file);
    }
    terminal_text(terminal, outline->headline, 0);
    fputc('\n', terminal->file);
}

static void print_sweep(const struct terminal *terminal, const struct outline *outline)
{
    const struct fault_lines *faults = &outline->faults;
    bool failed = outline->status == STATUS_FINDINGS;
    fprintf(terminal->file, "%s\n%s", outline->clean_run, failed ? "" : "\n");
    if (!failed)
        print_headline(terminal, outline, true);
    print_groups(terminal, outline, STANDING_FAILS, STANDING_UNKNOWN);
    print_open_questions(terminal, outline);
    fputs(failed || faults->count ? "\n" : "", terminal->file);
    print_fault_lines(terminal, faults, 0, failed ? faults->tried : faults->count);
    if (failed)
        print_headline(terminal, outline, false);
    print_grids(terminal, outline);
    if (outline->table.rows) {
        fputc('\n', terminal->file);
        print_table(terminal, &outline->table);
    }
    print_groups(terminal, outline, STANDING_UNCOUNTED, STANDING_NOTED);
}

static void print_cases(const struct terminal *terminal, const struct outline *outline)
{
    if (outline->table.rows) {
        print_table(terminal, &outline->table);
        fputc('\n', terminal->file);
    }
    print_headline(terminal, outline, true);
    print_groups(terminal, outline, STANDING_FAILS, STANDING_UNKNOWN);
    print_open_questions(terminal, outline);
    print_groups(terminal, outline, STANDING_UNCOUNTED, STANDING_NOTED);
}

void text_report(const struct terminal *terminal, const struct outline *outline)
{
    if (outline->result->part_count || outline->status == STATUS_FINDINGS || !outline->problem)
        (result_is_sweep(outline->result) ? print_sweep : print_cases)(terminal, outline);
    else
        print_open_questions(terminal, outline);
    print_questions(terminal, outline, outline->questions.open, outline->questions.count, 1);
    print_sentences(terminal, "\n", "note", outline->notes);
    if (!outline->covered) {
        print_sentences(terminal, "\nassumed\n", "that", outline->assumed);
    } else if (outline->status == STATUS_PASSED) {
        fputs("\ncovered\n", terminal->file);
        terminal_labelled(terminal, "yes", outline->covered);
        print_upstreams(terminal, outline->result->options);
        print_sentences(terminal, "", "not", outline->not_covered);
        print_sentences(terminal, "assumed\n", "that", outline->assumed);
    }
}

void text_plan(const struct terminal *terminal, const struct outline *outline)
{
    size_t count = outline->result->part_count;
    fprintf(terminal->file, "%s\n", outline->clean_run);
    for (size_t at = 1; at <= count; at++) {
        fprintf(terminal->file, "%5zu  ", outline->parts[at].facts->id);
        terminal_text(terminal, outline->parts[at].title, 0);
        fputc('\n', terminal->file);
    }
    print_fault_lines(terminal, &outline->faults, outline->faults.tried, outline->faults.count);
    fprintf(terminal->file, "%zu episode%s planned, and any follow-ups; none was run or judged\n",
            count, plural(count));
    const struct estimate *estimate = &outline->result->estimate;
    fprintf(terminal->file, "going by the clean run, they take about %s",
            duration_format(estimate->time).text);
    if (estimate->model_calls >= 0)
        fprintf(terminal->file, " and %lld live model calls", (long long)estimate->model_calls);
    fputc('\n', terminal->file);
}
