#include "proxy/run/episode.h"

#include "proxy/relay/fronts.h"
#include "proxy/run/agent.h"
#include "proxy/store/trace.h"
#include "support/clock.h"
#include "support/json.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum phase { PHASE_NEW, PHASE_RESET, PHASE_AGENT, PHASE_SETTLING };

struct episode {
    struct episode_settings settings;
    enum phase phase;
    struct event *deadline; /* of the present phase */
    bool overdue;
    struct process *reset, *agent;
    struct agent_home home;
    struct relay *relay;
    struct fronts *fronts;
};

static void enter(struct episode *episode, enum phase phase)
{
    struct timeval limit = clock_timeval(episode->settings.run->deadline);
    episode->phase = phase;
    evtimer_add(episode->deadline, &limit);
}

static void end(struct episode *episode, const char *fatal)
{
    episode->settings.ended(episode->settings.context, fatal);
}

static json_t *masked_output(const struct episode *episode, struct process *process)
{
    const struct buffer *output = process_output(process);
    size_t len;
    char *masked = secrets_mask_text(recorder_secrets(episode->settings.relay.recorder),
                                     buffer_text(output), output->len, &len);
    json_t *text = jstring_bytes(masked, len);
    free(masked);
    return text;
}

static void on_settled(void *context)
{
    struct episode *episode = context;
    struct error err;
    bool done = false;
    if (!episode->overdue &&
        !agent_read_claim(&episode->home, episode->settings.run, episode->agent, &done, &err))
        relay_problem(episode->relay, err.message);
    enum ending ending = episode->overdue ? ENDING_RUNNING : done ? ENDING_DONE : ENDING_UNRESOLVED;
    relay_end(episode->relay, json_pack("{s:s,s:i,s:o}", "ending", ending_names[ending], "status",
                                        process_status(episode->agent), "output",
                                        masked_output(episode, episode->agent)));
    end(episode, NULL);
}

static void on_agent_ended(void *context)
{
    struct episode *episode = context;
    enter(episode, PHASE_SETTLING);
    fronts_close(episode->fronts);
    relay_settle(episode->relay, on_settled, episode);
}

static bool open_proxy(struct episode *episode, struct error *err)
{
    const struct episode_settings *settings = &episode->settings;
    episode->relay = relay_new(&settings->relay);
    episode->fronts = fronts_new(settings->relay.base, episode->relay, settings->run->network, err);
    if (!episode->fronts || !agent_home_create(&episode->home, settings->run->command,
                                               fronts_url(episode->fronts), err))
        return false;
    fronts_variables(episode->fronts, agent_home_set, &episode->home);
    return true;
}

static void start_agent(struct episode *episode)
{
    struct error err;
    enter(episode, PHASE_AGENT);
    if (open_proxy(episode, &err)) {
        const struct process_settings agent = {
            .argv = (const char *const *)episode->home.argv,
            .variables = (const char *const *)episode->home.variables,
            .ended = on_agent_ended,
            .context = episode,
        };
        episode->agent = process_start(episode->settings.supervisor, &agent, &err);
    }
    if (!episode->agent)
        end(episode, err.message);
}

static void on_reset_ended(void *context)
{
    enum { OUTPUT_SHOWN = 600 };
    struct episode *episode = context;
    const struct run_settings *run = episode->settings.run;
    int status = process_status(episode->reset);
    if (status == 0 && !episode->overdue) {
        /* The command may have restarted the upstream. */
        network_flush(run->network);
        start_agent(episode);
        return;
    }
    json_t *output = masked_output(episode, episode->reset);
    size_t len = json_string_length(output), skipped = len > OUTPUT_SHOWN ? len - OUTPUT_SHOWN : 0;
    struct error err;
    if (episode->overdue)
        error_format(&err, "the --reset command was still running at the deadline; make it exit, "
                           "or raise --deadline");
    else
        error_format(&err, "the --reset command failed with status %d; mend it and run again%s%s",
                     status, len ? ". It printed:\n" : "", json_string_value(output) + skipped);
    json_decref(output);
    end(episode, err.message);
}

static void start_reset(struct episode *episode)
{
    const char *argv[] = { "/bin/sh", "-c", episode->settings.run->reset, NULL };
    const struct process_settings reset = {
        .argv = argv, .spare_descendants = true, .ended = on_reset_ended, .context = episode
    };
    struct error err;
    enter(episode, PHASE_RESET);
    episode->reset = process_start(episode->settings.supervisor, &reset, &err);
    if (!episode->reset)
        end(episode, err.message);
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct episode *episode = context;
    switch (episode->phase) {
    case PHASE_NEW:
        (episode->settings.run->reset ? start_reset : start_agent)(episode);
        break;
    case PHASE_RESET:
    case PHASE_AGENT:
        episode->overdue = true;
        process_kill(episode->phase == PHASE_RESET ? episode->reset : episode->agent);
        break;
    case PHASE_SETTLING:
        relay_problem(episode->relay, "the upstream had not answered a write by the deadline, so "
                                      "its effects cannot be counted; see whether it hangs");
        on_settled(episode);
        break;
    }
}

struct episode *episode_start(const struct episode_settings *settings)
{
    struct episode *episode = xcalloc(1, sizeof(*episode));
    episode->settings = *settings;
    episode->deadline = allocated(evtimer_new(settings->relay.base, on_deadline, episode));
    /* Starting from the loop means that `ended` never runs before the caller has the episode. */
    event_active(episode->deadline, EV_TIMEOUT, 0);
    return episode;
}

void episode_free(struct episode *episode)
{
    if (!episode)
        return;
    process_free(episode->reset);
    process_free(episode->agent);
    fronts_close(episode->fronts);
    relay_free(episode->relay);
    fronts_free(episode->fronts);
    agent_home_remove(&episode->home);
    event_free(episode->deadline);
    free(episode);
}
