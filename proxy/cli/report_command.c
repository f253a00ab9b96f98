/* The commands that read a stored run: `report` and `keys`. */
#include "proxy/cli/commands.h"

#include "proxy/cli/output.h"
#include "proxy/report/ledger.h"
#include "proxy/report/timeline.h"

#include <limits.h>

/* The first of enum format. */
static const char *const format_names[] = { "text", "json", NULL };

/* The report's entry for an episode, or for the clean run, with its timeline added. Lent. */
static json_t *part_with_timeline(struct archive *archive, const json_t *report, unsigned number,
                                  struct error *err)
{
    const struct journal *journal = &archive->journal;
    if (number > journal->episode_count) {
        error_format(err, "--episode: this run has %zu episode%s, and 0 is its clean run",
                     journal->episode_count, plural(journal->episode_count));
        return NULL;
    }
    if (number && !journal->episodes[number - 1].trace) {
        error_format(err, "episode %u was planned but never run", number);
        return NULL;
    }
    struct hearing hearing = { 0 };
    json_t *timeline = NULL;
    if (!number || review_hear(archive->review, &journal->episodes[number - 1], &hearing, err))
        timeline = timeline_new(archive->review, number ? &hearing : &archive->review->clean, err);
    hearing_release(&hearing);
    json_t *part = number ? json_array_get(json_object_get(report, "episodes"), number - 1)
                          : json_object_get(report, "clean");
    return json_object_set_new(part, "timeline", timeline) ? NULL : part;
}

static int show_episode(struct archive *archive, const json_t *report, unsigned number, int format,
                        struct error *err)
{
    const struct terminal terminal = terminal_of(stdout);
    const json_t *part = part_with_timeline(archive, report, number, err);
    if (!part)
        return STATUS_UNKNOWN;
    if (format == FORMAT_JSON)
        print_json(stdout, part);
    else
        text_timeline(&terminal, part);
    return report_status(report);
}

int report_command(const struct arguments *arguments, struct error *err)
{
    int status = STATUS_UNKNOWN;
    unsigned episode = 0;
    struct output output = { 0 };
    bool ok = output_open(&output, arguments, err) &&
              argument_number(arguments, "episode", 0, INT_MAX, &episode, err);
    struct archive *archive = ok ? archive_open(arguments->operands[0], err) : NULL;
    json_t *report = archive ? report_new(archive, err) : NULL;
    if (report && argument(arguments, "episode"))
        status = show_episode(archive, report, episode, output.format, err);
    else if (report)
        status = output_deliver(&output, report, NULL, err);
    json_decref(report);
    archive_close(archive);
    output_release(&output);
    return status;
}

int keys_command(const struct arguments *arguments, struct error *err)
{
    const struct terminal terminal = terminal_of(stdout);
    int format = FORMAT_TEXT;
    if (!argument_choice(arguments, "format", format_names, &format, err))
        return STATUS_UNKNOWN;
    struct archive *archive = archive_open(arguments->operands[0], err);
    json_t *ledger = archive ? ledger_new(archive, err) : NULL;
    archive_close(archive);
    if (!ledger)
        return STATUS_UNKNOWN;
    if (format == FORMAT_JSON)
        print_json(stdout, ledger);
    else
        text_ledger(&terminal, ledger);
    json_decref(ledger);
    return STATUS_PASSED;
}
