#include "commands/run/services.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/util.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PORT_VARIABLE "RETRYTRAP_SERVICE_PORT"

/* A runtime's own timers wake it now and then, so one busy look does not undo all the calm ones. */
enum { CALM_LOOKS = 12, BUSY_WEIGHT = 3 };

struct service {
    struct services *services;
    const char *command;
    struct process *process;
    bool killed;
};

struct services {
    const struct run_settings *settings;
    struct supervisor *supervisor;
    struct agent *agent;
    struct agent_clock *clock;
    struct services_watcher watcher;
    struct sockaddr_in address;
    struct service **all; /* those that were killed too, for their output */
    size_t count, running;
    int calm;
};

/* The port is free again until a service binds it, so the system may offer it for the next episode
 * too. Those given out lately are passed over. */
static bool choose_port(struct sockaddr_in *address, struct error *err)
{
    static in_port_t recent[1024];
    static size_t given;
    for (bool taken = true; taken;) {
        *address = (struct sockaddr_in){ .sin_family = AF_INET,
                                         .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
        socklen_t len = sizeof(*address);
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        bool ok = (fd >= 0 && bind(fd, (struct sockaddr *)address, len) == 0 &&
                   getsockname(fd, (struct sockaddr *)address, &len) == 0) ||
                  error_set(err, "cannot find a free port for --service: %s", strerror(errno));
        if (fd >= 0)
            close(fd);
        if (!ok)
            return false;
        taken = false;
        for (size_t i = 0; i < COUNT(recent); i++)
            taken |= recent[i] == address->sin_port;
        /* A hit takes a place too, so that the search ends however few ports there are. */
        recent[given++ % COUNT(recent)] = taken ? 0 : address->sin_port;
    }
    return true;
}

struct services *services_new(const struct run_settings *settings, struct supervisor *supervisor,
                              struct agent *agent, struct agent_clock *clock,
                              struct services_watcher watcher, struct error *err)
{
    struct sockaddr_in address;
    if (!choose_port(&address, err))
        return NULL;
    char *port = xformat("%u", (unsigned)ntohs(address.sin_port));
    agent_identify(agent, PORT_VARIABLE, port);
    free(port);
    struct services *services = xmalloc(sizeof(*services));
    *services = (struct services){ .settings = settings,
                                   .supervisor = supervisor,
                                   .agent = agent,
                                   .clock = clock,
                                   .watcher = watcher,
                                   .address = address };
    return services;
}

void services_free(struct services *services)
{
    if (!services)
        return;
    for (size_t i = 0; i < services->count; i++) {
        process_free(services->all[i]->process);
        free(services->all[i]);
    }
    free(services->all);
    free(services);
}

static void on_ended(void *context)
{
    struct service *service = context;
    struct services *services = service->services;
    bool died = !service->killed;
    service->killed = true;
    services->running--;
    if (died)
        services->watcher.died(services->watcher.context, service->command, service->process);
    else if (!services->running)
        services->watcher.killed(services->watcher.context);
}

bool services_start(struct services *services, struct error *err)
{
    services->calm = 0;
    for (const char *const *command = services->settings->services; *command; command++) {
        struct service *service = xmalloc(sizeof(*service));
        *service = (struct service){ .services = services, .command = *command };
        const char *argv[] = { "/bin/sh", "-c", *command, NULL };
        const struct process_settings settings = { .argv = argv,
                                                   .variables = agent_variables(services->agent),
                                                   .grace = AGENT_GRACE,
                                                   .clock = services->clock,
                                                   .leads = true,
                                                   .capture = agent_capture(services->agent),
                                                   .ended = on_ended,
                                                   .context = service };
        if (!(service->process = process_start(services->supervisor, &settings, err))) {
            free(service);
            return false;
        }
        *ARRAY_PUSH(services->all, services->count) = service;
        services->running++;
    }
    return true;
}

bool services_kill(struct services *services)
{
    for (size_t i = 0; i < services->count; i++) {
        services->all[i]->killed = true;
        process_kill(services->all[i]->process);
    }
    return services->running;
}

struct relatives services_relatives(const struct services *services)
{
    struct relatives relatives = { 0 };
    for (size_t i = 0; i < services->count; i++)
        process_add_relatives(services->all[i]->process, &relatives);
    return relatives;
}

bool services_look_idle(struct services *services)
{
    if (!services)
        return true;
    struct relatives relatives = services_relatives(services);
    int calm = services->calm + (relatives_work(&relatives) ? -BUSY_WEIGHT : 1);
    free(relatives.items);
    services->calm = calm < 0 ? 0 : calm > CALM_LOOKS ? CALM_LOOKS : calm;
    return services->calm == CALM_LOOKS;
}

int services_port(const struct services *services)
{
    return services ? ntohs(services->address.sin_port) : 0;
}

bool services_accept(const struct services *services)
{
    /* On loopback only a full backlog makes connect wait, and this bounds that. */
    const struct timeval limit = { .tv_usec = 20 * MILLISECOND };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0)
        return false;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    bool accepts =
        connect(fd, (const struct sockaddr *)&services->address, sizeof(services->address)) == 0;
    close(fd);
    return accepts;
}

static bool names_port(const char *const *words)
{
    while (*words && !strstr(*words, PORT_VARIABLE))
        words++;
    return *words;
}

bool services_need_port(const struct services *services)
{
    return names_port(services->settings->services) || names_port(services->settings->command);
}

void services_output(struct services *services, struct buffer *out)
{
    size_t each = 0;
    while (services && services->settings->services[each])
        each++;
    for (size_t i = 0; each && i < services->count; i++) {
        const struct buffer *output = process_output(services->all[i]->process);
        if (!output->len)
            continue;
        buffer_printf(out, "%s[service %zu%s]\n", out->len ? "\n" : "", i % each + 1,
                      i < each ? "" : ", restarted");
        buffer_add(out, output->data, output->len);
    }
}
