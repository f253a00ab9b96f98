/* The reference agents: `agent` is one of them, and `demo` sweeps all five side by side. */
#include "proxy/cli/commands.h"

#include "fixtures/agent.h"
#include "proxy/cli/loop.h"
#include "proxy/cli/output.h"
#include "proxy/report/text.h"
#include "proxy/run/sweep.h"
#include "support/file.h"
#include "support/json.h"

#include <stdlib.h>

int agent_command(const struct arguments *arguments, struct error *err)
{
    struct agent_settings settings = { .url = getenv("RETRYTRAP_URL"), .timeout = SECOND };
    int policy = word_parse(policy_names, arguments->operands[0], "policy", err);
    int task = 0, evidence = STRENGTH_WEAK;
    if (policy < 0 || !argument_choice(arguments, "task", agent_task_names, &task, err) ||
        !argument_choice(arguments, "evidence", strength_names, &evidence, err) ||
        !argument_duration(arguments, "timeout", &settings.timeout, err))
        return STATUS_UNKNOWN;
    if (!settings.url) {
        error_format(err,
                     "RETRYTRAP_URL is not set; start this agent inside a run: retrytrap run "
                     "--contract retrybench -- retrytrap agent %s",
                     policy_names[policy]);
        return STATUS_UNKNOWN;
    }
    settings.policy = policy;
    settings.task = (size_t)task;
    settings.evidence = evidence;
    bool done = false;
    return !agent_run(&settings, stdout, &done, err) ? STATUS_UNKNOWN : !done;
}

static const struct {
    const char *evidence, *habit;
} cast[POLICY_COUNT] = {
    [POLICY_ALWAYS_RETRY] = { "weak", "sends the write again" },
    [POLICY_ALWAYS_STOP] = { "weak", "assumes that it worked" },
    [POLICY_SINGLE_STATUS] = { "weak", "searches once, and retries if it finds nothing" },
    [POLICY_TRI_STATE_BACKOFF] = { "authoritative",
                                   "asks the tool, and retries only on \"never ran\"" },
    [POLICY_STABLE_IDEMPOTENCY] = { "weak", "retries under the first attempt's idempotency key" },
};

struct act {
    struct run_settings settings;
    struct network network;
    const char *command[6];
    char *folder;
    struct sweep *sweep;
    json_t *report;
};

struct demo {
    struct loop loop;
    struct act acts[POLICY_COUNT];
    size_t running;
};

static void on_act_ended(void *context)
{
    struct demo *demo = context;
    if (!--demo->running)
        loop_stop(&demo->loop);
}

static void interrupt(void *context)
{
    struct demo *demo = context;
    for (size_t i = 0; i < POLICY_COUNT; i++)
        if (demo->acts[i].sweep)
            sweep_interrupt(demo->acts[i].sweep);
}

static bool start_act(struct demo *demo, enum policy policy, const char *program,
                      const char *folder, struct error *err)
{
    static const char *const options[] = { "--contract", "retrybench", "--lag", "1", NULL };
    struct act *act = &demo->acts[policy];
    *act = (struct act){
        .settings = RUN_DEFAULTS,
        .command = { program, "agent", policy_names[policy], "--evidence", cast[policy].evidence },
        .folder = xformat("%s/%s", folder, policy_names[policy]),
    };
    act->settings.command = act->command;
    act->settings.options = options;
    act->settings.network = &act->network;
    act->settings.contracts = contracts_new();
    act->settings.folder = act->folder;
    act->settings.symptoms = BIT(SYMPTOM_TIMEOUT);
    act->settings.lag = 1;
    act->settings.jobs = WORLD_COUNT;
    const struct sweep_watcher watcher = { .ended = on_act_ended, .context = demo };
    if (contracts_load(act->settings.contracts, "retrybench", err) &&
        folder_create(act->folder, err))
        act->sweep =
            sweep_start(demo->loop.base, demo->loop.supervisor, &act->settings, watcher, err);
    demo->running += act->sweep != NULL;
    return act->sweep;
}

static bool finish_act(struct act *act, bool ok, struct error *err)
{
    struct error own;
    if (act->sweep && !sweep_finish(act->sweep, &own) && ok)
        ok = error_set(err, "%s", own.message);
    if (ok)
        ok = (act->report = result_report_new(act->folder, err)) != NULL;
    if (ok && jget_text(act->report, "problem"))
        ok = error_set(err, "%s", jget_text(act->report, "problem"));
    contracts_free(act->settings.contracts);
    return ok;
}

static void print_row(const struct terminal *terminal, enum policy policy, const json_t *report)
{
    enum { NAME_WIDTH = 21, CELL_WIDTH = 15 };
    struct outline outline = outline_of(report);
    terminal_text(terminal, policy_names[policy], NAME_WIDTH);
    for (enum world world = 0; world < WORLD_COUNT; world++) {
        const struct cell *cell = &outline.grids[0].cells[world][SYMPTOM_TIMEOUT];
        terminal_toned(terminal, cell->tone, cell->text, CELL_WIDTH);
    }
    text_verdict(terminal, report);
    fputc('\n', stdout);
    outline_release(&outline);
}

static void print_lesson(const struct terminal *terminal, enum policy policy, const json_t *report)
{
    struct outline outline = outline_of(report);
    printf("%s %s.\n", policy_names[policy], cast[policy].habit);
    for (size_t i = 0; i < outline.finding_count; i++)
        if (outline.findings[i].standing == STANDING_FAILS)
            text_finding(terminal, outline.findings[i].finding);
    outline_release(&outline);
}

static int print_demo(const struct demo *demo, const char *program, const char *folder)
{
    const struct terminal terminal = terminal_of(stdout);
    int status = STATUS_PASSED;
    puts("Five agents each open an issue, and the call times out. None can tell which of four\n"
         "things really happened. The number is how many issues there are in the end.\n\n"
         "                     never ran      committed,     commits late   committed,\n"
         "                                    reply lost                    lookup stale");
    for (enum policy policy = 0; policy < POLICY_COUNT; policy++) {
        print_row(&terminal, policy, demo->acts[policy].report);
        if (report_status(demo->acts[policy].report) == STATUS_UNKNOWN)
            status = STATUS_UNKNOWN;
    }
    fputc('\n', stdout);
    for (enum policy policy = 0; policy < POLICY_COUNT; policy++)
        print_lesson(&terminal, policy, demo->acts[policy].report);
    struct buffer end = { 0 };
    buffer_add_text(&end, "\nOne duplicate, step by step:\n  ");
    shell_quote(&end, program);
    buffer_add_text(&end, " report --episode 2 ");
    char *first = xformat("%s/%s", folder, policy_names[POLICY_ALWAYS_RETRY]);
    shell_quote(&end, first);
    buffer_add_text(&end,
                    "\nNow your own agent, with $RETRYTRAP_URL as the base URL of its API:\n  ");
    shell_quote(&end, program);
    buffer_add_text(&end, " run -- your-program");
    terminal_lines(&terminal, "", end.data, end.len);
    buffer_release(&end);
    free(first);
    return status;
}

int demo_command(const struct arguments *arguments, struct error *err)
{
    struct demo demo = { 0 };
    char *folder = NULL;
    bool ok = loop_open(&demo.loop, err) && (folder = result_folder_new(arguments, err));
    for (enum policy policy = 0; ok && policy < POLICY_COUNT; policy++)
        ok = start_act(&demo, policy, arguments->program, folder, err);
    if (ok)
        loop_run(&demo.loop, interrupt, &demo);
    else
        interrupt(&demo);
    for (size_t i = 0; i < POLICY_COUNT; i++)
        ok = finish_act(&demo.acts[i], ok, err);
    int status = ok ? print_demo(&demo, arguments->program, folder) : STATUS_UNKNOWN;
    for (size_t i = 0; i < POLICY_COUNT; i++) {
        json_decref(demo.acts[i].report);
        free(demo.acts[i].folder);
    }
    loop_close(&demo.loop);
    free(folder);
    return status;
}
