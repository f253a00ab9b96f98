#include "cli/commands.h"

#include "cli/output.h"
#include "cli/run_options.h"
#include "commands/loop.h"
#include "commands/run/resume.h"
#include "commands/run/sweep.h"
#include "proxy/capture.h"
#include "report/json_report.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

#define CLEAR_LINE "\r\033[K"

/* On a terminal one line that is written over; elsewhere a line for each episode, or in a long plan
 * for each tenth of it. */
static void show_progress(void *context, size_t done, size_t planned, const struct part *episode)
{
    enum { MOST_LINES = 10 };
    (void)context;
    const struct terminal terminal = terminal_of(stderr);
    const struct cell cell = episode_cell(episode);
    if (terminal.width) {
        fprintf(stderr, CLEAR_LINE "episode %zu of %zu: %s", done, planned, cell.text);
        return;
    }
    if (planned > MOST_LINES) {
        if (done * MOST_LINES / planned != (done - 1) * MOST_LINES / planned)
            fprintf(stderr, "[%zu/%zu] episodes run\n", done, planned);
        return;
    }
    char *title = part_title(episode),
         *line = xformat("[%zu/%zu] %s -> %s", done, planned, title, cell.text);
    terminal_lines(&terminal, "", line, strlen(line));
    free(title);
    free(line);
}

struct running {
    struct sweep *sweep;
    bool interrupted;
};

static void interrupt(void *context)
{
    struct running *running = context;
    running->interrupted = true;
    sweep_interrupt(running->sweep);
}

static void check_capture(struct run_settings *settings)
{
    struct error why;
    if (!settings->network->captures || capture_possible(&why))
        return;
    char *warning = run_forgo_capture(settings, why.message);
    fprintf(stderr, "warning: %s\n", warning);
    free(warning);
}

static bool sweep_to_end(struct loop *loop, struct run_settings *settings, bool *interrupted,
                         struct error *err)
{
    check_capture(settings);
    const struct sweep_watcher watcher = { show_progress, loop_stop, loop };
    struct sweep *sweep = sweep_start(loop->base, loop->supervisor, settings, watcher, err);
    if (!sweep)
        return false;
    bool live = terminal_of(stderr).width;
    fputs(live ? "clean run..." : "", stderr);
    struct running running = { sweep, false };
    loop_run(loop, interrupt, &running);
    *interrupted = running.interrupted;
    fputs(live ? CLEAR_LINE : "", stderr);
    return sweep_finish(sweep, err);
}

static bool was_cut_short(const struct result *result)
{
    bool cut = false;
    for (size_t i = 0; i < result->part_count; i++)
        cut |= result->parts[i].unknown.code == REASON_INTERRUPTED ||
               result->parts[i].unknown.code == REASON_NOT_RUN;
    return cut;
}

/* Names the episode that is most worth a look, or how to finish the sweep. */
static void print_next_step(const struct result *result, const char *folder)
{
    const struct terminal terminal = terminal_of(stdout);
    struct outline outline = outline_of(result);
    size_t id = outline_first_look(&outline)->id;
    outline_release(&outline);
    if (!result->part_count)
        return;
    struct buffer command = { 0 };
    if (was_cut_short(result)) {
        buffer_add_text(&command, "repeat the command with --resume --out ");
        shell_quote(&command, folder);
        fputs("\nto go on:  ", stdout);
    } else {
        shell_quote(&command, result->program);
        buffer_add_text(&command, " report ");
        shell_quote(&command, folder);
        buffer_printf(&command, " --episode %zu", id);
        fputs("\nstep by step:  ", stdout);
    }
    terminal_lines(&terminal, "", command.data, command.len);
    buffer_release(&command);
}

static int show_plan(const struct output *output, const struct result *result, const char *folder,
                     struct error *err)
{
    const struct terminal terminal = terminal_of(stdout);
    if (!result_save(result, folder, err))
        return STATUS_UNKNOWN;
    struct outline outline = outline_of(result);
    if (output->format == FORMAT_JSON)
        print_json_adopt(stdout, report_json(result));
    else
        text_plan(&terminal, &outline);
    outline_release(&outline);
    return STATUS_PASSED;
}

static int show_results(const struct arguments *arguments, const struct output *output,
                        const char *folder, struct error *err)
{
    struct result *result = result_judge_new(folder, err);
    if (!result)
        return STATUS_UNKNOWN;
    bool only_planned = argument(arguments, "dry-run") && !result_has_problem(result);
    int status = only_planned ? show_plan(output, result, folder, err)
                              : output_deliver(output, result, folder, err);
    if (!only_planned && output->format == FORMAT_TEXT)
        print_next_step(result, folder);
    result_free(result);
    return status;
}

/* The caller frees its path. NULL and err on failure. */
static char *open_folder(struct run_settings *settings, const struct arguments *arguments,
                         struct error *err)
{
    char *folder = NULL;
    if (!argument(arguments, "resume"))
        folder = result_folder_new(arguments, err);
    else if (!argument(arguments, "out") || settings->dry_run)
        error_format(err, "--resume needs the sweep's folder as --out, and no --dry-run");
    else if ((settings->earlier = earlier_sweep_open(argument(arguments, "out"), settings, err)))
        folder = xstrdup(argument(arguments, "out"));
    settings->folder = folder;
    return folder;
}

int run_command(const struct arguments *arguments, bool *interrupted, struct error *err)
{
    struct loop loop;
    struct run_options options = { 0 };
    struct output output = { 0 };
    char *folder = NULL;
    bool ok = loop_open(&loop, err) && output_open(&output, arguments, err) &&
              run_options_read(&options, arguments, loop.base, err) &&
              (folder = open_folder(&options.settings, arguments, err)) &&
              sweep_to_end(&loop, &options.settings, interrupted, err);
    int status = ok ? show_results(arguments, &output, folder, err) : STATUS_UNKNOWN;
    output_release(&output);
    earlier_sweep_close(options.settings.earlier);
    run_options_release(&options);
    loop_close(&loop);
    free(folder);
    return status;
}
