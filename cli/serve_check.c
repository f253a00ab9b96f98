#include "cli/serve_check.h"

#include "cli/output.h"
#include "cli/run_options.h"
#include "commands/loop.h"
#include "report/terminal.h"
#include "support/json.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ONLY_VARIABLE "RETRYTRAP_ONLY"

static void forget_option(struct arguments *arguments, const struct option_row *row)
{
    size_t kept = 0;
    for (size_t i = 0; i < arguments->given_count; i++)
        if (arguments->given[i].row != row)
            arguments->given[kept++] = arguments->given[i];
    arguments->given_count = kept;
}

/* Reads "--tool POST /issues --world late", in which a value runs to the next " --". Each takes the
 * place of the test's own option. Cuts the text up, and borrows it. */
static bool narrow(struct arguments *check, char *text, struct error *err)
{
    static const char *const flags[] = { "--faults",  "--tool",     "--nth", "--world",
                                         "--symptom", "--failures", NULL };
    for (char *next; text && *text; text = next) {
        const char *unused;
        if ((next = strstr(text, " --")))
            *next++ = '\0';
        char *value = strchr(text, ' ');
        if (value)
            *value++ = '\0';
        int flag = word_index(flags, text);
        if (!value || flag < 0)
            return error_set(err,
                             ONLY_VARIABLE " takes --faults, --tool, --nth, --world, --symptom "
                                           "and --failures, each with a space and a value");
        const struct option_row *row = option_find(check->command, flags[flag], &unused);
        forget_option(check, row);
        if (!arguments_add(check, row, value, err))
            return false;
    }
    return true;
}

static bool refuse_process_options(const struct arguments *check, struct error *err)
{
    static const char *const names[] = { "jobs",    "listen",  "done-when", "restarts",
                                         "service", "ready",   "until",     "resume",
                                         "dry-run", "project", "agent",     "json" };
    for (size_t i = 0; i < COUNT(names); i++)
        if (argument_is_given(check, names[i]))
            return error_set(err,
                             "--%s cannot be used with an agent that a test calls as a "
                             "function; leave it out, or run the agent under `retrytrap check`",
                             names[i]);
    return true;
}

/* Leaves out what only a process of the agent's own allows, and refuses it if it was asked for. */
static bool fit_to_function(struct run_settings *settings, const struct arguments *check,
                            struct error *err)
{
    if (settings->named_faults & BIT(FAULT_RESTART) ||
        (settings->skips_time && argument_is_given(check, "clock")))
        return error_set(err,
                         "a function in a test's process cannot be crashed, restarted or given "
                         "a clock that skips; run the agent under `retrytrap check` for that");
    settings->faults &= ~BIT(FAULT_RESTART);
    settings->skips_time = settings->awaits_reaction = false;
    return true;
}

static bool read_check(const struct arguments *serve, struct arguments *check, struct error *err)
{
    static const char *const own[] = { "control-port", "token", "label", "exit-with-stdin", NULL };
    if (!text_equal(serve->operands[0], "check"))
        return error_set(err, "the only word that may follow `serve` and its options is `check`");
    for (size_t i = 0; i < serve->given_count; i++)
        if (word_index(own, serve->given[i].row->name) < 0)
            return error_set(err, "put --%s after `check`", serve->given[i].row->name);
    return arguments_parse(check, (char *const *)serve->operands + 1, err) &&
           (!check->wants_help || error_set(err, "`retrytrap check --help` lists these options")) &&
           refuse_process_options(check, err);
}

void print_greeting(const struct control *control, const char *folder)
{
    json_t *greeting = control_greeting(control);
    json_object_set_new(greeting, "out", jstring(folder));
    json_dumpf(greeting, stdout, 0);
    json_decref(greeting);
    putchar('\n');
    fflush(stdout);
}

static void interrupt(void *plan)
{
    plan_server_interrupt(plan);
}

static void on_input(evutil_socket_t fd, short what, void *plan)
{
    (void)what;
    char ignored[256];
    if (read(fd, ignored, sizeof(ignored)) <= 0)
        interrupt(plan);
}

static bool input_can_close(struct error *err)
{
    struct stat input;
    return (fstat(STDIN_FILENO, &input) == 0 &&
            (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode))) ||
           error_set(err, "--exit-with-stdin needs a pipe as standard input");
}

static bool hand_out_plan(struct loop *loop, struct run_settings *settings,
                          struct control_settings control_settings, bool watches_input,
                          struct error *err)
{
    struct error later;
    char *warning = run_forgo_capture(settings, "retrytrap does not start the test's process");
    if (warning)
        fprintf(stderr, "warning: %s\n", warning);
    free(warning);
    struct plan_server *plan =
        plan_server_new(loop->base, loop->supervisor, settings, loop_stop, loop, err);
    if (!plan)
        return false;
    control_settings.address = network_address(settings->network);
    struct control *control = control_for_plan(loop->base, plan, control_settings, err);
    struct event *input =
        allocated(event_new(loop->base, STDIN_FILENO, EV_READ | EV_PERSIST, on_input, plan));
    if (watches_input)
        event_add(input, NULL);
    if (control) {
        print_greeting(control, settings->folder);
        loop_run(loop, interrupt, plan);
    } else {
        plan_server_interrupt(plan);
    }
    event_free(input);
    control_free(control);
    return plan_server_finish(plan, control ? err : &later) && control;
}

int serve_check(const struct arguments *arguments, struct control_settings control,
                struct error *err)
{
    struct arguments check = { .program = arguments->program, .command = command_named("check") };
    struct loop loop;
    struct run_options options = { 0 };
    struct output output = { 0 };
    struct result *result = NULL;
    const char *variable = getenv(ONLY_VARIABLE);
    char *only = variable ? xstrdup(variable) : NULL, *folder = NULL;
    bool watches_input = argument(arguments, "exit-with-stdin");
    if (loop_open(&loop, err) && read_check(arguments, &check, err) && narrow(&check, only, err) &&
        (!watches_input || input_can_close(err)) && output_open(&output, &check, err) &&
        run_options_read(&options, &check, loop.base, err) &&
        fit_to_function(&options.settings, &check, err) &&
        (options.settings.folder = folder = result_folder_new(&check, err)) &&
        hand_out_plan(&loop, &options.settings, control, watches_input, err))
        result = result_judge_new(folder, err);
    output.agent = argument(arguments, "label");
    int status = result ? output_deliver(&output, result, folder, err) : STATUS_UNKNOWN;
    if (result && status != STATUS_PASSED) {
        const struct terminal terminal = terminal_of(stdout);
        putchar('\n');
        terminal_command(&terminal, "kept", folder);
    }
    result_free(result);
    output_release(&output);
    run_options_release(&options);
    arguments_release(&check);
    loop_close(&loop);
    free(folder);
    free(only);
    return status;
}
