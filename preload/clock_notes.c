/* Tells retrytrap of what may keep the clock real: connections, and timers in the kernel. */
#include "preload/clock.h"
#include "preload/library.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

static bool own_address(int fd, struct sockaddr_storage *address)
{
    socklen_t len = sizeof(*address);
    return __extension__ getsockname(fd, (struct sockaddr *)address, &len) == 0;
}

/* A captured connection ends at retrytrap, whatever address was asked for. Unlike getpeername, this
 * answers during the handshake too. */
static void correct_peer(int fd, struct sockaddr_storage *address)
{
    bool is_ipv4 = address->ss_family == AF_INET;
    socklen_t len = is_ipv4 ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    if (is_ipv4 || address->ss_family == AF_INET6)
        getsockopt(fd, SOL_SOCKET, SO_PEERNAME, address, &len);
}

static bool is_connecting(int fd)
{
    struct tcp_info info;
    socklen_t len = sizeof(info);
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &len) == 0 && info.tcpi_state != TCP_CLOSE;
}

/* A signal may come while the call waits for retrytrap, before it has begun. A program takes EINTR
 * to mean that the handshake goes on, so such a call is made again. */
static bool was_cut_short(int fd, const struct sockaddr *address)
{
    if (errno != EINTR)
        return false;
    bool is_ip = address->sa_family == AF_INET || address->sa_family == AF_INET6;
    bool again = is_ip ? !is_connecting(fd) : (fcntl(fd, F_GETFL) & O_NONBLOCK) != 0;
    errno = EINTR;
    return again;
}

/* Under another name, since glibc declares an address as a union of all its kinds. */
EXPORTED int noted_connect(int fd, const struct sockaddr *address,
                           socklen_t len) __asm__("connect");

int noted_connect(int fd, const struct sockaddr *address, socklen_t len)
{
    int result;
    do
        result = ((__typeof__(&noted_connect))(void (*)(void))NEXT(connect))(fd, address, len);
    while (result != 0 && was_cut_short(fd, address));
    int saved = errno;
    struct clock_note note = { .kind = NOTE_CONNECTS };
    bool tried = result == 0 || errno == EINPROGRESS || errno == ECONNREFUSED || errno == EINTR;
    if (!clock_page || !tried || len > sizeof(note.address))
        return result;
    memcpy(&note.address, address, len);
    correct_peer(fd, &note.address);
    own_address(fd, &note.from);
    clock_note(&note);
    errno = saved;
    return result;
}

EXPORTED int listen(int fd, int backlog)
{
    int result = NEXT(listen)(fd, backlog), saved = errno;
    struct clock_note note = { .kind = NOTE_LISTENS };
    if (clock_page && result == 0 && own_address(fd, &note.address))
        clock_note(&note);
    errno = saved;
    return result;
}

static void note_kernel_timer(void)
{
    static _Atomic bool noted;
    if (!noted)
        clock_note_program(NOTE_KERNEL_TIMER, getpid(), program_invocation_short_name);
    noted = true;
}

EXPORTED int setsockopt(int fd, int level, int name, const void *value, socklen_t len)
{
    int result = NEXT(setsockopt)(fd, level, name, value, len);
    const struct timeval *limit = value;
    if (result == 0 && level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO) &&
        timerisset(limit))
        note_kernel_timer();
    return result;
}

EXPORTED unsigned alarm(unsigned seconds)
{
    if (seconds)
        note_kernel_timer();
    return NEXT(alarm)(seconds);
}

#ifdef __GLIBC__
EXPORTED int setitimer(__itimer_which_t which, const struct itimerval *value, struct itimerval *old)
#else
EXPORTED int setitimer(int which, const struct itimerval *value, struct itimerval *old)
#endif
{
    if (which == ITIMER_REAL && value && timerisset(&value->it_value))
        note_kernel_timer();
    return NEXT(setitimer)(which, value, old);
}

/* The setting that makes the kernel fire when the agent means it to. */
static struct itimerspec real_setting(const struct itimerspec *value, bool absolute)
{
    struct itimerspec real = *value;
    int64_t first = nanoseconds_of(&value->it_value), skipped = clock_skipped();
    if (first)
        note_kernel_timer();
    if (absolute && skipped && first > skipped)
        real.it_value = timespec_of(first - skipped);
    return real;
}

EXPORTED int timerfd_settime(int fd, int flags, const struct itimerspec *value,
                             struct itimerspec *old)
{
    struct itimerspec real = real_setting(value, flags & TFD_TIMER_ABSTIME);
    return NEXT(timerfd_settime)(fd, flags, &real, old);
}

EXPORTED int timer_settime(timer_t timer, int flags, const struct itimerspec *value,
                           struct itimerspec *old)
{
    struct itimerspec real = real_setting(value, flags & TIMER_ABSTIME);
    return NEXT(timer_settime)(timer, flags, &real, old);
}
