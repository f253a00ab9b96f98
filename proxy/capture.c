#include "proxy/capture.h"

#include "proxy/capture_call.h"
#include "proxy/capture_files.h"
#include "proxy/capture_filter.h"
#include "proxy/destinations.h"
#include "proxy/preload.h"
#include "support/map.h"
#include "wire/acceptor.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { QUIC_PORT = 443 };

/* A connection that was redirected, and has yet to be accepted. */
struct expected {
    int from; /* its port on the agent's side */
    char *host;
    int port;
};

struct capture {
    struct capture_settings settings;
    char *preload;
    struct capture_files *files;
    struct acceptor *acceptor; /* NULL once stopped */
    int port;
    struct filter *filter;
    struct event *stopped;
    struct expected *expected;
    size_t expected_count;
};

bool capture_possible(struct error *why)
{
    struct filter *filter = filter_new(why);
    if (!filter)
        return false;
    filter_free(filter);
    return stopped_calls_are_readable() ||
           error_set(why, "this system does not let retrytrap read its children's memory");
}

/* Zeroed if there is none. The caller frees its host. */
static struct expected take_expected(struct capture *capture, int from)
{
    for (size_t i = 0; i < capture->expected_count; i++) {
        struct expected expected = capture->expected[i];
        if (expected.from == from) {
            capture->expected[i] = capture->expected[--capture->expected_count];
            return expected;
        }
    }
    return (struct expected){ 0 };
}

static void on_connection(void *context, int fd)
{
    struct capture *capture = context;
    struct sockaddr_in peer = { 0 };
    socklen_t len = sizeof(peer);
    getpeername(fd, (struct sockaddr *)&peer, &len);
    struct expected expected = take_expected(capture, ntohs(peer.sin_port));
    if (expected.host)
        listeners_adopt(capture->settings.listeners, fd, expected.host, expected.port);
    else
        close(fd);
    free(expected.host);
}

static void report_refusal(struct capture *capture, const char *program, const char *cause)
{
    struct error problem;
    error_format(&problem, "a connection of %s could not be captured, and was refused: %s", program,
                 cause);
    relay_problem(capture->settings.relay, problem.message);
    relay_refused(capture->settings.relay, problem.message);
}

static void refuse(struct capture *capture, const struct stopped_call *call, const char *cause)
{
    char *program = stopped_call_program(call);
    report_refusal(capture, program, cause);
    stopped_call_fail(call, EACCES);
    free(program);
}

static void redirect(struct capture *capture, const struct stopped_call *call, const char *host)
{
    int from = stopped_call_redirect(call, capture->port);
    if (from) {
        free(take_expected(capture, from).host);
        *ARRAY_PUSH(capture->expected, capture->expected_count) =
            (struct expected){ from, xstrdup(host), call->port };
    } else if (errno != ENOENT && errno != ESRCH && errno != EBADF) { /* or it has been killed */
        report_refusal(capture, "the agent", strerror(errno));
    }
    /* Then the backlog is never full, and no connect of ours has to wait. */
    acceptor_drain(capture->acceptor);
}

/* To connect to "any address" is to connect to loopback. */
static bool is_loopback(const struct in6_addr *address)
{
    static const uint8_t any[4];
    const uint8_t *four = &address->s6_addr[12];
    if (IN6_IS_ADDR_V4MAPPED(address))
        return *four == 127 || memcmp(four, any, sizeof(any)) == 0;
    return IN6_IS_ADDR_LOOPBACK(address) || IN6_IS_ADDR_UNSPECIFIED(address);
}

/* Whether an option or a contract names this host. */
static bool is_given(const struct network *network, const char *host, int port)
{
    struct url to;
    if (!url_of_host(host, port, false, &to))
        return false;
    bool given = network_host(network, host) ||
                 destination_upstream(network, &to, NULL, NULL) != NOWHERE ||
                 destination_mail_upstream(network, &to) != NOWHERE;
    url_release(&to);
    return given;
}

/* False if the connection is to be left alone. `name` may be NULL. */
static bool take_tcp(struct capture *capture, const struct stopped_call *call, const char *name)
{
    const struct capture_settings *settings = &capture->settings;
    char numeric[INET6_ADDRSTRLEN];
    if (IN6_IS_ADDR_V4MAPPED(&call->address))
        inet_ntop(AF_INET, &call->address.s6_addr[12], numeric, sizeof(numeric));
    else
        inet_ntop(AF_INET6, &call->address, numeric, sizeof(numeric));
    bool is_local = is_loopback(&call->address);
    /* The machine's own name leads to loopback too, and is not to be taken for another host's. */
    const char *host =
        name && (!is_local || is_given(settings->network, name, call->port)) ? name : numeric;
    if ((is_local && call->port == settings->service_port) ||
        !listeners_take(settings->listeners, host, call->port))
        return false;
    redirect(capture, call, host);
    return true;
}

static void steer(struct capture *capture, const struct stopped_call *call)
{
    const struct name_note *resolved = capture_files_name(capture->files, &call->address);
    bool is_tcp = stopped_call_is_tcp(call);
    if (is_tcp && call->kind == STOPPED_CONNECT && call->port &&
        take_tcp(capture, call, resolved ? resolved->name : NULL))
        return;
    /* HTTP/3 is refused, as by a firewall, so that its clients use TCP. */
    bool is_quic = !is_tcp && call->port == QUIC_PORT && !is_loopback(&call->address);
    if (is_quic || (resolved && resolved->is_spare))
        stopped_call_fail(call, ENETUNREACH);
    else
        stopped_call_allow(call);
}

static void on_stopped(evutil_socket_t listener, short what, void *context)
{
    (void)what;
    struct capture *capture = context;
    struct stopped_call call;
    if (!stopped_call_take(listener, &call))
        return;
    switch (call.kind) {
    case STOPPED_LOCAL:
        stopped_call_allow(&call);
        break;
    case STOPPED_CONNECT:
    case STOPPED_SEND:
        steer(capture, &call);
        break;
    case STOPPED_32_BIT:
        refuse(capture, &call, "it is a 32-bit program");
        break;
    case STOPPED_UNREADABLE:
        refuse(capture, &call, "it does not let its memory be read");
        break;
    }
}

struct capture *capture_new(const struct capture_settings *settings, struct error *err)
{
    struct capture *capture = xmalloc(sizeof(*capture));
    struct event_base *base = relay_settings(settings->relay)->base;
    *capture = (struct capture){ .settings = *settings };
    if (!(capture->preload = preload_install(settings->folder, err)) ||
        !(capture->files = capture_files_new(settings->folder, settings->network, err)) ||
        !(capture->acceptor = acceptor_new(base, "127.0.0.1", 0, on_connection, capture, err)) ||
        !(capture->filter = filter_new(err))) {
        error_format(err, "cannot capture the agent's connections: %s", err->message);
        capture_free(capture);
        return NULL;
    }
    capture->port = acceptor_port(capture->acceptor);
    capture->stopped = allocated(event_new(base, filter_listener(capture->filter),
                                           EV_READ | EV_PERSIST, on_stopped, capture));
    event_add(capture->stopped, NULL);
    return capture;
}

void capture_stop(struct capture *capture)
{
    if (!capture || !capture->stopped)
        return;
    acceptor_drain(capture->acceptor);
    event_free(capture->stopped);
    capture->stopped = NULL;
    acceptor_free(capture->acceptor);
    capture->acceptor = NULL;
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    if (capture->stopped)
        event_free(capture->stopped);
    filter_free(capture->filter);
    acceptor_free(capture->acceptor);
    capture_files_free(capture->files);
    for (size_t i = 0; i < capture->expected_count; i++)
        free(capture->expected[i].host);
    free(capture->expected);
    free(capture->preload);
    free(capture);
}

pid_t capture_launch(struct capture *capture, const struct process_settings *settings,
                     const int stdio[3], struct error *err)
{
    return filter_launch(capture->filter, settings, stdio, err);
}

const char *capture_preload(const struct capture *capture)
{
    return capture->preload;
}

int capture_port(const struct capture *capture)
{
    return capture->port;
}
