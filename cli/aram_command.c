/* `bench aram`: ARAM simulated, live, or live with the user's own agent. */
#include "cli/commands.h"

#include "cli/run_options.h"
#include "cli/suite_command.h"
#include "commands/loop.h"
#include "simulator/bench/aram_live.h"
#include "simulator/bench/aram_tables.h"
#include "support/file.h"
#include "support/scratch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A scenario's id has five digits. */
enum { PUBLISHED_SCENARIOS = 1200, MOST_PER_SEED = 100000, MOST_SCENARIOS = 1000000 };

static const char *const published_seeds[] = { "13", "29", "47", "61", "89", NULL };
/* It has no limit or waits here: the user's agent decides when to retry. */
static const struct aram_policy users_agent = { .name = "agent" };

static bool add_seed(struct aram_run *run, const char *word, size_t count, struct error *err)
{
    int64_t seed;
    if (!number_parse(word, 0, UINT32_MAX, &seed, err))
        return error_set(err, "--seeds: %s", err->message);
    for (size_t i = 0; i < run->scenario_count; i += count)
        if (run->scenarios[i].seed == seed)
            return error_set(err, "--seeds: %s is given twice; keep one", word);
    if (run->scenario_count + count > MOST_SCENARIOS)
        return error_set(err, "that makes over %d scenarios; use fewer --seeds or --scenarios",
                         MOST_SCENARIOS);
    run->scenarios =
        xrealloc(run->scenarios, (run->scenario_count + count) * sizeof(*run->scenarios));
    aram_draw(seed, run->scenarios + run->scenario_count, count);
    run->scenario_count += count;
    return true;
}

static bool check_mode(const struct arguments *arguments, struct error *err)
{
    static const char *const own[] = { "output-dir", "seeds", "scenarios", "limit", "live", NULL };
    if (arguments->operand_count)
        return argument(arguments, "live") ||
               error_set(err, "an agent of your own needs --live: bench aram --live -- AGENT...");
    for (size_t i = 0; i < arguments->given_count; i++)
        if (word_index(own, arguments->given[i].row->name) < 0)
            return error_set(err, "--%s is for an agent of your own: bench aram --live -- AGENT...",
                             arguments->given[i].row->name);
    return true;
}

static bool plan_run(const struct arguments *arguments, struct aram_run *run, struct error *err)
{
    unsigned count = PUBLISHED_SCENARIOS, limit = MOST_SCENARIOS;
    char **seeds = argument_words(arguments, "seeds");
    bool ok = check_mode(arguments, err) &&
              argument_number(arguments, "scenarios", 1, MOST_PER_SEED, &count, err) &&
              argument_number(arguments, "limit", 1, MOST_SCENARIOS, &limit, err);
    for (const char *const *seed = seeds ? (const char *const *)seeds : published_seeds;
         ok && *seed; seed++)
        ok = add_seed(run, *seed, count, err);
    words_free(seeds);
    if (run->scenario_count > limit)
        run->scenario_count = limit;
    run->policies = arguments->operand_count ? &users_agent : aram_policies;
    run->policy_count = arguments->operand_count ? 1 : ARAM_POLICIES;
    run->results = xcalloc(run->scenario_count * run->policy_count, sizeof(*run->results));
    return ok;
}

static void simulate(struct aram_run *run)
{
    for (size_t i = 0; i < run->scenario_count * run->policy_count; i++)
        run->results[i] = aram_simulate(&run->scenarios[i / run->policy_count],
                                        &run->policies[i % run->policy_count]);
}

static bool play_scenario(struct aram_live *live, struct aram_run *run, size_t index,
                          struct error *err)
{
    const struct aram_scenario *scenario = &run->scenarios[index];
    for (size_t i = 0; i < run->policy_count; i++) {
        const struct aram_policy *policy = &run->policies[i];
        struct aram_result *result = &run->results[index * run->policy_count + i];
        bool ok = aram_live_play(live, scenario, policy, result, err);
        if (ok && policy != &users_agent) {
            struct aram_result simulated = aram_simulate(scenario, policy);
            ok = aram_results_equal(result, &simulated) ||
                 error_set(err, "%s gave another result live than simulated", policy->name);
        }
        if (!ok)
            return error_set(err, "stopped at scenario s%" PRIu32 "_%05" PRIu32 ": %s",
                             scenario->seed, scenario->index, err->message);
    }
    return true;
}

static void note_interrupt(void *interrupted)
{
    *(bool *)interrupted = true;
}

/* Cuts the run down to the scenarios that were played to their end. */
static bool play_all(struct loop *loop, const struct run_settings *settings, struct aram_run *run,
                     struct error *err)
{
    bool interrupted = false, shows_progress = isatty(STDERR_FILENO);
    loop->interrupted = note_interrupt;
    loop->context = &interrupted;
    struct aram_live *live = aram_live_new(
        &(struct aram_live_settings){ loop->base, loop->supervisor, settings, &interrupted }, err);
    size_t played = 0, planned = run->scenario_count;
    for (; live && played < planned && play_scenario(live, run, played, err); played++)
        if (shows_progress && (*settings->command || played % 100 == 0))
            fprintf(stderr, "scenario %zu of %zu\r", played + 1, planned);
    fputs(shows_progress ? "\033[K" : "", stderr);
    aram_live_free(live);
    loop->context = NULL;
    run->scenario_count = played;
    return played == planned;
}

static int deliver(const struct aram_run *run, const char *folder, const char *how, bool complete,
                   struct error *err)
{
    if (!run->scenario_count)
        return BENCH_PARTIAL;
    size_t episodes = run->scenario_count * run->policy_count;
    aram_print(run, stdout);
    printf("\n%s%zu episode%s, %s.\n", complete ? "" : "PARTIAL: ", episodes, plural(episodes),
           how);
    if (folder && !aram_write(run, folder, err))
        return BENCH_PARTIAL;
    return complete ? BENCH_COMPLETE : BENCH_PARTIAL;
}

static int run_live(const struct arguments *arguments, struct aram_run *run, struct error *err)
{
    const char *folder = argument(arguments, "output-dir");
    struct scratch scratch;
    struct loop loop;
    struct run_options options = { 0 };
    int status = BENCH_PARTIAL;
    if (!loop_open(&loop, err) || !run_options_read(&options, arguments, loop.base, err))
        goto out;
    if (!scratch_create(&scratch, NULL, err))
        goto out;
    options.settings.folder = scratch.path;
    bool complete = play_all(&loop, &options.settings, run, err);
    scratch_remove(&scratch);
    status = deliver(run, folder,
                     arguments->operand_count ? "played live; latency leaves out the agent's waits"
                                              : "played live, each with its simulated result",
                     complete, err);
out:
    run_options_release(&options);
    loop_close(&loop);
    return status;
}

int bench_aram_command(const struct arguments *arguments, struct error *err)
{
    const char *folder = argument(arguments, "output-dir");
    struct aram_run run = { 0 };
    int status;
    if (!plan_run(arguments, &run, err)) {
        status = BENCH_BAD_FLAGS;
    } else if (folder && !folder_create(folder, err)) {
        status = BENCH_REJECTED;
    } else if (argument(arguments, "live")) {
        status = run_live(arguments, &run, err);
    } else {
        simulate(&run);
        status = deliver(&run, folder, "simulated", true, err);
    }
    free(run.scenarios);
    free(run.results);
    return status;
}
