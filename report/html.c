#include "report/html.h"

#include "report/diagram.h"
#include "report/markup.h"
#include "report/readable.h"

#include <stdlib.h>
#include <string.h>

/* Episodes past this many stay unparsed text until the script shows them, so that the page of a
 * large run opens quickly. */
enum { EAGER_EPISODES = 300 };

static void put_command(FILE *file, const struct part_text *part)
{
    if (part->rerun)
        markup(file, "<dt>again</dt><dd><pre class=\"command\">%l</pre></dd>", part->rerun);
}

static void put_finding(FILE *file, const struct finding_text *finding)
{
    markup(file,
           "<dt>saw</dt><dd>%s</dd><dt>why</dt><dd>%s</dd>"
           "<dt class=\"fix\">fix</dt><dd class=\"fix\">%s</dd>",
           finding->saw, finding->why, finding->fix);
}

static void put_items(FILE *file, const char *item, const json_t *sentences)
{
    for (size_t i = 0; i < json_array_size(sentences); i++)
        markup(file, item, json_array_get(sentences, i));
}

/* An agent is expected to give up in a follow-up, and so to leave its write undone. */
static size_t shown_total(const struct result *result, enum total total)
{
    if (total == TOTAL_UNRESOLVED)
        return result_gave_up(result);
    size_t count = result_total(result, total);
    for (size_t i = 0; total == TOTAL_OMISSIONS && i < result->part_count; i++) {
        const struct part *part = &result->parts[i];
        count -= part->plan.follow_up && !part->uncounted && part->totals & BIT(TOTAL_OMISSIONS) &&
                 part->totals & BIT(TOTAL_UNRESOLVED);
    }
    return count;
}

static void put_totals(FILE *file, const struct result *result)
{
    fputs("<ul class=\"totals\">", file);
    for (const enum total *total = result_totals(result); *total != TOTAL_COUNT; total++) {
        enum tone tone = *total == TOTAL_DUPLICATES || *total == TOTAL_LOST ? TONE_BAD
                         : *total == TOTAL_UNSUPPORTED                      ? TONE_RISKY
                         : *total == TOTAL_UNKNOWN                          ? TONE_DOUBT
                         : *total == TOTAL_EXACT                            ? TONE_GOOD
                                                                            : TONE_PLAIN;
        size_t count = shown_total(result, *total);
        char *label = text_replace(total_names[*total], "_", " ");
        markup(file, "<li class=\"%s\">%s <b>%z</b></li>", count ? tone_classes[tone] : "zero",
               label, count);
        free(label);
    }
    fputs("</ul>", file);
}

static void put_header(FILE *file, const struct outline *outline)
{
    markup(file,
           "<header class=\"stack\"><p class=\"brand\">%s</p>"
           "<div class=\"lead\"><b class=\"verdict %s\">%s</b><h1>%s</h1></div>",
           outline->command, tone_classes[verdict_tones[outline->status]],
           verdict_labels[outline->status], outline->headline);
    if (outline->problem)
        markup(file, "<p class=\"problem doubt\">%l</p>", outline->problem);
    if (outline->result->part_count || !outline->problem)
        put_totals(file, outline->result);
    fputs("</header>\n", file);
}

static void put_cell(FILE *file, const struct cell *cell)
{
    if (!cell->episode) {
        fputs("<td></td>", file);
        return;
    }
    char *text = cell_text(cell), *aside = strstr(text, " (");
    if (aside)
        *aside++ = '\0';
    markup(file, "<td><a class=\"cell %s\" href=\"#episode-%z\">%s", tone_classes[cell->tone],
           cell->episode->id, text);
    markup(file, aside ? " <small>%s</small></a></td>" : "</a></td>", aside);
    free(text);
}

static void put_grid(FILE *file, const struct grid *grid)
{
    markup(file,
           "<div class=\"scroll\"><table class=\"grid\"><caption>%s</caption><thead><tr><td></td>",
           grid->title);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (grid->columns & BIT(symptom))
            markup(file, "<th scope=\"col\">%s</th>", grid->headings[symptom]);
    fputs("</tr></thead><tbody>", file);
    for (const struct grid_row *row = grid->rows; row < grid->rows + grid->row_count; row++) {
        if (!row->name)
            continue;
        markup(file, "<tr><th scope=\"row\">%s</th>", row->name);
        for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
            if (grid->columns & BIT(symptom))
                put_cell(file, &row->cells[symptom]);
        fputs("</tr>", file);
    }
    fputs("</tbody></table></div>\n", file);
}

static void put_grids(FILE *file, const struct outline *outline)
{
    const struct grids *grids = &outline->grids;
    size_t fine = grids->count - grids->troubled;
    if (!grids->count)
        return;
    fputs("<section class=\"card stack grids\" aria-label=\"Episodes\">", file);
    for (size_t i = 0; i < grids->count; i++) {
        if (i == grids->troubled)
            markup(file,
                   "<details%s><summary>%z grid%s with nothing that counts against the "
                   "agent</summary>",
                   grids->count == 1 ? " open" : "", fine, plural(fine));
        put_grid(file, &grids->items[i]);
    }
    fputs(fine ? "</details>" : "", file);
    markup(file,
           "<p class=\"soft\">A row is what happened, or to which call; a column is what the agent "
           "saw; and %s. Amber marks a finding that did no harm this time, such as a lucky retry. "
           "An <i>exact</i> episode made each write once and finished. One with an <i>omission</i> "
           "left a write undone, whether or not it said so. Where every attempt is made to fail, "
           "giving up is expected, so the counts at the top leave that out.</p></section>\n",
           outline->legend);
}

static void put_fault_lines(FILE *file, const struct outline *outline)
{
    const struct fault_lines *lines = &outline->faults;
    if (!lines->count)
        return;
    markup(
        file,
        "<section class=\"card stack faults\"><h2>Faults <span class=\"soft\">%s</span></h2><dl>",
        outline->clean_run);
    for (const struct fault_line *line = lines->items; line < lines->items + lines->count; line++)
        markup(file, "<dt>%s</dt><dd><b class=\"%s\">%s</b>%s</dd>", line->label,
               tone_classes[line->tone], line->word, line->rest);
    fputs("</dl></section>\n", file);
}

/* Every case with this cause, and where it is in the input. */
static void put_cases(FILE *file, const struct group *group, const char *where)
{
    markup(file, "<details%s><summary>%s</summary><ul>", group->part_count == 1 ? " open" : "",
           where);
    for (size_t i = 0; i < group->part_count; i++) {
        markup(file, "<li>%s", group->part_count > 1 ? group->parts[i]->title : "");
        put_items(file, "<samp>%j</samp>", group->parts[i]->places);
        fputs("</li>", file);
    }
    fputs("</ul></details>", file);
}

static void put_group(FILE *file, const struct group *group, bool sweep)
{
    markup(file,
           "<section class=\"card stack finding %s\"><h2 class=\"row\"><span class=\"tag\">%s"
           "</span>%s <span class=\"soft\">%s</span></h2><dl>",
           tone_classes[standing_tones[group->standing]],
           group->finding ? finding_name(group->finding->facts) : "unknown", group_title(group),
           standing_phrases[group->standing]);
    if (group->finding)
        put_finding(file, group->finding);
    else
        markup(file, "<dt>why</dt><dd>%l</dd>", group->part->unknown);
    char *where = group_where(group);
    fputs("<dt>in</dt><dd>", file);
    if (sweep)
        markup(file, "<a href=\"#episode-%z\">%s</a>", group->part->facts->id, where);
    else
        put_cases(file, group, where);
    free(where);
    fputs("</dd>", file);
    for (const struct group *other = group->next_alike; other; other = other->next_alike)
        markup(file, "<dt>also</dt><dd><a href=\"#episode-%z\">%s</a></dd>", other->part->facts->id,
               group_title(other));
    put_command(file, group->part);
    fputs("</dl></section>\n", file);
}

/* Those whose standing is from `worst` to `best`. */
static void put_groups(FILE *file, const struct outline *outline, enum standing worst,
                       enum standing best)
{
    for (size_t i = 0; i < outline->group_count; i++) {
        const struct group *group = &outline->groups[i];
        if (group->standing >= worst && group->standing <= best && outline_tells(outline, group))
            put_group(file, group, result_is_sweep(outline->result));
    }
}

static void put_answer(FILE *file, const struct question_text *question, size_t index)
{
    const struct answer_text *answer = &question->answers[index];
    bool says_where = !answer_goes_as_next(question, index);
    markup(file, "<dt>%s</dt><dd>%s</dd>", answer->code, answer->sentence);
    for (size_t i = 0; i < answer->paste_count; i++) {
        markup(file, "<dt></dt><dd><pre class=\"command\">%l</pre></dd>", answer->pastes[i].lines);
        if (says_where)
            markup(file, "<dt>paste</dt><dd>%s</dd>", answer->pastes[i].where);
    }
    if (says_where && answer->command)
        markup(file, "<dt>then</dt><dd><pre class=\"command\">%l</pre></dd>", answer->command);
}

static void put_questions(FILE *file, const struct question_texts *questions)
{
    for (size_t i = 0; i < questions->count; i++) {
        const struct question_text *question = &questions->items[i];
        bool corrects = question->facts->corrects;
        markup(file,
               corrects ? "<details class=\"card question\"><summary>%s: %s</summary><dl>"
                        : "<section class=\"card stack question doubt\"><h2 class=\"row\">"
                          "<span class=\"tag\">%s</span>%s</h2><dl>",
               question_label(question), question->sentence);
        for (size_t answer = 0; answer < question->answer_count; answer++)
            put_answer(file, question, answer);
        fputs(corrects ? "</dl></details>\n" : "</dl></section>\n", file);
    }
}

static void put_table(FILE *file, const struct table *table)
{
    markup(file,
           "<section class=\"card scroll\"><table class=\"data\"><caption>%s</caption><thead><tr>",
           table->title);
    put_items(file, "<th scope=\"col\">%j</th>", table->columns);
    fputs("</tr></thead><tbody>", file);
    for (size_t i = 0; i < json_array_size(table->rows); i++) {
        fputs("<tr>", file);
        put_items(file, "<td>%j</td>", json_array_get(table->rows, i));
        fputs("</tr>", file);
    }
    fputs("</tbody></table></section>\n", file);
}

static void put_scope(FILE *file, const struct outline *outline)
{
    const json_t *assumed = outline->assumed;
    if (json_array_size(outline->notes)) {
        fputs("<section class=\"card stack\"><h2>Worth knowing</h2><dl>", file);
        put_items(file, "<dt>note</dt><dd>%j</dd>", outline->notes);
        fputs("</dl></section>\n", file);
    }
    if (!outline->grids.count && !json_array_size(assumed))
        return;
    fputs("<section class=\"card stack scope\"><h2>What this verdict rests on</h2><dl>", file);
    if (outline->grids.count) {
        markup(file, "<dt>covered</dt><dd>%s</dd>", outline->covered);
        put_items(file, "<dt>not covered</dt><dd>%j</dd>", outline->not_covered);
    }
    put_items(file, "<dt>assumed</dt><dd>%j</dd>", assumed);
    fputs("</dl></section>\n", file);
}

static void put_episode_heading(FILE *file, const struct part_text *part,
                                const struct part_text *before, const struct part_text *after)
{
    markup(file, "<div class=\"row\"><span class=\"soft\">episode %z</span>", part->facts->id);
    if (part->facts->id) {
        const struct cell cell = episode_cell(part->facts);
        markup(file, "<span class=\"tag %s\">%s</span>", tone_classes[cell.tone], cell.text);
    }
    fputs("<nav>", file);
    if (before)
        markup(file, "<a rel=\"prev\" href=\"#episode-%z\">%s</a>", before->facts->id,
               before->facts->id ? "previous" : "clean run");
    if (after)
        markup(file, "<a rel=\"next\" href=\"#episode-%z\">next</a>", after->facts->id);
    markup(file, "</nav></div><h2>%s</h2>", part->title);
    if (part->facts->plan.replayed)
        fputs("<p class=\"problem plain\">Replayed, not run: these are the steps of the same "
              "episode in the late world.</p>",
              file);
    if (part->unknown)
        markup(file, "<p class=\"problem doubt\">Not judged: %l</p>", part->unknown);
}

static void put_episode_findings(FILE *file, const struct part_text *part)
{
    size_t count = part->facts->finding_count;
    if (!count && !part->rerun)
        return;
    markup(file, count ? "<details><summary>%z finding%s" : "<details><summary>How to run it again",
           count, plural(count));
    markup(file, "%s</summary><dl>", count && part->rerun ? ", and how to run it again" : "");
    for (size_t i = 0; i < count; i++) {
        const struct finding_text *finding = &part->findings[i];
        markup(file,
               "<dt class=\"code %s\"><span class=\"tag\">%s</span></dt>"
               "<dd class=\"code soft\">%s</dd>",
               tone_classes[standing_tones[finding->facts->standing]], finding_name(finding->facts),
               standing_phrases[finding->facts->standing]);
        put_finding(file, finding);
    }
    put_command(file, part);
    fputs("</dl></details>", file);
}

static void put_episode(FILE *file, const struct part_text *part, struct shards *stored)
{
    struct error err;
    const struct recovery *recovery = &part->facts->recovery;
    struct timeline *timeline = stored ? shards_timeline_new(stored, part->facts, &err) : NULL;
    if (timeline)
        diagram_steps(file, recovery, timeline);
    else if (stored)
        markup(file, "<p class=\"soft\">No steps to show: %s</p>", err.message);
    if (recovery->decided)
        diagram_replay(file, part->facts);
    if (recovery->by_server)
        fputs("<p>The retry was made by the tool's server, not by the agent.</p>", file);
    if (recovery->key_dropped_by)
        markup(file, "<p>The server behind %s dropped the agent's key.</p>",
               recovery->key_dropped_by);
    put_episode_findings(file, part);
    json_t *output = timeline ? output_readable_new(timeline->output) : NULL;
    if (json_string_length(output))
        markup(file, "<details><summary>The agent's output</summary><pre>%j</pre></details>",
               output);
    json_decref(output);
    timeline_free(timeline);
}

static void put_viewer(FILE *file, const struct outline *outline, struct shards *stored)
{
    const struct part *first = outline_first_look(outline);
    size_t count = outline->result->part_count;
    fputs("<div class=\"viewer card\" role=\"region\" aria-label=\"Step by step\">\n", file);
    for (size_t at = 0; at <= count; at++) {
        const struct part_text *part = &outline->parts[at];
        bool open = part->facts == first, eager = at <= EAGER_EPISODES || open;
        markup(file,
               eager ? "<article id=\"episode-%z\" class=\"%s\" tabindex=\"-1\">"
                     : "<script id=\"episode-%z\" type=\"text/html\">",
               part->facts->id, open ? "open" : "");
        put_episode_heading(file, part, at ? part - 1 : NULL, at < count ? part + 1 : NULL);
        put_episode(file, part, stored);
        fputs(eager ? "</article>\n" : "</script>\n", file);
    }
    fputs("</div>\n", file);
}

void html_report(FILE *file, const struct outline *outline, struct shards *stored)
{
    bool sweep = result_is_sweep(outline->result);
    markup(file,
           "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
           "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
           "<title>%s %s: %s</title>\n",
           outline->result->agent ? outline->result->agent : "retrytrap",
           verdict_labels[outline->status], outline->headline);
    fprintf(file, "<style>\n%s%s</style></head><body>\n", embedded_find(page_files, "page")->data,
            embedded_find(page_files, "report")->data);
    put_header(file, outline);
    markup(file, "<main class=\"%s\"><div class=\"stack overview\">\n",
           outline->grids.count ? "split" : "single");
    put_groups(file, outline, STANDING_FAILS, STANDING_UNKNOWN);
    put_questions(file, &outline->questions);
    put_fault_lines(file, outline);
    put_grids(file, outline);
    put_groups(file, outline, STANDING_UNCOUNTED, STANDING_NOTED);
    if (outline->table.rows)
        put_table(file, &outline->table);
    put_scope(file, outline);
    fputs("</div>\n", file);
    if (sweep)
        put_viewer(file, outline, stored);
    fprintf(file, "</main>\n<script type=\"module\">\n%s</script></body></html>\n",
            embedded_find(page_files, "viewer")->data);
}
