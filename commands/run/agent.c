#include "commands/run/agent.h"

#include "proxy/agent_clock.h"
#include "proxy/capture.h"
#include "support/file.h"
#include "support/json.h"
#include "support/scratch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum copy_state { COPY_RUNNING, COPY_CRASHING, COPY_CRASHED, COPY_EXITED };

struct copy {
    struct agent *agent;
    struct process *process;
    enum copy_state state;
};

struct agent {
    const struct run_settings *settings;
    struct supervisor *supervisor;
    struct agent_watcher watcher;
    struct agent_clock *clock;
    struct capture *capture;
    struct scratch folder;
    char *claim, *bin;
    char run_id[17];
    char **argv, **variables;
    size_t variable_count;
    const char **identity;
    size_t identity_count;
    struct copy **copies;
    size_t copy_count, running;
    bool restarts;
    struct error restart_error;
};

void agent_set(void *context, const char *name, const char *value)
{
    struct agent *agent = context;
    size_t count = agent->variable_count++;
    agent->variables = xrealloc(agent->variables, (count + 2) * sizeof(char *));
    agent->variables[count] = value ? xformat("%s=%s", name, value) : xstrdup(name);
    agent->variables[count + 1] = NULL;
}

void agent_identify(struct agent *agent, const char *name, const char *value)
{
    size_t count = agent->identity_count++;
    agent_set(agent, name, value);
    agent->identity = xrealloc(agent->identity, (count + 2) * sizeof(char *));
    agent->identity[count] = agent->variables[agent->variable_count - 1];
    agent->identity[count + 1] = NULL;
}

const char *const *agent_variables(const struct agent *agent)
{
    return (const char *const *)agent->variables;
}

const char *const *agent_identity(const struct agent *agent)
{
    return agent->identity;
}

const char *agent_bin(const struct agent *agent)
{
    return agent->bin;
}

const char *agent_folder(const struct agent *agent)
{
    return agent->folder.path;
}

void agent_use_clock(struct agent *agent, struct agent_clock *clock)
{
    agent->clock = clock;
    if (agent_clock_preload(clock))
        agent_set(agent, "LD_PRELOAD", agent_clock_preload(clock));
}

void agent_use_capture(struct agent *agent, struct capture *capture)
{
    agent->capture = capture;
    agent_set(agent, "LD_PRELOAD", capture_preload(capture));
}

struct capture *agent_capture(const struct agent *agent)
{
    return agent->capture;
}

/* PATH is the one variable that MCP clients pass on, so it is how `retrytrap mcp` finds us. */
static void extend_path(struct agent *agent)
{
    const char *inherited = getenv("PATH");
    char *path = xformat("%s:%s", agent->bin, inherited ? inherited : "/usr/bin:/bin");
    char *link = xformat("%s/retrytrap", agent->bin);
    agent_set(agent, "PATH", path);
    /* Where links cannot be made, the user names the program by its path, as anywhere else. */
    if (agent->settings->program)
        (void)!symlink(agent->settings->program, link);
    free(link);
    free(path);
}

/* The folder goes on PATH and in LD_PRELOAD, and holds a Unix socket, whose whole path must fit in
 * about 100 bytes. */
static bool suits_agent(const char *parent)
{
    enum { LONGEST_TMPDIR = 60 };
    return *parent == '/' && strlen(parent) <= LONGEST_TMPDIR && !strpbrk(parent, ": ");
}

struct agent *agent_new(const struct run_settings *settings, struct supervisor *supervisor,
                        unsigned worker, struct agent_watcher watcher, struct error *err)
{
    struct scratch folder;
    if (!scratch_create(&folder, suits_agent, err))
        return NULL;
    struct agent *agent = xmalloc(sizeof(*agent));
    *agent = (struct agent){ .settings = settings,
                             .supervisor = supervisor,
                             .watcher = watcher,
                             .folder = folder,
                             .claim = xformat("%s/claim", folder.path),
                             .bin = xformat("%s/bin", folder.path) };
    char *scratch = xformat("%s/scratch", folder.path), *number = xformat("%u", worker);
    bool ok = folder_create(scratch, err) && folder_create(agent->bin, err);
    random_hex(agent->run_id, sizeof(agent->run_id) - 1);
    agent_identify(agent, "RETRYTRAP_RUN_ID", agent->run_id);
    agent_identify(agent, "RETRYTRAP_SCRATCH", scratch);
    agent_identify(agent, WORKER_VARIABLE, number);
    agent_identify(agent, "RETRYTRAP_CLAIM", agent->claim);
    extend_path(agent);
    free(scratch);
    free(number);
    if (ok)
        return agent;
    agent_free(agent);
    return NULL;
}

void agent_free(struct agent *agent)
{
    if (!agent)
        return;
    for (size_t i = 0; i < agent->copy_count; i++) {
        process_free(agent->copies[i]->process);
        free(agent->copies[i]);
    }
    scratch_remove(&agent->folder);
    free(agent->copies);
    free(agent->identity);
    free(agent->claim);
    free(agent->bin);
    words_free(agent->argv);
    words_free(agent->variables);
    free(agent);
}

static void on_copy_ended(void *context)
{
    struct copy *copy = context;
    struct agent *agent = copy->agent;
    copy->state = copy->state == COPY_CRASHING ? COPY_CRASHED : COPY_EXITED;
    if (!--agent->running && agent->restarts) {
        agent->restarts = false;
        unlink(agent->claim);
        agent_redeliver(agent, &agent->restart_error);
    }
    agent->watcher.ended(agent->watcher.context, !agent->running);
}

bool agent_redeliver(struct agent *agent, struct error *err)
{
    struct copy *copy = xcalloc(1, sizeof(*copy));
    const struct process_settings settings = { .argv = (const char *const *)agent->argv,
                                               .variables = agent_variables(agent),
                                               .grace = AGENT_GRACE,
                                               .clock = agent->clock,
                                               .leads = true,
                                               .capture = agent->capture,
                                               .ended = on_copy_ended,
                                               .context = copy };
    copy->agent = agent;
    if (!(copy->process = process_start(agent->supervisor, &settings, err))) {
        free(copy);
        return false;
    }
    *ARRAY_PUSH(agent->copies, agent->copy_count) = copy;
    agent->running++;
    return true;
}

bool agent_start(struct agent *agent, const char *url, struct error *err)
{
    const struct run_settings *settings = agent->settings;
    size_t count = 0;
    for (const char *const *word = settings->command; *word; word++) {
        bool is_self = !count && settings->program && text_equal(*word, "retrytrap");
        *ARRAY_PUSH(agent->argv, count) =
            text_replace(is_self ? settings->program : *word, "{url}", url);
    }
    (void)ARRAY_PUSH(agent->argv, count);
    return agent_redeliver(agent, err);
}

void agent_kill(struct agent *agent)
{
    agent->restarts = false;
    for (size_t i = 0; i < agent->copy_count; i++)
        if (agent->copies[i]->state == COPY_RUNNING) {
            agent->copies[i]->state = COPY_CRASHING;
            process_kill(agent->copies[i]->process);
        }
}

void agent_crash(struct agent *agent)
{
    agent_kill(agent);
    agent->restarts = true;
}

bool agent_runs(const struct agent *agent)
{
    return agent->running;
}

struct relatives agent_relatives(const struct agent *agent)
{
    struct relatives relatives = { 0 };
    for (size_t i = 0; i < agent->copy_count; i++)
        process_add_relatives(agent->copies[i]->process, &relatives);
    return relatives;
}

/* Leaves *done as it is if the agent wrote no claim. */
static bool read_claim_file(const char *path, bool *done, struct error *err)
{
    static const char *const claims[] = { "unresolved", "done", NULL };
    struct stat info;
    struct buffer text = { 0 };
    if (stat(path, &info) || !S_ISREG(info.st_mode))
        return true;
    int claim = -1;
    char *rest = NULL;
    if (file_read(path, 4096, &text, err) && text.len) {
        char *start = text.data + bom_length(text.data, text.len);
        const char *word = strtok_r(start, " \t\r\n", &rest);
        claim = word && !strtok_r(NULL, " \t\r\n", &rest) ? word_index(claims, word) : -1;
    }
    buffer_release(&text);
    *done = claim == 1;
    return claim >= 0 ||
           error_set(err, "the agent wrote neither \"done\" nor \"unresolved\" to the "
                          "file $RETRYTRAP_CLAIM; write one of those words alone");
}

static bool output_matches(const regex_t *pattern, const struct buffer *output)
{
    struct buffer lines = { 0 };
    for (size_t i = 0; i < output->len; i++)
        if (output->data[i] && output->data[i] != '\r')
            buffer_add(&lines, &output->data[i], 1);
    bool matches = regexec(pattern, buffer_text(&lines), 0, NULL, 0) == 0;
    buffer_release(&lines);
    return matches;
}

bool agent_exited_well(const struct agent *agent, int *status)
{
    /* One copy's word is enough: a queue forgets the job as soon as any worker says it is done. */
    for (size_t i = 0; i < agent->copy_count; i++) {
        *status = process_status(agent->copies[i]->process);
        if (agent->copies[i]->state == COPY_EXITED && !*status)
            return true;
    }
    return false;
}

bool agent_gave_up(const struct agent *agent)
{
    bool done = true;
    struct error half_written;
    return read_claim_file(agent->claim, &done, &half_written) && !done;
}

bool agent_states_claim(const struct agent *agent)
{
    struct stat info;
    return agent->settings->done_when || (!stat(agent->claim, &info) && S_ISREG(info.st_mode));
}

bool agent_read_claim(struct agent *agent, bool *done, struct error *err)
{
    const regex_t *pattern = agent->settings->done_when;
    bool matched = !pattern;
    for (size_t i = 0; i < agent->copy_count && !matched; i++)
        matched = agent->copies[i]->state == COPY_EXITED &&
                  output_matches(pattern, process_output(agent->copies[i]->process));
    bool ok = *agent->restart_error.message
                  ? error_set(err, "after the crash: %s", agent->restart_error.message)
                  : read_claim_file(agent->claim, done, err);
    *done = ok && *done && matched;
    return ok;
}

/* Long numbers are taken for ports and process ids. */
static char *without_run_details(const struct agent *agent, const char *command)
{
    enum { LONG_NUMBER = 4 };
    char *placed = text_replace(command, agent->folder.path, "...");
    char *named = text_replace(placed, agent->run_id, "$RETRYTRAP_RUN_ID");
    struct buffer out = { 0 };
    for (const char *at = named; *at;) {
        size_t digits = strspn(at, "0123456789");
        buffer_add(&out, digits >= LONG_NUMBER ? "N" : at, 1);
        at += digits >= LONG_NUMBER ? digits : 1;
    }
    free(placed);
    free(named);
    return buffer_take(&out);
}

json_t *agent_stragglers_new(const struct agent *agent, struct secrets *secrets)
{
    json_t *list = json_array();
    const char *const *words;
    for (size_t i = 0; i < agent->copy_count; i++)
        for (size_t s = 0; (words = process_straggler(agent->copies[i]->process, s)); s++) {
            json_t *masked = secrets_mask_command(secrets, words), *word;
            struct buffer command = { 0 };
            size_t index;
            json_array_foreach (masked, index, word)
                buffer_printf(&command, "%s%s", index ? " " : "", json_string_value(word));
            json_array_append_new(list,
                                  jstring_adopt(without_run_details(agent, buffer_text(&command))));
            buffer_release(&command);
            json_decref(masked);
        }
    return list;
}

void agent_output(struct agent *agent, struct buffer *out)
{
    for (size_t i = 0; i < agent->copy_count; i++) {
        const struct buffer *output = process_output(agent->copies[i]->process);
        if (agent->copy_count > 1)
            buffer_printf(out, "%s[copy %zu of the agent]\n", i ? "\n" : "", i + 1);
        buffer_add(out, output->data, output->len);
    }
}
