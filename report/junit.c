#include "report/junit.h"

#include "report/markup.h"

/* A duplicate shows the harm that the retry beside it only risked. NULL if none fails. */
static const struct finding_text *worst_finding(const struct part_text *part)
{
    const struct finding_text *worst = NULL;
    for (size_t i = 0; i < part->facts->finding_count; i++) {
        const struct finding *finding = part->findings[i].facts;
        if (finding->standing == STANDING_FAILS && (!worst || finding->code == FINDING_DUPLICATE))
            worst = &part->findings[i];
    }
    return worst;
}

/* A restart that would fail the run, or leave it unknown, if restarts counted. */
static bool is_set_aside(const struct part *part)
{
    for (size_t i = 0; i < part->finding_count; i++)
        if (part->findings[i].standing == STANDING_UNCOUNTED)
            return true;
    return part->uncounted && part->unknown.code;
}

static void put_details(FILE *file, const struct part_text *part)
{
    size_t index;
    json_t *item;
    for (size_t i = 0; i < part->facts->finding_count; i++) {
        const struct finding_text *finding = &part->findings[i];
        markup(file, "%s (%s)\n  saw  %s\n  why  %s\n  fix  %s\n", finding_name(finding->facts),
               standing_phrases[finding->facts->standing], finding->saw, finding->why,
               finding->fix);
    }
    if (part->unknown)
        markup(file, "not judged: %s\n", part->unknown);
    json_array_foreach (part->places, index, item)
        markup(file, "at: %j\n", item);
    if (part->rerun)
        markup(file, "again: %l\n", part->rerun);
}

/* A CI server pools the files of a job, so the class tells a project's agents apart. */
static void put_class(FILE *file, const struct outline *outline, const char *tool)
{
    fputs("    <testcase classname=\"", file);
    if (outline->result->agent)
        markup(file, "%s: ", outline->result->agent);
    markup(file, "%s\"", tool ? tool : "retrytrap");
}

/* Names are the same from run to run, so that a CI server can follow them, and no two are alike,
 * since some servers would show only the last. */
static void open_case(FILE *file, const struct outline *outline, const struct part_text *part,
                      struct map *names)
{
    const char *label = part->facts->plan.label;
    struct digest name = digest_pair(digest_text(label ? label : ""), digest_text(part->title));
    size_t earlier = map_get(names, name);
    size_t number = earlier == NOWHERE ? 1 : earlier + 1;
    map_put(names, name, number);
    put_class(file, outline, part->facts->tool);
    markup(file, " name=\"%s%s%s", label ? label : "", label ? ": " : "", part->title);
    markup(file, number > 1 ? " (%z)\">" : "\">", number);
}

static void put_case(FILE *file, const struct outline *outline, const struct part_text *part,
                     struct map *names)
{
    const struct finding_text *worst = worst_finding(part);
    const char *element = NULL;
    open_case(file, outline, part, names);
    if (is_set_aside(part->facts))
        markup(file, "<%s message=\"%s\">", element = "skipped",
               standing_phrases[STANDING_UNCOUNTED]);
    else if (worst)
        markup(file, "<%s type=\"%s\" message=\"%s\">", element = "failure",
               finding_name(worst->facts), worst->saw);
    else if (part->unknown)
        markup(file, "<%s type=\"unknown\" message=\"%s\">", element = "error", part->unknown);
    else if (part->facts->finding_count)
        markup(file, "<%s>", element = "system-out");
    if (element) {
        put_details(file, part);
        markup(file, "</%s>", element);
    }
    fputs("</testcase>\n", file);
}

static void put_whole(FILE *file, const struct outline *outline, const char *headline)
{
    put_class(file, outline, NULL);
    fputs(" name=\"the run as a whole\">", file);
    if (outline->status != STATUS_PASSED)
        markup(file, "<error type=\"unknown\" message=\"%s\">%l</error>", headline,
               outline->problem);
    fputs("</testcase>\n", file);
}

static void put_question(FILE *file, const struct question_text *question)
{
    markup(file, "%s: %s\n", question_label(question), question->sentence);
    for (const struct answer_text *answer = question->answers;
         answer < question->answers + question->answer_count; answer++) {
        markup(file, "%s: %s\n", answer->code, answer->sentence);
        for (size_t i = 0; i < answer->paste_count; i++)
            markup(file, "paste %s:\n%l", answer->pastes[i].where, answer->pastes[i].lines);
        if (answer->command)
            markup(file, "then: %l\n", answer->command);
    }
}

static void put_remarks(FILE *file, const struct outline *outline)
{
    size_t index;
    json_t *sentence;
    markup(file, "    <system-out>%s  %s\n", verdict_labels[outline->status], outline->headline);
    for (size_t i = 0; i < outline->faults.count; i++) {
        const struct fault_line *line = &outline->faults.items[i];
        markup(file, "%s: %s%s\n", line->label, line->word, line->rest);
    }
    for (size_t i = 0; i < outline->questions.count; i++)
        put_question(file, &outline->questions.items[i]);
    json_array_foreach (outline->notes, index, sentence)
        markup(file, "note: %j\n", sentence);
    json_array_foreach (outline->assumed, index, sentence)
        markup(file, "assumed: %j\n", sentence);
    fputs("</system-out>\n", file);
}

void junit_report(FILE *file, const struct outline *outline)
{
    const struct result *result = outline->result;
    size_t first = result->clean.finding_count ? 0 : 1;
    size_t tests = result->part_count + 1 - first, failures = 0, errors = 0, skipped = 0;
    for (size_t at = first; at <= result->part_count; at++) {
        const struct part *part = result_part(result, at);
        skipped += is_set_aside(part);
        failures += part_status(part) == STATUS_FINDINGS;
        errors += part_status(part) == STATUS_UNKNOWN && !part->uncounted;
    }
    bool passed = outline->status == STATUS_PASSED;
    bool with_whole =
        !tests || outline->problem || !result->complete || (!passed && !failures && !errors);
    tests += with_whole;
    errors += with_whole && !passed;

    struct map names = { 0 };
    markup(file,
           "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
           "<testsuites name=\"retrytrap\" tests=\"%z\" failures=\"%z\" errors=\"%z\">\n"
           "  <testsuite name=\"retrytrap %s\" tests=\"%z\" failures=\"%z\" errors=\"%z\" "
           "skipped=\"%z\">\n",
           tests, failures, errors, result->is_check ? "check" : result_kind_names[result->kind],
           tests, failures, errors, skipped);
    if (with_whole)
        put_whole(file, outline, outline->headline);
    for (size_t at = first; at <= result->part_count; at++)
        put_case(file, outline, &outline->parts[at], &names);
    put_remarks(file, outline);
    fputs("  </testsuite>\n</testsuites>\n", file);
    map_release(&names);
}
