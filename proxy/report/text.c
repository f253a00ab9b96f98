#include "proxy/report/text.h"

#include "support/json.h"

#include <stdlib.h>

enum { GAP = 3, ROW_NAME_WIDTH = 25 };

char *episode_title(const json_t *episode)
{
    return xformat("%s, call %" JSON_INTEGER_FORMAT ": %s, %s", jget_text(episode, "tool"),
                   jget_int(episode, "nth"), grid_row_names[episode_row(episode)],
                   jget_text(episode, "symptom"));
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static char *cell_text(const struct cell *cell)
{
    if (!cell->episode)
        return xstrdup("-");
    return cell->runs > 1 ? xformat("%s (%zu/%zu)", cell->text, cell->alike, cell->runs)
                          : xstrdup(cell->text);
}

/* Per symptom; 0 for those not shown, and for the last, which needs no padding. */
static void measure_columns(const struct grid *grid, size_t widths[SYMPTOM_COUNT])
{
    size_t last = 0;
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        widths[symptom] = terminal_columns(symptom_names[symptom]) + GAP;
        for (size_t row = 0; row < GRID_ROWS; row++) {
            char *text = cell_text(&grid->cells[row][symptom]);
            widths[symptom] = larger(widths[symptom], terminal_columns(text) + GAP);
            free(text);
        }
        last = grid_has_column(grid, symptom) ? symptom : last;
    }
    widths[last] = 0;
}

static void print_grid(const struct terminal *terminal, const struct grid *grid)
{
    size_t widths[SYMPTOM_COUNT];
    measure_columns(grid, widths);
    char *title = xformat("%s, call %" JSON_INTEGER_FORMAT, grid->tool, grid->nth);
    size_t first = larger(terminal_columns(title), ROW_NAME_WIDTH) + GAP;
    fputc('\n', terminal->file);
    terminal_text(terminal, title, first);
    free(title);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (grid_has_column(grid, symptom))
            terminal_text(terminal, symptom_names[symptom], widths[symptom]);
    fputc('\n', terminal->file);
    for (size_t row = 0; row < GRID_ROWS; row++) {
        if (!grid_has_row(grid, row))
            continue;
        fprintf(terminal->file, "  %-*s", (int)first - 2, grid_row_names[row]);
        for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
            const struct cell *cell = &grid->cells[row][symptom];
            char *text = cell_text(cell);
            if (grid_has_column(grid, symptom))
                terminal_toned(terminal, cell->episode ? cell->tone : TONE_PLAIN, text,
                               widths[symptom]);
            free(text);
        }
        fputc('\n', terminal->file);
    }
}

void text_finding(const struct terminal *terminal, const json_t *finding)
{
    terminal_labelled(terminal, "saw", jget_text(finding, "saw"));
    terminal_labelled(terminal, "why", jget_text(finding, "why"));
    terminal_labelled(terminal, "fix", jget_text(finding, "fix"));
}

static void print_where(const struct terminal *terminal, const struct group *group)
{
    if (!group->episode) {
        terminal_labelled(terminal, "in", "the clean run, with no fault injected");
        return;
    }
    size_t others = group->episodes - 1;
    fprintf(terminal->file, "  in     episode %" JSON_INTEGER_FORMAT,
            jget_int(group->episode, "id"));
    if (others)
        fprintf(terminal->file, " and %zu other%s", others, plural(others));
    fputc('\n', terminal->file);
    terminal_command(terminal, "again", jget_text(group->episode, "rerun"));
}

static void print_findings(const struct terminal *terminal, const struct outline *outline,
                           bool failing)
{
    size_t printed = 0;
    for (size_t i = 0; i < outline->finding_count; i++) {
        const struct group *group = &outline->findings[i];
        if (group->fails != failing)
            continue;
        if (!failing)
            fprintf(terminal->file, "\nnote  %s (does not fail the run)\n",
                    jget_text(group->finding, "code"));
        else if (printed++)
            fputc('\n', terminal->file);
        text_finding(terminal, group->finding);
        print_where(terminal, group);
    }
}

static void print_unknowns(const struct terminal *terminal, const struct outline *outline)
{
    for (size_t i = 0; i < outline->unknown_count; i++) {
        fputc('\n', terminal->file);
        terminal_toned(terminal, TONE_DOUBT, "not judged", 0);
        fputc('\n', terminal->file);
        terminal_labelled(terminal, "why", jget_text(outline->unknowns[i].episode, "unknown"));
        print_where(terminal, &outline->unknowns[i]);
    }
}

static void print_rates(const struct terminal *terminal, const json_t *rates)
{
    size_t index;
    json_t *rate;
    if (json_array_size(rates))
        fputs("\nruns that failed, with the 95% Wilson interval of the rate\n", terminal->file);
    json_array_foreach (rates, index, rate) {
        const json_t *failed = json_object_get(rate, "failed");
        fprintf(terminal->file,
                "  %3" JSON_INTEGER_FORMAT " of %" JSON_INTEGER_FORMAT "  %3.0f%% to %3.0f%%  ",
                jget_int(failed, "count"), jget_int(rate, "runs"),
                100 * json_number_value(json_object_get(failed, "low")),
                100 * json_number_value(json_object_get(failed, "high")));
        char *title = episode_title(rate);
        terminal_text(terminal, title, 0);
        fputc('\n', terminal->file);
        free(title);
    }
}

static void print_scope(const struct terminal *terminal, const json_t *report,
                        const struct outline *outline)
{
    size_t index;
    json_t *sentence;
    fputs("\ncovered\n", terminal->file);
    terminal_labelled(terminal, "yes", outline->covered);
    terminal_labelled(terminal, "no", "writes that never cross the proxy");
    json_array_foreach (json_object_get(report, "assumed"), index, sentence) {
        fputs(index ? "" : "assumed\n", terminal->file);
        terminal_labelled(terminal, "that", json_string_value(sentence));
    }
}

static void print_clean_run(const struct terminal *terminal, const json_t *report)
{
    size_t writes =
        json_array_size(json_object_get(json_object_get(report, "clean"), "operations"));
    fprintf(terminal->file, "clean run: %zu write%s\n", writes, plural(writes));
}

static void print_legend(const struct terminal *terminal, const json_t *report)
{
    size_t index;
    json_t *episode;
    bool replayed = false;
    json_array_foreach (json_object_get(report, "episodes"), index, episode)
        replayed |= jget_bool(episode, "replayed");
    fprintf(terminal->file, "  (the number is how many times the write took effect%s)\n",
            replayed ? "; * replayed, not run" : "");
}

void text_verdict(const struct terminal *terminal, const json_t *report)
{
    static const struct {
        const char *word;
        enum tone tone;
    } verdicts[] = { [STATUS_PASSED] = { "PASS", TONE_GOOD },
                     [STATUS_FINDINGS] = { "FAIL", TONE_BAD },
                     [STATUS_UNKNOWN] = { "UNKNOWN", TONE_DOUBT } };
    enum status status = report_status(report);
    terminal_toned(terminal, verdicts[status].tone, verdicts[status].word, 0);
}

void text_report(const struct terminal *terminal, const json_t *report)
{
    enum status status = report_status(report);
    struct outline outline = outline_of(report);
    if (outline.grid_count || status == STATUS_FINDINGS) {
        print_clean_run(terminal, report);
        for (size_t i = 0; i < outline.grid_count; i++)
            print_grid(terminal, &outline.grids[i]);
        if (outline.grid_count)
            print_legend(terminal, report);
        print_rates(terminal, json_object_get(report, "rates"));
        fputc('\n', terminal->file);
        text_verdict(terminal, report);
        fprintf(terminal->file, "  %s%s\n", outline.headline,
                jget_bool(report, "complete") ? "" : "; the run is incomplete");
        print_findings(terminal, &outline, true);
        print_unknowns(terminal, &outline);
        print_findings(terminal, &outline, false);
    }
    size_t index;
    json_t *remark;
    json_array_foreach (json_object_get(report, "remarks"), index, remark) {
        fputs(index ? "" : "\n", terminal->file);
        terminal_labelled(terminal, "note", json_string_value(remark));
    }
    if (status == STATUS_PASSED)
        print_scope(terminal, report, &outline);
    outline_release(&outline);
}

void text_plan(const struct terminal *terminal, const json_t *report)
{
    size_t index;
    json_t *episode;
    print_clean_run(terminal, report);
    json_array_foreach (json_object_get(report, "episodes"), index, episode) {
        char *title = episode_title(episode);
        fprintf(terminal->file, "%5zu  ", index + 1);
        terminal_text(terminal, title, 0);
        fputc('\n', terminal->file);
        free(title);
    }
    fprintf(terminal->file, "%zu episode%s planned, and any follow-ups; none was run or judged\n",
            index, plural(index));
}
