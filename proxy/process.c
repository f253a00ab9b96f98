#include "proxy/process.h"

#include "proxy/agent_clock.h"
#include "proxy/capture.h"
#include "proxy/launch.h"
#include "proxy/platform.h"
#include "proxy/watchdog.h"
#include "support/clock.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT_HALF (PROCESS_OUTPUT_CAP / 2)
/* The most that a pipe can hold is READ_SIZE * LAST_READS. */
enum { READ_SIZE = 65536, LAST_READS = 16, SIGNAL_STATUS = 128 };

struct supervisor {
    struct event_base *base;
    struct event *child_ended;
    struct watchdog *watchdog;
    LIST_HEAD(, process) running;
};

struct process {
    struct supervisor *supervisor; /* NULL once it has ended */
    LIST_ENTRY(process) link;
    pid_t pid;
    int status;
    bool spare_descendants, killed;
    struct family family;
    char ***stragglers;
    size_t straggler_count;
    int64_t grace, exited_at;
    struct event *lingering; /* set while it is reaped and its descendants have their grace */
    void (*ended)(void *context);
    void *context;

    struct event *readable; /* NULL once the pipe is closed */
    struct buffer head, tail, joined;
    size_t total;
};

static void keep_output(struct process *process, const char *data, size_t len)
{
    size_t room = KEPT_HALF - process->head.len, first = len < room ? len : room;
    buffer_add(&process->head, data, first);
    if (len > first)
        buffer_add(&process->tail, data + first, len - first);
    if (process->tail.len > 2 * KEPT_HALF)
        buffer_drop(&process->tail, process->tail.len - KEPT_HALF);
    process->total += len;
}

static void close_output(struct process *process)
{
    if (!process->readable)
        return;
    int fd = event_get_fd(process->readable);
    event_free(process->readable);
    process->readable = NULL;
    close(fd);
}

/* Whether there may be more to read at once. */
static bool read_output(struct process *process)
{
    if (!process->readable)
        return false;
    char block[READ_SIZE];
    ssize_t len = read(event_get_fd(process->readable), block, sizeof(block));
    if (len > 0)
        keep_output(process, block, (size_t)len);
    else if (len == 0 || errno != EAGAIN)
        close_output(process);
    return len > 0;
}

/* A spared descendant may write for as long as it lives, which may be longer than we do. `cat`
 * takes the pipe over, and ends when the last writer does. */
static void hand_over_output(struct process *process)
{
    static const char *const argv[] = { "cat", NULL };
    struct error ignored;
    int fd = event_get_fd(process->readable);
    fcntl(fd, F_SETFL, 0);
    launch(&(struct process_settings){ .argv = argv }, (int[]){ fd, NULL_DEVICE, NULL_DEVICE },
           &ignored);
}

static void kill_family(const struct process *process)
{
    struct relatives relatives = family_list(&process->family);
    /* Parents come last in the list, and must not live to see a child die. */
    kill(-process->pid, SIGKILL);
    for (size_t i = relatives.count; i-- > 0;)
        kill(relatives.items[i].process, SIGKILL);
    free(relatives.items);
}

/* Whether the leader is there to be waited for. An id is not given out again while its process is
 * unreaped or its group has a member. */
static bool kill_group(const struct process *process)
{
    kill(-process->pid, SIGKILL);
    /* It may have moved to another group. */
    return !process->lingering && kill(process->pid, SIGKILL) == 0;
}

static bool kill_all(const struct process *process)
{
    if (process->grace)
        kill_family(process);
    return kill_group(process);
}

static void reap(struct process *process, int options)
{
    int status = 0;
    while (waitpid(process->pid, &status, options) < 0 && errno == EINTR)
        continue;
    process->status = WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

static void retire(struct process *process, int wait_options)
{
    watchdog_forget(process->supervisor->watchdog, process->pid);
    if (process->lingering)
        event_free(process->lingering);
    else
        reap(process, wait_options);
    process->lingering = NULL;
    LIST_REMOVE(process, link);
    process->supervisor = NULL;
}

/* All that it wrote is in the pipe by now. A descendant may go on writing without end. */
static void read_last_output(struct process *process)
{
    for (int reads = 0; reads < LAST_READS && read_output(process);)
        reads++;
}

static void finish(struct process *process)
{
    if (!process->spare_descendants)
        kill_group(process);
    retire(process, 0);
    read_last_output(process);
    if (process->readable && process->spare_descendants)
        hand_over_output(process);
    close_output(process);
    if (process->ended)
        process->ended(process->context);
}

static void note_stragglers(struct process *process, const struct relatives *relatives)
{
    for (size_t i = 0; i < relatives->count; i++) {
        char **command = relatives->items[i].spent ? NULL : relative_command(&relatives->items[i]);
        if (command)
            *ARRAY_PUSH(process->stragglers, process->straggler_count) = command;
    }
    if (relatives->count || !process->readable)
        return;
    /* One that cannot be seen still holds the output. */
    char **unseen = xcalloc(2, sizeof(*unseen));
    *unseen = xstrdup("a process");
    *ARRAY_PUSH(process->stragglers, process->straggler_count) = unseen;
}

/* It has exited, and ends when its descendants have, or when their grace is over. */
static void on_lingering(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct process *process = context;
    struct relatives relatives = family_list(&process->family);
    int64_t waited = clock_now() - process->exited_at;
    bool waits = relatives.changing || (process->readable && !process->killed);
    for (size_t i = 0; i < relatives.count; i++)
        waits |= !relatives.items[i].spent;
    bool over = !waits || waited >= process->grace;
    if (waits && over && !process->killed)
        note_stragglers(process, &relatives);
    if (relatives.count && (over || process->killed))
        kill_family(process);
    free(relatives.items);
    struct timeval pause = clock_timeval(MILLISECOND + waited / 8);
    if (over)
        finish(process);
    else
        evtimer_add(process->lingering, &pause);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct process *process = context;
    read_output(process);
    if (process->lingering && !process->readable)
        event_active(process->lingering, EV_TIMEOUT, 0);
}

static void take_exit(struct process *process)
{
    read_last_output(process);
    if (!process->grace) {
        finish(process);
        return;
    }
    reap(process, 0);
    process->exited_at = clock_now();
    process->lingering = allocated(evtimer_new(process->supervisor->base, on_lingering, process));
    event_active(process->lingering, EV_TIMEOUT, 0);
}

static void abandon(struct process *process)
{
    /* One that we may not signal, such as sudo, cannot be waited for. */
    if (process->supervisor)
        retire(process, kill_all(process) ? 0 : WNOHANG);
    close_output(process);
}

static struct process *find_running(const struct supervisor *supervisor, pid_t pid)
{
    struct process *process;
    LIST_FOREACH (process, &supervisor->running, link)
        if (process->pid == pid && !process->lingering)
            break;
    return process;
}

static void on_child_ended(evutil_socket_t number, short what, void *context)
{
    (void)number;
    (void)what;
    for (;;) {
        siginfo_t child = { 0 };
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || !child.si_pid)
            return;
        struct process *process = find_running(context, child.si_pid);
        /* macOS reports a stopped child too, again and again until that news is taken. */
        if (process && child.si_code != CLD_STOPPED)
            take_exit(process);
        else if (process)
            waitid(P_PID, (id_t)child.si_pid, &child, WSTOPPED | WNOHANG);
        else
            waitpid(child.si_pid, NULL, WNOHANG | WUNTRACED);
    }
}

struct supervisor *supervisor_new(struct event_base *base, struct error *err)
{
    struct watchdog *watchdog = watchdog_new(err);
    if (!watchdog)
        return NULL;
    struct supervisor *supervisor = xmalloc(sizeof(*supervisor));
    *supervisor = (struct supervisor){ .base = base, .watchdog = watchdog };
    LIST_INIT(&supervisor->running);
    supervisor->child_ended = allocated(evsignal_new(base, SIGCHLD, on_child_ended, supervisor));
    if (evsignal_add(supervisor->child_ended, NULL) != 0) {
        error_format(err, "cannot watch child processes: %s", strerror(errno));
        supervisor_free(supervisor);
        return NULL;
    }
    /* Whatever started us may have left it blocked. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    platform_adopt_orphans();
    return supervisor;
}

void supervisor_free(struct supervisor *supervisor)
{
    if (!supervisor)
        return;
    while (!LIST_EMPTY(&supervisor->running))
        abandon(LIST_FIRST(&supervisor->running));
    watchdog_free(supervisor->watchdog);
    platform_kill_marked(AGENT_MARK);
    event_free(supervisor->child_ended);
    free(supervisor);
}

static bool was_started(const void *supervisor, pid_t child)
{
    return find_running(supervisor, child) != NULL;
}

static pid_t launch_family(const struct process_settings *settings, const int stdio[3],
                           struct family *family, struct error *err)
{
    struct marking marking = settings->grace ? marking_begin() : (struct marking){ 0 };
    family->mark = marking.mark;
    family->leader = settings->capture ? capture_launch(settings->capture, settings, stdio, err)
                                       : launch(settings, stdio, err);
    marking_end(marking);
    return family->leader;
}

struct process *process_start(struct supervisor *supervisor,
                              const struct process_settings *settings, struct error *err)
{
    int ends[2];
    if (pipe(ends) != 0) {
        error_format(err, "cannot make a pipe for a program's output: %s", strerror(errno));
        return NULL;
    }
    evutil_make_socket_closeonexec(ends[0]);
    evutil_make_socket_closeonexec(ends[1]);
    evutil_make_socket_nonblocking(ends[0]);
    const int *channel = settings->channel;
    const int stdio[] = { channel ? *channel : NULL_DEVICE, channel ? *channel : ends[1], ends[1] };
    struct family family = { .was_started = was_started, .context = supervisor };
    pid_t pid = launch_family(settings, stdio, &family, err);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    watchdog_watch(supervisor->watchdog, pid);
    agent_clock_follow(settings->clock, pid, settings->argv[0], settings->leads);
    struct process *process = xmalloc(sizeof(*process));
    *process = (struct process){ .supervisor = supervisor,
                                 .pid = pid,
                                 .family = family,
                                 .spare_descendants = settings->spare_descendants,
                                 .grace = settings->grace,
                                 .ended = settings->ended,
                                 .context = settings->context };
    process->readable =
        allocated(event_new(supervisor->base, ends[0], EV_READ | EV_PERSIST, on_readable, process));
    event_add(process->readable, NULL);
    LIST_INSERT_HEAD(&supervisor->running, process, link);
    return process;
}

void process_kill(struct process *process)
{
    process->killed = true;
    if (process->supervisor)
        kill_all(process);
}

void process_free(struct process *process)
{
    if (!process)
        return;
    abandon(process);
    for (size_t i = 0; i < process->straggler_count; i++)
        words_free(process->stragglers[i]);
    free(process->stragglers);
    buffer_release(&process->head);
    buffer_release(&process->tail);
    buffer_release(&process->joined);
    free(process);
}

int process_status(const struct process *process)
{
    return process->status;
}

const char *const *process_straggler(const struct process *process, size_t index)
{
    return index < process->straggler_count ? (const char *const *)process->stragglers[index]
                                            : NULL;
}

void process_add_relatives(const struct process *process, struct relatives *relatives)
{
    if (!process->supervisor)
        return;
    struct relatives own = family_list(&process->family);
    for (size_t i = 0; i < own.count; i++)
        *ARRAY_PUSH(relatives->items, relatives->count) = own.items[i];
    free(own.items);
}

const struct buffer *process_output(struct process *process)
{
    if (!process->tail.len)
        return &process->head;
    size_t kept = process->tail.len < KEPT_HALF ? process->tail.len : KEPT_HALF;
    size_t left_out = process->total - process->head.len - kept;
    buffer_clear(&process->joined);
    buffer_add(&process->joined, process->head.data, process->head.len);
    if (left_out)
        buffer_printf(&process->joined, "\n[%zu bytes of output left out]\n", left_out);
    buffer_add(&process->joined, process->tail.data + process->tail.len - kept, kept);
    return &process->joined;
}
