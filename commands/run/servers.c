#include "commands/run/servers.h"

#include "proxy/mcp_stdio.h"
#include "proxy/shim.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An agent that reconnects in a loop must not fill the machine with servers. */
enum { MOST_SERVERS = 1000 };

struct servers {
    struct stdio_settings settings;
    struct event *listener, *exited;
    struct mcp_stdio **all;
    size_t count;
    void (*stopped)(void *context);
    void *context;
};

static void accept_shims(evutil_socket_t listener, short what, void *context)
{
    (void)what;
    struct servers *servers = context;
    int fd;
    while (servers->count < MOST_SERVERS && (fd = accept(listener, NULL, NULL)) >= 0) {
        evutil_make_socket_closeonexec(fd);
        evutil_make_socket_nonblocking(fd);
        struct mcp_stdio *stdio =
            mcp_stdio_new(&servers->settings, fd, (unsigned)servers->count + 1);
        *ARRAY_PUSH(servers->all, servers->count) = stdio;
    }
    if (servers->count < MOST_SERVERS && errno != EMFILE && errno != ENFILE)
        return;
    relay_problem(servers->settings.relay,
                  "the agent started more MCP servers than one episode can "
                  "hold; see whether it reconnects in a loop");
    event_del(servers->listener);
}

static void check_stopped(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct servers *servers = context;
    void (*stopped)(void *) = servers->stopped;
    for (size_t i = 0; i < servers->count; i++)
        if (mcp_stdio_runs(servers->all[i]))
            return;
    servers->stopped = NULL;
    if (stopped)
        stopped(servers->context);
}

struct servers *servers_new(struct relay *relay, struct supervisor *supervisor,
                            struct capture *capture, const char *folder,
                            const char *const *variables, struct error *err)
{
    struct sockaddr_un address;
    shim_address(&address, folder, strlen(folder));
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, SOMAXCONN)) {
        error_format(err, "cannot listen on %s: %s", address.sun_path, strerror(errno));
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    evutil_make_socket_closeonexec(fd);
    evutil_make_socket_nonblocking(fd);
    struct event_base *base = relay_settings(relay)->base;
    struct servers *servers = xcalloc(1, sizeof(*servers));
    servers->listener = allocated(event_new(base, fd, EV_READ | EV_PERSIST, accept_shims, servers));
    servers->exited = allocated(evtimer_new(base, check_stopped, servers));
    servers->settings =
        (struct stdio_settings){ relay, supervisor, capture, variables, servers->exited };
    event_add(servers->listener, NULL);
    return servers;
}

void servers_free(struct servers *servers)
{
    if (!servers)
        return;
    for (size_t i = 0; i < servers->count; i++)
        mcp_stdio_free(servers->all[i]);
    int fd = event_get_fd(servers->listener);
    event_free(servers->listener);
    event_free(servers->exited);
    close(fd);
    free(servers->all);
    free(servers);
}

bool servers_used(const struct servers *servers)
{
    return servers->count;
}

void servers_drain(struct servers *servers, bool last)
{
    accept_shims(event_get_fd(servers->listener), EV_READ, servers);
    for (size_t i = 0; i < servers->count; i++)
        mcp_stdio_drain(servers->all[i], last);
    if (last)
        event_del(servers->listener);
}

void servers_stop(struct servers *servers, void (*stopped)(void *context), void *context)
{
    servers->stopped = stopped;
    servers->context = context;
    for (size_t i = 0; i < servers->count; i++)
        mcp_stdio_stop(servers->all[i]);
    event_active(servers->exited, EV_TIMEOUT, 0);
}

void servers_output(struct servers *servers, struct buffer *out)
{
    for (size_t i = 0; i < servers->count; i++) {
        const struct buffer *output = mcp_stdio_output(servers->all[i]);
        if (!output || !output->len)
            continue;
        buffer_printf(out, "\n[stderr of MCP server %zu]\n", i + 1);
        buffer_add(out, output->data, output->len);
    }
}
