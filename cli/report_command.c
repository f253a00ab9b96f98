/* The commands that read a stored run: `report` and `keys`. */
#include "cli/commands.h"

#include "cli/output.h"
#include "report/json_report.h"
#include "report/ledger.h"
#include "report/timeline.h"

#include <limits.h>

/* The first of enum format. */
static const char *const ledger_formats[] = { "text", "json", NULL };

/* Where result_part has the episode with this id, or the clean run. NOWHERE and err if nowhere. */
static size_t find_part(const struct result *result, unsigned id, struct error *err)
{
    size_t count = result->part_count;
    for (size_t at = 0; result_is_sweep(result) && at <= count; at++)
        if (result_part(result, at)->id == id)
            return at;
    if (!result_is_sweep(result))
        error_format(err, "--episode: this folder holds imported traces, which have no episodes");
    else if (result_part(result, count)->id == count && !result->shard.count)
        error_format(err, "--episode: this run has %zu episode%s, and 0 is its clean run", count,
                     plural(count));
    else
        error_format(err, "--episode: no shard given has episode %u; give every shard's folder",
                     id);
    return NOWHERE;
}

static int show_episode(const struct output *output, struct result *result, struct shards *stored,
                        unsigned id, struct error *err)
{
    const struct terminal terminal = terminal_of(stdout);
    size_t at = find_part(result, id, err);
    const struct part *part = at == NOWHERE ? NULL : result_part(result, at);
    struct timeline *timeline = part ? shards_timeline_new(stored, part, err) : NULL;
    if (!timeline)
        return STATUS_UNKNOWN;
    baseline_apply(output->baseline, result);
    if (output->format == FORMAT_JSON) {
        json_t *entry = part_json(result, part);
        json_object_set_new(entry, "timeline", timeline_json(timeline));
        print_json_adopt(stdout, entry);
    } else {
        struct part_text text = part_text_of(result, part);
        text_timeline(&terminal, &text, timeline);
        part_text_release(&text);
    }
    timeline_free(timeline);
    return result_status(result);
}

int report_command(const struct arguments *arguments, struct error *err)
{
    int status = STATUS_UNKNOWN;
    unsigned id = 0;
    struct output output = { 0 };
    bool one_episode = argument(arguments, "episode");
    bool ok = output_open(&output, arguments, err) &&
              argument_number(arguments, "episode", 0, INT_MAX, &id, err);
    if (ok && one_episode && (output.format > FORMAT_JSON || output.file_count))
        ok = error_set(err, "--episode prints text or json, and takes no --report; the HTML "
                            "report has every episode");
    struct shards *stored =
        ok ? shards_open(arguments->operands, arguments->operand_count, err) : NULL;
    struct result *result = stored ? shards_judge(stored, err) : NULL;
    if (result && !baseline_suits(output.baseline, result, err))
        error_format(err, "--baseline: %s", err->message);
    else if (result)
        status = one_episode ? show_episode(&output, result, stored, id, err)
                             : output_deliver_stored(&output, result, stored, err);
    shards_close(stored);
    output_release(&output);
    return status;
}

int keys_command(const struct arguments *arguments, struct error *err)
{
    const struct terminal terminal = terminal_of(stdout);
    int format = FORMAT_TEXT;
    if (!argument_choice(arguments, "format", ledger_formats, &format, err))
        return STATUS_UNKNOWN;
    struct archive *archive = archive_open(arguments->operands[0], err);
    struct ledger ledger = { 0 };
    bool ok = archive && ledger_load(archive, &ledger, err);
    archive_close(archive);
    if (ok && format == FORMAT_JSON)
        print_json_adopt(stdout, ledger_json(&ledger));
    else if (ok)
        text_ledger(&terminal, &ledger);
    ledger_release(&ledger);
    return ok ? STATUS_PASSED : STATUS_UNKNOWN;
}
