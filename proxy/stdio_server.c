#include "proxy/stdio_server.h"

#include "store/secrets.h"
#include "support/clock.h"
#include "wire/lines.h"
#include "wire/mcp.h"
#include "wire/stream.h"

#include <ctype.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long a server has to exit by itself. */
#define GRACE (500 * MILLISECOND)
enum { STDERR_SHOWN = 500, LINE_SHOWN = 80, NAME_SHOWN = 300, LAST_READS = 2048 };

struct stdio_server {
    struct stdio_watcher watcher;
    char *name;
    struct process *process;
    struct stream *stream;
    struct lines lines;
    struct event *grace;
    char *misdeed;
    bool runs, asked, told_to_go, killed;
};

static void start_grace(struct stdio_server *server)
{
    struct timeval grace = clock_timeval(GRACE);
    if (server->runs && !evtimer_pending(server->grace, NULL))
        evtimer_add(server->grace, &grace);
}

static void end_grace(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct stdio_server *server = context;
    server->killed = true;
    process_kill(server->process);
}

static void take_line(void *context, const char *line, size_t len)
{
    struct stdio_server *server = context;
    json_t *batch = mcp_parse(line, len);
    for (size_t i = 0; i < mcp_count(batch); i++)
        server->watcher.message(server->watcher.context, mcp_at(batch, i),
                                json_is_array(batch) ? NULL : line, len);
    if (!batch && line[strspn(line, " \t")] && !server->misdeed)
        server->misdeed = xformat("wrote \"%.*s\" on stdout, which is for JSON-RPC messages alone; "
                                  "send logs to stderr",
                                  LINE_SHOWN, line);
    json_decref(batch);
}

static void on_data(void *context, const char *data, size_t len)
{
    struct stdio_server *server = context;
    if (server->killed || lines_feed(&server->lines, data, len, take_line, server))
        return;
    free(server->misdeed);
    server->misdeed = xstrdup("wrote a line of over 64 MiB, which is the limit");
    end_grace(-1, 0, server);
}

static void on_drained(void *context)
{
    struct stdio_server *server = context;
    server->watcher.ready(server->watcher.context);
}

static void on_output_ended(void *context, const char *problem)
{
    (void)problem;
    start_grace(context);
}

static char *sentence_of(const struct stdio_server *server, const char *what)
{
    const struct buffer *output = stdio_server_stderr(server);
    size_t end = output->len;
    while (end && isspace((unsigned char)output->data[end - 1]))
        end--;
    size_t start = end > STDERR_SHOWN ? end - STDERR_SHOWN : 0;
    return xformat("the MCP server `%s` %s%s%.*s", server->name, what,
                   end ? ". Its stderr ended:\n" : "; it wrote nothing to stderr",
                   (int)(end - start), buffer_text(output) + start);
}

static void on_exited(void *context)
{
    struct stdio_server *server = context;
    evtimer_del(server->grace);
    server->runs = false;
    stream_resume(server->stream);
    for (int reads = 0; reads < LAST_READS && stream_poll(server->stream);)
        reads++;
    if (server->misdeed) {
        char *sentence = sentence_of(server, server->misdeed);
        server->watcher.problem(server->watcher.context, sentence);
        free(sentence);
    }
    char *what = server->killed ? xstrdup("closed its stdout while its client was still there")
                                : xformat("exited with status %d while its client was still there",
                                          process_status(server->process));
    char *death = server->told_to_go ? NULL : sentence_of(server, what);
    server->watcher.exited(server->watcher.context, death);
    free(what);
    free(death);
}

static void add_words(const char ***list, size_t *count, const char *const *words)
{
    for (; words && *words; words++)
        *ARRAY_PUSH(*list, *count) = *words;
}

static struct process *spawn(struct stdio_server *server, struct supervisor *supervisor,
                             struct agent_clock *clock, struct capture *capture,
                             const struct shim_hello *hello, const char *const *variables,
                             int channel, struct error *err)
{
    /* POSIX has no way to spawn into another folder, and sh also searches the client's PATH. */
    const char *const shell[] = { "/bin/sh", "-c", "cd -- \"$0\" && exec \"$@\"", hello->cwd,
                                  NULL };
    const char **argv = NULL, **environment = NULL;
    size_t count = 0;
    add_words(&argv, &count, shell);
    add_words(&argv, &count, (const char *const *)hello->argv);
    (void)ARRAY_PUSH(argv, count);
    /* Of two settings of one name, the later holds. */
    count = 0;
    add_words(&environment, &count, variables);
    add_words(&environment, &count, (const char *const *)hello->environment);
    (void)ARRAY_PUSH(environment, count);
    const struct process_settings settings = { .argv = argv,
                                               .variables = environment,
                                               .inherits_nothing = true,
                                               .channel = &channel,
                                               .clock = clock,
                                               .capture = capture,
                                               .ended = on_exited,
                                               .context = server };
    struct process *process = process_start(supervisor, &settings, err);
    free(argv);
    free(environment);
    return process;
}

/* The whole command, since servers that share a launcher differ only in its later words. It is
 * masked before it is cut, as half a credential would not be known again. */
static char *name_of(const struct shim_hello *hello)
{
    struct secrets *secrets = secrets_new();
    secrets_learn_environment(secrets, hello->environment);
    json_t *words = secrets_mask_command(secrets, (const char *const *)hello->argv);
    struct buffer name = { 0 };
    for (size_t i = 0; i < json_array_size(words); i++) {
        buffer_add_text(&name, i ? " " : "");
        shell_quote(&name, json_string_value(json_array_get(words, i)));
    }
    json_decref(words);
    secrets_free(secrets);
    if (name.len <= NAME_SHOWN)
        return buffer_take(&name);
    char *ends =
        xformat("%.*s ... %s", NAME_SHOWN / 2, name.data, name.data + name.len - NAME_SHOWN / 2);
    buffer_release(&name);
    return ends;
}

struct stdio_server *stdio_server_start(struct event_base *base, struct supervisor *supervisor,
                                        struct agent_clock *clock, struct capture *capture,
                                        const struct shim_hello *hello,
                                        const char *const *variables, struct stdio_watcher watcher,
                                        struct error *err)
{
    static const struct stream_watcher stream_watcher = { NULL, on_data, on_drained,
                                                          on_output_ended };
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) {
        error_format(err, "cannot start the MCP server: %s", strerror(errno));
        return NULL;
    }
    evutil_make_socket_closeonexec(ends[0]);
    evutil_make_socket_closeonexec(ends[1]);
    evutil_make_socket_nonblocking(ends[0]);
    struct stdio_server *server = xcalloc(1, sizeof(*server));
    server->watcher = watcher;
    server->name = name_of(hello);
    server->stream = stream_new(base, ends[0], &stream_watcher, server);
    server->grace = allocated(evtimer_new(base, end_grace, server));
    server->process = spawn(server, supervisor, clock, capture, hello, variables, ends[1], err);
    server->runs = server->process;
    close(ends[1]);
    if (server->process)
        return server;
    stdio_server_free(server);
    return NULL;
}

void stdio_server_free(struct stdio_server *server)
{
    if (!server)
        return;
    process_free(server->process);
    stream_free(server->stream);
    event_free(server->grace);
    lines_release(&server->lines);
    free(server->name);
    free(server->misdeed);
    free(server);
}

bool stdio_server_send(struct stdio_server *server, const char *line, size_t len)
{
    server->asked = true;
    stream_queue(server->stream, line, len);
    stream_send(server->stream, "\n", 1);
    return !server->runs || server->told_to_go || !stream_full(server->stream);
}

void stdio_server_pause(struct stdio_server *server, bool paused)
{
    (paused ? stream_pause : stream_resume)(server->stream);
}

void stdio_server_end_input(struct stdio_server *server)
{
    if (!server->told_to_go)
        stream_shut(server->stream);
    server->told_to_go = true;
}

void stdio_server_stop(struct stdio_server *server)
{
    stdio_server_end_input(server);
    start_grace(server);
}

char *stdio_server_silence(const struct stdio_server *server)
{
    char *what = xformat("did not answer before --timeout ran out%s%s",
                         server->misdeed ? ", and " : "", server->misdeed ? server->misdeed : "");
    char *sentence = sentence_of(server, what);
    free(what);
    return sentence;
}

bool stdio_server_runs(const struct stdio_server *server)
{
    return server->runs;
}

bool stdio_server_was_asked(const struct stdio_server *server)
{
    return server->asked;
}

const struct buffer *stdio_server_stderr(const struct stdio_server *server)
{
    return process_output(server->process);
}
