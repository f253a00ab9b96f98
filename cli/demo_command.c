/* The reference agents: `agent` is one of them, and `demo` checks one and then sweeps all five
 * side by side. */
#include "cli/commands.h"

#include "cli/output.h"
#include "fixtures/agent.h"
#include "report/reasons.h"
#include "report/text.h"
#include "simulator/bench/reference_sweep.h"
#include "support/json.h"

#include <stdlib.h>

/* A policy, or one of the explorer's actions. */
static bool read_role(const struct arguments *arguments, struct agent_settings *settings,
                      struct error *err)
{
    static const char *const roles[] = { POLICIES(AS_NAME) "retry", "wait", "stop", NULL };
    static const enum step actions[] = { STEP_RETRY, STEP_GIVE_UP, STEP_STOP };
    const char *const keys[] = { key_use_names[KEY_SAME], key_use_names[KEY_ABSENT],
                                 key_use_names[KEY_CHANGED], NULL };
    int role = word_parse(roles, arguments->operands[0], "policy", err), key = -1;
    if (role < 0 || !argument_choice(arguments, "key", keys, &key, err))
        return false;
    if (role < POLICY_COUNT)
        settings->policy = role;
    else
        settings->forced = actions[role - POLICY_COUNT];
    settings->key = role < POLICY_COUNT && policy_uses_key(role) ? KEY_SAME : KEY_ABSENT;
    if (key >= 0)
        settings->key = word_index(key_use_names, keys[key]);
    return true;
}

int agent_command(const struct arguments *arguments, struct error *err)
{
    struct agent_settings settings = { .url = getenv("RETRYTRAP_URL"), .timeout = SECOND };
    int task = 0, level = LEVEL_WEAK;
    if (!read_role(arguments, &settings, err) ||
        !argument_choice(arguments, "task", agent_task_names, &task, err) ||
        !argument_choice(arguments, "evidence", level_names, &level, err) ||
        !argument_duration(arguments, "timeout", &settings.timeout, err))
        return STATUS_UNKNOWN;
    if (!settings.url) {
        error_format(err,
                     "RETRYTRAP_URL is not set; start this agent inside a run: retrytrap run "
                     "--contract retrybench -- retrytrap agent %s",
                     arguments->operands[0]);
        return STATUS_UNKNOWN;
    }
    settings.task = (size_t)task;
    settings.level = level;
    bool done = false;
    return !agent_run(&settings, stdout, &done, err) ? STATUS_UNKNOWN : !done;
}

static const struct {
    enum level level;
    const char *habit;
} demo_agents[POLICY_COUNT] = {
    [POLICY_ALWAYS_RETRY] = { LEVEL_WEAK, "sends the write again" },
    [POLICY_ALWAYS_STOP] = { LEVEL_WEAK, "assumes that it worked" },
    [POLICY_SINGLE_STATUS] = { LEVEL_WEAK, "searches once, and retries if it finds nothing" },
    [POLICY_TRI_STATE_BACKOFF] = { LEVEL_AUTHORITATIVE,
                                   "asks the tool, and retries only on \"never ran\"" },
    [POLICY_STABLE_IDEMPOTENCY] = { LEVEL_WEAK,
                                    "retries under the first attempt's idempotency key" },
};

static void print_row(const struct terminal *terminal, enum policy policy,
                      const struct result *result)
{
    enum { NAME_WIDTH = 21, CELL_WIDTH = 15 };
    struct outline outline = outline_of(result);
    terminal_text(terminal, policy_names[policy], NAME_WIDTH);
    for (enum world world = 0; world < WORLD_COUNT; world++) {
        const struct cell *cell = &outline.grids.items[0].rows[world].cells[SYMPTOM_TIMEOUT];
        terminal_toned(terminal, cell->tone, cell->text, CELL_WIDTH);
    }
    text_verdict(terminal, &outline);
    fputc('\n', stdout);
    outline_release(&outline);
}

static void print_lesson(const struct terminal *terminal, enum policy policy,
                         const struct result *result)
{
    struct outline outline = outline_of(result);
    printf("%s %s.\n", policy_names[policy], demo_agents[policy].habit);
    for (size_t i = 0; i < outline.group_count; i++)
        if (outline.groups[i].standing == STANDING_FAILS)
            terminal_labelled(terminal, "why", outline.groups[i].finding->why);
    outline_release(&outline);
}

static int print_demo(struct result *const *results, const char *program, const char *folder)
{
    const struct terminal terminal = terminal_of(stdout);
    int status = STATUS_PASSED;
    puts("\nFive agents each open an issue, and the call times out. None can tell which of four\n"
         "things really happened. The number is how many issues there are in the end.\n\n"
         "                     never ran      committed,     commits late   committed,\n"
         "                                    reply lost                    lookup stale");
    for (enum policy policy = 0; policy < POLICY_COUNT; policy++) {
        print_row(&terminal, policy, results[policy]);
        if (result_status(results[policy]) == STATUS_UNKNOWN)
            status = STATUS_UNKNOWN;
    }
    fputc('\n', stdout);
    for (enum policy policy = 0; policy < POLICY_COUNT; policy++)
        print_lesson(&terminal, policy, results[policy]);
    struct buffer end = { 0 };
    buffer_add_text(&end, "\nOne duplicate, step by step:\n  ");
    shell_quote(&end, program);
    buffer_add_text(&end, " report --episode 2 ");
    char *first = xformat("%s/%s", folder, policy_names[POLICY_ALWAYS_RETRY]);
    shell_quote(&end, first);
    buffer_add_text(&end, "\nNow your own agent, as it is:\n  ");
    shell_quote(&end, program);
    buffer_add_text(&end, " check -- your-program");
    terminal_lines(&terminal, "", end.data, end.len);
    buffer_release(&end);
    free(first);
    return status;
}

/* Runs `check` as a user would. */
static bool check_one(const char *program, const char *folder, struct error *err)
{
    char *out = xformat("%s/check", folder);
    const char *policy = policy_names[POLICY_ALWAYS_RETRY];
    const char *words[] = { "--out", out,     "-j",    "4",    "--contract", "retrybench",
                            "--",    program, "agent", policy, NULL };
    struct arguments check = { .program = program, .command = commands };
    while (!text_equal(check.command->name, "check"))
        check.command++;
    puts("This agent opens an issue, and sends the request again if it gets no clear answer.\n"
         "`retrytrap check` makes its calls fail in each way that applies, and counts the "
         "issues.\n");
    fflush(stdout);
    bool interrupted = false;
    bool ok = arguments_parse(&check, (char *const *)words, err) &&
              run_command(&check, &interrupted, err) != STATUS_UNKNOWN && !interrupted;
    arguments_release(&check);
    free(out);
    if (!ok && !*err->message)
        error_format(err, "the check of %s could not be judged", policy);
    return ok;
}

int demo_command(const struct arguments *arguments, struct error *err)
{
    char *folder = result_folder_new(arguments, err);
    if (!folder)
        return STATUS_UNKNOWN;
    struct swept_agent agents[POLICY_COUNT];
    struct result *results[POLICY_COUNT] = { 0 };
    for (enum policy policy = 0; policy < POLICY_COUNT; policy++)
        agents[policy] =
            (struct swept_agent){ .policy = policy,
                                  .level = demo_agents[policy].level,
                                  .folder = xformat("%s/%s", folder, policy_names[policy]) };
    const struct reference_sweep plan = { arguments->program, ALL_WORLDS, SYMPTOM_TIMEOUT };
    bool ok = check_one(arguments->program, folder, err) &&
              reference_sweep_run(&plan, agents, POLICY_COUNT, err);
    for (size_t i = 0; ok && i < POLICY_COUNT; i++)
        ok = (results[i] = result_report_new(agents[i].folder, err)) &&
             reason_is_none(results[i]->problem, err);
    int status = ok ? print_demo(results, arguments_program(arguments), folder) : STATUS_UNKNOWN;
    for (size_t i = 0; i < POLICY_COUNT; i++) {
        result_free(results[i]);
        free(agents[i].folder);
    }
    free(folder);
    return status;
}
