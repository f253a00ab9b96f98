#include "commands/run/job.h"

#include "commands/run/waiting.h"
#include "proxy/capture.h"
#include "review/trace.h"
#include "support/clock.h"
#include "support/json.h"

#include <event2/event.h>
#include <stdlib.h>

enum job_state {
    JOB_STARTING, /* the services get ready */
    JOB_RUNNING,  /* the agent runs, or else its work is waited for */
    JOB_CRASHING, /* the services have been killed, and are not yet ready again */
    JOB_OVER,
};

struct job {
    const struct episode_settings *settings;
    struct network *network;
    struct job_watcher watcher;
    struct job_parts parts;
    struct agent_clock *clock; /* NULL for the real one */
    struct waiting *waiting;
    struct event *deadline;
    enum job_state state;
    enum wait_end wait_end;
    bool overdue, ran_again, crashed_services;
    bool function_returned, keeps_listening; /* with a test's process */
    /* The relay's count of calls at two moments. */
    size_t calls_at_exit, calls_at_crash;
};

static void fail(struct job *job, const char *cause, const struct buffer *output)
{
    job->state = JOB_OVER;
    job->watcher.failed(job->watcher.context, cause, output ? output : &(struct buffer){ 0 });
}

static void set_deadline(struct job *job)
{
    struct timeval limit = clock_timeval(job->settings->run->deadline);
    evtimer_add(job->deadline, &limit);
}

static size_t calls_so_far(const struct job *job)
{
    return relay_traffic(job->parts.relay).calls;
}

static bool fault_is(const struct job *job, enum symptom symptom)
{
    return job->settings->relay.fault && job->settings->relay.fault->symptom == symptom;
}

static bool deliver_again(struct job *job)
{
    struct error err;
    if (!agent_redeliver(job->parts.agent, &err)) {
        relay_problem(job->parts.relay, err.message);
        return false;
    }
    if (job->state == JOB_RUNNING)
        waiting_stop(job->waiting);
    return true;
}

/* A finished job is run again if that is the fault; so is one that a crash has stopped, if its
 * trigger failed and the restarted service did not take it up. */
static bool run_again(struct job *job)
{
    int status;
    bool dropped = job->crashed_services && calls_so_far(job) == job->calls_at_crash &&
                   !waiting_is_confirmed(job->waiting) &&
                   !agent_exited_well(job->parts.agent, &status);
    if (!(dropped || fault_is(job, SYMPTOM_RERUN)) || job->ran_again || job->overdue)
        return false;
    job->ran_again = true;
    if (!dropped)
        relay_note_fault(job->parts.relay);
    set_deadline(job);
    return deliver_again(job);
}

static void finish(struct job *job)
{
    /* The listeners stay open, since an MCP server may yet make calls for a held write. */
    relay_end_silences(job->parts.relay);
    if (run_again(job))
        return;
    job->state = JOB_OVER;
    evtimer_del(job->deadline);
    waiting_stop(job->waiting);
    servers_drain(job->parts.servers, true);
    job->watcher.finished(job->watcher.context);
}

/* Whether the work may go on after the agent has exited. With --listen the clean run finds out. */
static bool agent_is_trigger(const struct job *job)
{
    const struct episode_settings *settings = job->settings;
    return job->parts.services || settings->run->until || settings->outlasts_agent ||
           (job->network->port && !settings->relay.fault);
}

static void await_work(struct job *job)
{
    int status;
    waiting_for_work(job->waiting,
                     (struct work_facts){
                         .trigger_failed = !agent_exited_well(job->parts.agent, &status),
                         .delivered_twice = job->ran_again || fault_is(job, SYMPTOM_REDELIVER) });
}

static void on_copy_ended(void *context, bool last)
{
    struct job *job = context;
    if (job->state == JOB_OVER)
        return;
    listeners_drain(job->parts.listeners);
    servers_drain(job->parts.servers, false);
    if (!agent_is_trigger(job))
        relay_end_silences(job->parts.relay);
    if (!last)
        return;
    job->calls_at_exit = calls_so_far(job);
    if (!agent_is_trigger(job) || job->overdue)
        finish(job);
    else if (job->state == JOB_RUNNING)
        await_work(job);
}

void job_function_ended(struct job *job, bool returned)
{
    job->function_returned = returned;
    listeners_drain(job->parts.listeners);
    job->calls_at_exit = calls_so_far(job);
    finish(job);
}

static void on_waited(void *context, enum wait_end end, const char *problem)
{
    struct job *job = context;
    struct error err;
    if (problem) {
        fail(job, problem, NULL);
    } else if (job->state == JOB_RUNNING) {
        job->wait_end = end;
        finish(job);
    } else if (job->state == JOB_CRASHING) {
        job->state = JOB_RUNNING;
        if (!agent_runs(job->parts.agent))
            await_work(job);
    } else {
        job->state = JOB_RUNNING;
        set_deadline(job);
        if (!agent_start(job->parts.agent, listeners_url(job->parts.listeners), &err))
            fail(job, err.message, NULL);
    }
}

static void on_service_died(void *context, const char *command, struct process *process)
{
    struct job *job = context;
    const struct fault *fault = job->settings->relay.fault;
    struct error err;
    if (job->state == JOB_OVER)
        return;
    if (job->state == JOB_RUNNING && fault)
        error_format(&err,
                     "in an episode with %s on %.80s; make it outlive a failed call, or restart it "
                     "in a loop as your supervisor would",
                     symptom_names[fault->symptom], fault->tool);
    else
        error_format(&err, "%s; it has to keep running, in the foreground",
                     job->state == JOB_RUNNING    ? "in the clean run"
                     : job->state == JOB_STARTING ? "before it was ready"
                                                  : "when it was restarted after the crash");
    error_format(&err, "the --service `%.200s` ended with status %d %s", command,
                 process_status(process), err.message);
    fail(job, err.message, process_output(process));
}

static void on_services_killed(void *context)
{
    struct job *job = context;
    struct error err;
    if (job->state != JOB_CRASHING)
        return;
    listeners_drain(job->parts.listeners);
    job->calls_at_crash = calls_so_far(job);
    if (services_start(job->parts.services, &err))
        waiting_for_services(job->waiting);
    else
        fail(job, err.message, NULL);
}

static bool is_proxy_port(void *context, uint16_t port)
{
    const struct job *job = context;
    return listeners_have_port(job->parts.listeners, port) ||
           (job->parts.capture && port == capture_port(job->parts.capture));
}

static enum caller caller_among(struct job *job, struct relatives relatives)
{
    enum caller caller = relatives_call(&relatives, is_proxy_port, job);
    free(relatives.items);
    return caller;
}

/* A crash tests something only if it kills the process that made the call. */
static void crash(struct job *job)
{
    struct job_parts *parts = &job->parts;
    /* A stdio server's client has no TCP connection, and is always one of ours. */
    bool over_stdio = servers_used(parts->servers);
    enum caller agent = caller_among(job, agent_relatives(parts->agent));
    enum caller services =
        parts->services ? caller_among(job, services_relatives(parts->services)) : CALLER_OUTSIDE;
    if (parts->services && (services != CALLER_OUTSIDE || (over_stdio && agent != CALLER_INSIDE))) {
        job->state = JOB_CRASHING;
        job->crashed_services = true;
        waiting_stop(job->waiting);
        services_kill(parts->services);
    } else if (agent_runs(parts->agent) && (agent == CALLER_INSIDE || over_stdio ||
                                            (agent == CALLER_UNSEEN && !job->network->port))) {
        agent_crash(parts->agent);
    } else {
        relay_problem(parts->relay,
                      "the fault never fired: the call came from a process that retrytrap did not "
                      "start, so a crash would kill only its trigger; give that process's command "
                      "as --service");
    }
}

static void restart(void *context, enum symptom symptom)
{
    struct job *job = context;
    if (job->state == JOB_OVER || job->overdue)
        relay_problem(job->parts.relay,
                      "the fault never fired: the agent had ended before it could be crashed or "
                      "started again; if it only sets another process going, give that one's "
                      "command as --service");
    else if (symptom == SYMPTOM_CRASH)
        crash(job);
    else if (job->state == JOB_STARTING)
        relay_problem(job->parts.relay, "the fault never fired: a service made this call before "
                                        "the trigger had run, so there was no job to redeliver");
    else
        deliver_again(job);
}

static bool may_skip(void *context)
{
    const struct job *job = context;
    return job->state == JOB_RUNNING && !waiting_runs_command(job->waiting) &&
           relay_may_skip(job->parts.relay);
}

static void blame_unready_services(struct job *job)
{
    struct buffer output = { 0 };
    struct error err;
    error_format(&err, "the --service was not ready%s by the deadline of %s: %s",
                 job->state == JOB_CRASHING ? " again after the crash" : "",
                 duration_format(job->settings->run->deadline).text,
                 job->settings->run->ready ? "the --ready command never succeeded"
                 : services_need_port(job->parts.services)
                     ? "nothing listened at $RETRYTRAP_SERVICE_PORT of 127.0.0.1"
                     : "it never went idle; say how to tell with --ready");
    services_output(job->parts.services, &output);
    waiting_output(job->waiting, &output);
    fail(job, err.message, &output);
    buffer_release(&output);
}

static void blame_endless_work(struct job *job)
{
    struct buffer output = { 0 };
    struct error err;
    error_format(&err, "the clean run was still going at the deadline of %s: %s",
                 duration_format(job->settings->run->deadline).text,
                 job->settings->run->until && !waiting_is_confirmed(job->waiting)
                     ? "the --until command never succeeded; mend it, or raise --deadline"
                     : "its work never went quiet; say when it is done with --until, or raise "
                       "--deadline");
    services_output(job->parts.services, &output);
    waiting_output(job->waiting, &output);
    fail(job, err.message, &output);
    buffer_release(&output);
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct job *job = context;
    if (job->state != JOB_RUNNING) {
        blame_unready_services(job);
    } else if (job->settings->run->test_process) {
        fail(job,
             "the function had not ended by the deadline; give its calls a timeout, or raise "
             "--deadline",
             NULL);
    } else if (relay_stop_awaiting_reaction(job->parts.relay)) {
        /* It is our silence that used the time up, so the agent gets that long again to finish. */
        set_deadline(job);
    } else if (!job->settings->relay.fault && !agent_runs(job->parts.agent)) {
        blame_endless_work(job);
    } else {
        job->overdue = true;
        if (job->parts.services)
            services_kill(job->parts.services);
        if (agent_runs(job->parts.agent))
            agent_kill(job->parts.agent);
        else
            finish(job);
    }
}

static void start_clock(struct job *job)
{
    const struct agent_clock_settings settings = { .base = job->settings->relay.base,
                                                   .folder = agent_folder(job->parts.agent),
                                                   .may_skip = may_skip,
                                                   .is_proxy_port = is_proxy_port,
                                                   .context = job };
    job->clock = agent_clock_new(&settings);
    agent_use_clock(job->parts.agent, job->clock);
}

static bool start_capture(struct job *job, struct error *err)
{
    struct job_parts *parts = &job->parts;
    const struct capture_settings settings = { .network = job->network,
                                               .relay = parts->relay,
                                               .listeners = parts->listeners,
                                               .folder = agent_folder(parts->agent),
                                               .service_port = services_port(parts->services) };
    if ((parts->capture = capture_new(&settings, err)))
        agent_use_capture(parts->agent, parts->capture);
    return parts->capture;
}

static bool open_proxy(struct job *job, struct error *err)
{
    const struct episode_settings *settings = job->settings;
    struct job_parts *parts = &job->parts;
    const struct agent_watcher copies = { on_copy_ended, job };
    const struct services_watcher services = { on_service_died, on_services_killed, job };
    if (!(parts->agent =
              agent_new(settings->run, settings->supervisor, settings->worker + 1, copies, err)))
        return false;
    if (settings->run->skips_time)
        start_clock(job);
    struct relay_settings relay = settings->relay;
    relay.clock = job->clock;
    relay.restart = restart;
    relay.context = job;
    parts->relay = relay_new(&relay);
    if (!(parts->listeners = listeners_new(relay.base, parts->relay, job->network, err)))
        return false;
    listeners_variables(parts->listeners, agent_set, parts->agent);
    if (settings->run->services &&
        !(parts->services = services_new(settings->run, settings->supervisor, parts->agent,
                                         job->clock, services, err)))
        return false;
    if (job->network->takes_all && !job->network->captures)
        relay_remark(parts->relay, "connections were not captured, so the calls of a client that "
                                   "ignores $HTTPS_PROXY are not covered");
    if (job->network->captures && !start_capture(job, err))
        return false;
    parts->servers = servers_new(parts->relay, settings->supervisor, parts->capture,
                                 agent_bin(parts->agent), agent_variables(parts->agent), err);
    return parts->servers;
}

static bool begin(struct job *job, struct error *err)
{
    job->waiting = waiting_new(job->settings, &job->parts, on_waited, job);
    set_deadline(job);
    const struct test_process *test = job->settings->run->test_process;
    if (test) {
        job->state = JOB_RUNNING;
        test->call(test->context, job);
        return true;
    }
    if (!job->parts.services) {
        job->state = JOB_RUNNING;
        return agent_start(job->parts.agent, listeners_url(job->parts.listeners), err);
    }
    waiting_for_services(job->waiting);
    return services_start(job->parts.services, err);
}

struct job *job_start(const struct episode_settings *settings, struct network *network,
                      struct job_watcher watcher, struct error *err)
{
    struct job *job = xmalloc(sizeof(*job));
    *job = (struct job){ .settings = settings, .network = network, .watcher = watcher };
    job->deadline = allocated(evtimer_new(settings->relay.base, on_deadline, job));
    if (open_proxy(job, err) && begin(job, err))
        return job;
    job_free(job);
    return NULL;
}

void job_stop_listening(struct job *job)
{
    job->keeps_listening = job->settings->run->test_process;
    if (job->keeps_listening)
        return;
    capture_stop(job->parts.capture);
    listeners_close(job->parts.listeners);
}

static void close_proxy(struct job_parts *parts)
{
    services_free(parts->services);
    capture_stop(parts->capture);
    listeners_close(parts->listeners);
    relay_free(parts->relay);
    servers_free(parts->servers);
    listeners_free(parts->listeners);
    capture_free(parts->capture);
}

void job_parts_release(struct job_parts *parts)
{
    close_proxy(parts);
    agent_free(parts->agent);
}

void job_free(struct job *job)
{
    if (!job)
        return;
    job->state = JOB_OVER;
    waiting_free(job->waiting);
    const struct test_process *test = job->settings->run->test_process;
    if (job->keeps_listening) {
        test->keep(test->context, &job->parts);
    } else {
        close_proxy(&job->parts);
        agent_clock_free(job->clock);
        agent_free(job->parts.agent);
    }
    event_free(job->deadline);
    free(job);
}

const struct job_parts *job_parts(const struct job *job)
{
    return &job->parts;
}

static void note_stragglers(struct job *job, json_t *note)
{
    json_t *stragglers =
        agent_stragglers_new(job->parts.agent, recorder_secrets(job->settings->relay.recorder));
    if (json_array_size(stragglers)) {
        json_object_set(note, "stragglers", stragglers);
        relay_remark(job->parts.relay,
                     "a process that the agent started was still running 2 s after it exited, and "
                     "was killed; if it makes writes, have the agent wait for it");
    }
    json_decref(stragglers);
}

json_t *job_note_new(struct job *job)
{
    const struct run_settings *run = job->settings->run;
    struct error err;
    int status = 0;
    bool done =
        run->test_process ? job->function_returned : agent_exited_well(job->parts.agent, &status);
    bool late_calls = !run->until && calls_so_far(job) > job->calls_at_exit;
    if (run->until)
        done = waiting_is_confirmed(job->waiting);
    if (!agent_read_claim(job->parts.agent, &done, &err))
        relay_problem(job->parts.relay, err.message);
    enum ending ending = job->overdue ? ENDING_RUNNING : done ? ENDING_DONE : ENDING_UNRESOLVED;
    json_t *note = json_pack("{s:s,s:i}", "ending", ending_names[ending], "status", status);
    if (run->until)
        json_object_set_new(note, "until", json_true());
    if (run->until || agent_states_claim(job->parts.agent))
        json_object_set_new(note, "claim_stated", json_true());
    if (late_calls)
        json_object_set_new(note, "late_calls", json_true());
    if (job->wait_end == WAIT_BRIEF_QUIET)
        json_object_set_new(note, "brief_quiet", json_integer(waiting_brief_quiet(run)));
    if (job->wait_end == WAIT_BRIEF_QUIET && late_calls)
        relay_remark(job->parts.relay,
                     "the job was taken to be over after a few seconds with no call, so a later "
                     "write would be missed; say when it is done with --until");
    if (run->earlier && !job->settings->relay.fault)
        relay_remark(job->parts.relay, "this sweep was resumed, so some episodes show the agent as "
                                       "it was when they first ran");
    note_stragglers(job, note);
    return note;
}
