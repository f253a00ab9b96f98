#include "commands/run/sweep.h"

#include "commands/run/episode.h"
#include "commands/run/plan.h"
#include "commands/run/resume.h"
#include "commands/run/sources.h"
#include "proxy/model_calls.h"
#include "report/reasons.h"
#include "review/reasons.h"
#include "review/sweep_result.h"
#include "support/json.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* An agent that varies may take another path, and a tool may fail by itself, so an episode that
 * this spoils gets more chances. */
enum { TRIES = 3 };

enum task_state {
    TASK_READY,
    TASK_AWAITS_LATE, /* with --quick, its late twin may settle it */
    TASK_RUNNING,
    TASK_RESUMED, /* it has its trace from an earlier sweep, and is yet to be judged */
    TASK_DONE,
    TASK_ELSEWHERE, /* in another shard */
};

struct task {
    struct sweep *sweep;
    size_t index;
    struct planned plan;
    size_t target; /* in this clean run; a plan that was resumed has that of its own */
    enum task_state state;
    unsigned tries;
    unsigned worker; /* while it runs */
    bool wants_follow_up;
    struct episode *episode;
};

struct sweep {
    const struct run_settings *settings;
    struct sweep_watcher watcher;
    struct event_base *base;
    struct supervisor *supervisor;
    struct store *store; /* the recorder's */
    struct recorder *recorder;
    json_t *description;
    struct review *review;
    struct model_calls model_calls;
    uint32_t last_trace;

    struct episode *clean; /* the first, or a fresh one */
    struct task **tasks;
    size_t task_count, own_count, done_count, running_count;
    bool *busy_workers;
    size_t next; /* no task before it is ready */
    bool ended;
};

static void schedule(struct sweep *sweep);

static void describe(struct sweep *sweep, json_t *members)
{
    json_object_update(sweep->description, members);
    journal_describe(sweep->store, members);
}

/* As late as possible, since the clean run shows which words of the command are credentials. */
static void describe_command(struct sweep *sweep)
{
    if (json_object_get(sweep->description, "command"))
        return;
    struct secrets *secrets = recorder_secrets(sweep->recorder);
    json_t *command = secrets_mask_command(secrets, sweep->settings->command);
    json_t *options = secrets_mask_command(secrets, sweep->settings->options);
    describe(sweep, json_pack("{s:o,s:o,s:o}", "command", command, "options", options, "program",
                              jstring(sweep->settings->typed)));
}

static void describe_model_calls(struct sweep *sweep)
{
    const struct model_calls *calls = &sweep->model_calls;
    if (calls->live || calls->replayed)
        describe(sweep, json_pack("{s:I,s:I}", "live_model_calls", (json_int_t)calls->live,
                                  "replayed_model_calls", (json_int_t)calls->replayed));
}

static void end(struct sweep *sweep, bool complete, const char *problem)
{
    if (sweep->ended)
        return;
    sweep->ended = true;
    /* It may belong to an episode that is about to be freed. */
    char *masked = problem ? secrets_mask_text(recorder_secrets(sweep->recorder), problem,
                                               strlen(problem), NULL)
                           : NULL;
    episode_free(sweep->clean);
    sweep->clean = NULL;
    for (size_t i = 0; i < sweep->task_count; i++) {
        episode_free(sweep->tasks[i]->episode);
        sweep->tasks[i]->episode = NULL;
    }
    describe_command(sweep);
    describe_model_calls(sweep);
    journal_end(sweep->store, complete, masked);
    free(masked);
    sweep->watcher.ended(sweep->watcher.context);
}

static void abandon(void *context, const char *problem)
{
    end(context, false, problem);
}

/* Ends the sweep if the store or the recording cannot be written. */
static bool commit(struct sweep *sweep)
{
    struct error err;
    if (!sweep->ended &&
        !(store_commit(sweep->store, &err) && model_calls_save(&sweep->model_calls, &err)))
        abandon(sweep, err.message);
    return !sweep->ended;
}

/* What the model has said in the episodes so far is paid for, so it is saved. */
static void stop_at_limit(void *context, const char *problem)
{
    struct sweep *sweep = context;
    if (!sweep->review || commit(sweep))
        abandon(sweep, problem);
}

static struct episode *start_episode(struct sweep *sweep, const struct fault *fault,
                                     unsigned sample, unsigned worker,
                                     void (*ended)(void *, const char *), void *context)
{
    const struct run_settings *run = sweep->settings;
    const struct episode_settings settings = {
        .run = run,
        .supervisor = sweep->supervisor,
        .relay = { .base = sweep->base,
                   .recorder = sweep->recorder,
                   .contracts = run->contracts,
                   .seed = run->seed,
                   .unseen_ids_exist = run->unseen_ids_exist,
                   .knows_mcp_servers = text_equal(run->name, "check"),
                   .trace = ++sweep->last_trace,
                   .fault = fault,
                   .intents = fault ? &sweep->review->intents : NULL,
                   .awaits_reaction = run->awaits_reaction,
                   .notes_side_calls = (fault ? BIT(fault->kind) : run->faults) & SIDE_FAULTS,
                   .hold = run->hold,
                   .model_calls = run->model_mode ? &sweep->model_calls : NULL,
                   .sample = sample,
                   .error_text = run->error_text },
        .worker = worker,
        .outlasts_agent = fault && jget_bool(sweep->review->clean.trace.end, "late_calls"),
        .ended = ended,
        .context = context,
    };
    return episode_start(&settings);
}

static void add_task(struct sweep *sweep, struct planned plan)
{
    struct task *task = xmalloc(sizeof(*task));
    *task = (struct task){
        .sweep = sweep, .index = sweep->task_count, .plan = plan, .target = plan.fault.target
    };
    *ARRAY_PUSH(sweep->tasks, sweep->task_count) = task;
    if (journal_is_own(sweep->description, task->index, &plan))
        sweep->own_count++;
    else
        task->state = TASK_ELSEWHERE;
    if (task->state == TASK_READY && earlier_sweep_take(sweep->settings->earlier, sweep->review,
                                                        &task->plan, &sweep->last_trace))
        task->state = TASK_RESUMED;
    journal_plan(sweep->store, &task->plan);
}

static void make_ready(struct task *task)
{
    task->state = TASK_READY;
    if (task->index < task->sweep->next)
        task->sweep->next = task->index;
}

/* The tasks that differ from a late one in their world alone stand whole repeats away from it. */
static struct task *twin_of(const struct task *late, int worlds_away)
{
    const struct sweep *sweep = late->sweep;
    size_t index = late->index + (size_t)(worlds_away * (int)sweep->settings->repeat);
    struct task *twin = index < sweep->task_count ? sweep->tasks[index] : NULL;
    return twin && twin != late && twin->state != TASK_ELSEWHERE && late->state != TASK_ELSEWHERE &&
                   !twin->plan.follow_up && late->plan.fault.world == WORLD_LATE &&
                   twin->plan.fault.world != WORLD_NONE &&
                   twin->plan.fault.target == late->plan.fault.target &&
                   twin->plan.fault.symptom == late->plan.fault.symptom
               ? twin
               : NULL;
}

static void close_task(struct task *task, const struct judged_trace *judged)
{
    struct sweep *sweep = task->sweep;
    task->state = TASK_DONE;
    task->wants_follow_up = plan_wants_follow_up(sweep->settings, judged);
    fresh_runs_ask(&sweep->review->fresh_runs, &judged->verdict);
    journal_ran(sweep->store, task->index, &task->plan);
    sweep->done_count++;
    if (!sweep->watcher.progress)
        return;
    struct result *result = episode_result_new(sweep->review, task->index + 1, &task->plan, judged);
    sweep->watcher.progress(sweep->watcher.context, sweep->done_count, sweep->own_count,
                            result->parts);
    result_free(result);
}

static bool looked_nothing_up(const struct sweep *sweep, const struct judged_trace *late)
{
    /* A read that the clean run does not make may be a lookup that no contract names. */
    return !late->trace.lookups &&
           jget_int(late->trace.end, "reads") <= jget_int(sweep->review->clean.trace.end, "reads");
}

static bool settle_twins(const struct task *late, const struct judged_trace *judged,
                         struct error *err)
{
    struct sweep *sweep = late->sweep;
    bool replayable = !judged_trace_is_spoiled(judged) && looked_nothing_up(sweep, judged) &&
                      verdict_is_replayable(&judged->trace.history, &judged->verdict);
    for (int away = -WORLD_LATE; away < WORLD_COUNT - WORLD_LATE; away++) {
        struct task *twin = twin_of(late, away);
        if (!twin || twin->state != TASK_AWAITS_LATE)
            continue;
        if (!replayable) {
            make_ready(twin);
            continue;
        }
        struct judged_trace replay;
        twin->plan.trace = late->plan.trace;
        twin->plan.replayed = true;
        if (!review_judge(sweep->review, &twin->plan, &replay, err))
            return false;
        close_task(twin, &replay);
        judged_trace_release(&replay);
    }
    return true;
}

static bool deserves_another_try(const struct task *task, const struct judged_trace *judged)
{
    enum doubt doubt = judged->verdict.doubt;
    bool tool_failed = doubt == DOUBT_FATE && !judged_trace_is_spoiled(judged);
    return (doubt == DOUBT_NEVER_FIRED || doubt == DOUBT_MISFIRED || tool_failed) &&
           task->tries < TRIES && !(judged->verdict.findings & task->sweep->settings->fail_on);
}

static void on_task_ended(void *context, const char *fatal)
{
    struct task *task = context;
    struct sweep *sweep = task->sweep;
    struct judged_trace judged;
    struct error err;
    /* What its mock holds goes before the trace is read. */
    if (!fatal) {
        episode_free(task->episode);
        task->episode = NULL;
    }
    if (fatal || !review_judge(sweep->review, &task->plan, &judged, &err)) {
        abandon(sweep, fatal ? fatal : err.message);
        return;
    }
    sweep->running_count--;
    sweep->busy_workers[task->worker] = false;
    bool ok = true;
    if (deserves_another_try(task, &judged)) {
        /* A tool that fails the first attempt of every run would always spoil a fault on that. */
        task->plan.fault.after_errors = judged.verdict.doubt == DOUBT_FATE;
        make_ready(task);
    } else {
        close_task(task, &judged);
        ok = settle_twins(task, &judged, &err);
    }
    judged_trace_release(&judged);
    if (ok)
        schedule(sweep);
    else
        abandon(sweep, err.message);
}

static void add_follow_ups(struct sweep *sweep)
{
    for (size_t i = 0, count = sweep->task_count; i < count; i++)
        if (sweep->tasks[i]->wants_follow_up) {
            sweep->tasks[i]->wants_follow_up = false;
            struct planned follow_up = plan_follow_up(&sweep->tasks[i]->plan, i);
            follow_up.fault.target = sweep->tasks[i]->target;
            add_task(sweep, follow_up);
        }
}

/* The repeats of an episode stand side by side in the plan. */
static unsigned sample_of(const struct task *task)
{
    size_t index = task->plan.follow_up ? task->plan.follows - 1 : task->index;
    return (unsigned)(index % task->sweep->settings->repeat);
}

/* Gives how many there were. */
static size_t close_resumed(struct sweep *sweep)
{
    size_t count = 0;
    for (size_t i = sweep->next; sweep->settings->earlier && i < sweep->task_count; i++) {
        struct judged_trace judged;
        struct error err;
        if (sweep->tasks[i]->state != TASK_RESUMED)
            continue;
        if (!review_judge(sweep->review, &sweep->tasks[i]->plan, &judged, &err)) {
            abandon(sweep, err.message);
            return 0;
        }
        close_task(sweep->tasks[i], &judged);
        judged_trace_release(&judged);
        count++;
    }
    return count;
}

static void on_fresh_run_ended(void *context, const char *fatal)
{
    struct sweep *sweep = context;
    struct error err;
    if (fatal || !review_add_fresh_run(sweep->review, sweep->last_trace, &err)) {
        abandon(sweep, fatal ? fatal : err.message);
        return;
    }
    episode_free(sweep->clean);
    sweep->clean = NULL;
    json_t *traces = json_array();
    json_array_extend(traces, json_object_get(sweep->description, "fresh_runs"));
    json_array_append_new(traces, json_integer(sweep->last_trace));
    describe(sweep, json_pack("{s:o}", "fresh_runs", traces));
    schedule(sweep);
}

/* One at a time, since the first that skips the step settles it. Its sample is no other run's, so
 * it shares no reply of the model. */
static void start_fresh_run(struct sweep *sweep)
{
    unsigned sample = INT_MAX - (unsigned)sweep->review->fresh_runs.made;
    sweep->clean = start_episode(sweep, NULL, sample, 0, on_fresh_run_ended, sweep);
}

static void schedule(struct sweep *sweep)
{
    do {
        if (sweep->done_count == sweep->own_count)
            add_follow_ups(sweep);
    } while (close_resumed(sweep));
    if (!commit(sweep))
        return;
    for (; sweep->next < sweep->task_count && sweep->running_count < sweep->settings->jobs;
         sweep->next++) {
        struct task *task = sweep->tasks[sweep->next];
        if (task->state != TASK_READY)
            continue;
        task->state = TASK_RUNNING;
        task->tries++;
        for (task->worker = 0; sweep->busy_workers[task->worker];)
            task->worker++;
        sweep->busy_workers[task->worker] = true;
        task->episode = start_episode(sweep, &task->plan.fault, sample_of(task), task->worker,
                                      on_task_ended, task);
        task->plan.trace = sweep->last_trace;
        sweep->running_count++;
    }
    if (sweep->done_count < sweep->own_count)
        return;
    if (fresh_runs_wanted(&sweep->review->fresh_runs))
        start_fresh_run(sweep);
    else
        end(sweep, true, NULL);
}

static bool make_plan(struct sweep *sweep, struct error *err)
{
    size_t count;
    struct planned *plan = plan_new(sweep->settings, sweep->review, &count, err);
    if (!plan)
        return false;
    for (size_t i = 0; i < count; i++)
        add_task(sweep, plan[i]);
    free(plan);
    for (size_t i = 0; i < count && sweep->settings->quick; i++)
        for (int away = -WORLD_LATE; away < WORLD_COUNT - WORLD_LATE; away++)
            if (twin_of(sweep->tasks[i], away) && sweep->tasks[i]->state == TASK_READY &&
                twin_of(sweep->tasks[i], away)->state == TASK_READY)
                twin_of(sweep->tasks[i], away)->state = TASK_AWAITS_LATE;
    return sweep->own_count || error_set(err,
                                         "this shard has nothing to do, since the plan has only "
                                         "%zu episode%s; use fewer shards",
                                         count, plural(count));
}

static void on_clean_ended(void *context, const char *fatal)
{
    struct sweep *sweep = context;
    struct error err;
    if (fatal || !(sweep->review = review_new(sweep->store, sweep->settings->contracts,
                                              sweep->description, &err))) {
        abandon(sweep, fatal ? fatal : err.message);
        return;
    }
    episode_free(sweep->clean);
    sweep->clean = NULL;
    describe_command(sweep);
    const struct reason reason = clean_run_reason(sweep->review, &sweep->review->clean);
    char *problem = reason_sentence(&reason);
    if (reason.code || !make_plan(sweep, &err))
        abandon(sweep, problem ? problem : err.message);
    else if (!sweep->settings->dry_run)
        schedule(sweep);
    else if (commit(sweep))
        end(sweep, false, NULL);
    free(problem);
}

struct sweep *sweep_start(struct event_base *base, struct supervisor *supervisor,
                          const struct run_settings *settings, struct sweep_watcher watcher,
                          struct error *err)
{
    struct sweep *sweep = xmalloc(sizeof(*sweep));
    struct recorder *recorder = recorder_new(base, settings->folder, abandon, sweep, err);
    if (!recorder) {
        free(sweep);
        return NULL;
    }
    *sweep = (struct sweep){ .settings = settings,
                             .watcher = watcher,
                             .base = base,
                             .supervisor = supervisor,
                             .recorder = recorder,
                             .store = recorder_store(recorder),
                             .busy_workers = xcalloc(settings->jobs, sizeof(bool)),
                             .description = json_object() };
    sweep->model_calls =
        (struct model_calls){ .base = base,
                              .replies = settings->replies,
                              .secrets = recorder_secrets(recorder),
                              .tools_remember =
                                  !settings->reset && !network_is_mock(settings->network),
                              .most_live = settings->most_model_calls,
                              .over_limit = stop_at_limit,
                              .context = sweep };
    /* Masking the command teaches its credentials before any output can echo them. */
    json_decref(secrets_mask_command(recorder_secrets(recorder), settings->command));
    json_decref(secrets_mask_command(recorder_secrets(recorder), settings->options));
    describe(sweep, run_description_new(settings, "run"));
    journal_unnamed_contracts(sweep->store, settings->contracts); /* from --resume */
    describe(sweep,
             json_pack("{s:b,s:I}", "asks_of_omissions", settings->asks_of_omissions, "sources",
                       (json_int_t)(sources_digest(settings->command).high >> 1)));
    sweep->clean = start_episode(sweep, NULL, 0, 0, on_clean_ended, sweep);
    return sweep;
}

void sweep_interrupt(struct sweep *sweep)
{
    abandon(sweep, "the run was interrupted, so its report is incomplete");
}

bool sweep_finish(struct sweep *sweep, struct error *err)
{
    bool ok = store_sync(sweep->store, err);
    for (size_t i = 0; i < sweep->task_count; i++)
        free(sweep->tasks[i]);
    free(sweep->tasks);
    free(sweep->busy_workers);
    review_free(sweep->review);
    json_decref(sweep->description);
    recorder_free(sweep->recorder);
    free(sweep);
    return ok;
}
