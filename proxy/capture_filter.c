#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): for syscall */
#include "proxy/capture_filter.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

/* The calls by which a 32-bit program makes a socket. */
#if defined(__x86_64__)
#define NATIVE AUDIT_ARCH_X86_64
enum { SOCKET_32 = 359, SOCKETCALL_32 = 102 };
#elif defined(__aarch64__)
#define NATIVE AUDIT_ARCH_AARCH64
enum { SOCKET_32 = 281, SOCKETCALL_32 = SOCKET_32 };
#else
#define NATIVE 0
enum { SOCKET_32, SOCKETCALL_32 };
#endif
#define X32_CALLS 0x40000000
/* Linux 5.19: once we have taken a call, no signal but a fatal one interrupts it. */
#define WAIT_KILLABLE (1UL << 5)

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define NUMBER offsetof(struct seccomp_data, nr)
/* Its low half. */
#define ARGUMENT(n) (offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (n))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define STOP RETURN(SECCOMP_RET_USER_NOTIF)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define FAIL(code) RETURN(SECCOMP_RET_ERRNO | (code))
/* The next `lines` lines apply only if the test holds, or only if it does not. */
#define IF(test, value, lines) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, lines)
#define UNLESS(test, value, lines) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, lines, 0)

/* TCP Fast Open and io_uring would connect with no `connect`. Each fails as it does on a system
 * that has it turned off, so clients fall back. */
/* clang-format off */
static struct sock_filter rules[] = {
    LOAD(offsetof(struct seccomp_data, arch)),
    UNLESS(BPF_JEQ, NATIVE, 6),
        LOAD(NUMBER),
        IF(BPF_JEQ, SOCKET_32, 1), STOP,
        IF(BPF_JEQ, SOCKETCALL_32, 1), STOP,
        ALLOW,
    LOAD(NUMBER),
    IF(BPF_JSET, X32_CALLS, 1), FAIL(ENOSYS),
    IF(BPF_JEQ, SYS_io_uring_setup, 1), FAIL(ENOSYS),
    IF(BPF_JEQ, SYS_connect, 1), STOP,
    IF(BPF_JEQ, SYS_sendmsg, 4),
        LOAD(ARGUMENT(2)), IF(BPF_JSET, MSG_FASTOPEN, 1), FAIL(EOPNOTSUPP),
        ALLOW,
    IF(BPF_JEQ, SYS_sendmmsg, 4),
        LOAD(ARGUMENT(3)), IF(BPF_JSET, MSG_FASTOPEN, 1), FAIL(EOPNOTSUPP),
        ALLOW,
    IF(BPF_JEQ, SYS_sendto, 6),
        LOAD(ARGUMENT(3)), IF(BPF_JSET, MSG_FASTOPEN, 1), FAIL(EOPNOTSUPP),
        LOAD(ARGUMENT(5)), UNLESS(BPF_JEQ, 0, 1), STOP, /* the length of its address */
    ALLOW,
};
/* clang-format on */

struct filter {
    pthread_t thread;
    sem_t asked, done;
    int listener, code;

    /* What the thread is asked to start. NULL ends it. */
    const struct process_settings *settings;
    const int *stdio;
    struct error *err;
    pid_t started;
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

/* On this thread alone. The listener, or -1 and errno. */
static int install(void)
{
    const struct sock_fprog program = { COUNT(rules), rules };
    const unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0)
        return -1;
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE, &program);
    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    return (int)listener;
}

/* The thread lives as long as the filter, since a child may ask to be killed when it ends. */
static void *start_programs(void *context)
{
    struct filter *filter = context;
    filter->listener = install();
    filter->code = errno;
    for (;;) {
        sem_post(&filter->done);
        await(&filter->asked);
        if (!filter->settings)
            return NULL;
        filter->started = launch(filter->settings, filter->stdio, filter->err);
    }
}

/* Gives an errno, or 0. The thread takes no signals: they are the event loop's. */
static int start_thread(struct filter *filter)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&filter->thread, NULL, start_programs, filter);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

/* The newest of the requests that capture makes. An older kernel does not know it. */
static bool can_add_descriptors(int listener)
{
    struct seccomp_notif_addfd for_nobody = { .srcfd = (uint32_t)listener };
    return ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &for_nobody) != 0 && errno == ENOENT;
}

static bool check_listener(const struct filter *filter, struct error *err)
{
    if (!NATIVE)
        return error_set(err, "that takes an x86-64 or Arm processor");
    if (filter->listener < 0 && filter->code == EBUSY)
        return error_set(err, "another program already listens to retrytrap's system calls");
    if (filter->listener < 0)
        return error_set(err, "this system refuses a seccomp listener (%s)",
                         strerror(filter->code));
    return can_add_descriptors(filter->listener) || error_set(err, "that takes Linux 5.9 or later");
}

struct filter *filter_new(struct error *err)
{
    struct filter *filter = xcalloc(1, sizeof(*filter));
    sem_init(&filter->asked, 0, 0);
    sem_init(&filter->done, 0, 0);
    int code = start_thread(filter);
    if (code) {
        error_format(err, "a thread could not be started (%s)", strerror(code));
        free(filter);
        return NULL;
    }
    await(&filter->done);
    if (check_listener(filter, err))
        return filter;
    filter_free(filter);
    return NULL;
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    filter->settings = NULL;
    sem_post(&filter->asked);
    pthread_join(filter->thread, NULL);
    if (filter->listener >= 0)
        close(filter->listener);
    sem_destroy(&filter->asked);
    sem_destroy(&filter->done);
    free(filter);
}

int filter_listener(const struct filter *filter)
{
    return filter->listener;
}

pid_t filter_launch(struct filter *filter, const struct process_settings *settings,
                    const int stdio[3], struct error *err)
{
    filter->settings = settings;
    filter->stdio = stdio;
    filter->err = err;
    sem_post(&filter->asked);
    await(&filter->done);
    return filter->started;
}

bool filter_is_native(uint32_t architecture)
{
    return architecture == NATIVE;
}
