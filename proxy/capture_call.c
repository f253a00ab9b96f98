#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for process_vm_readv */
#include "proxy/capture_call.h"

#include "preload/capture_shared.h"
#include "proxy/capture_filter.h"
#include "support/file.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <linux/seccomp.h>

enum { PROC_FILE_CAP = 1 << 20 };

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

static bool read_memory(pid_t thread, uint64_t from, void *to, size_t len)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it points into another process */
    const struct iovec ours = { to, len }, theirs = { (void *)(uintptr_t)from, len };
    errno = EFAULT; /* for a read that ends early */
    return process_vm_readv(thread, &ours, 1, &theirs, 1, 0) == (ssize_t)len;
}

bool stopped_calls_are_readable(void)
{
    char byte = 0;
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        while (getppid() == parent)
            sleep(1);
        _exit(0);
    }
    if (child < 0)
        return false;
    bool readable = read_memory(child, (uintptr_t)&byte, &byte, 1);
    kill(child, SIGKILL);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return readable;
}

/* Leaves the kind as it is if the address is one of the internet. */
static void read_address(struct stopped_call *call, uint64_t from, socklen_t len)
{
    union address address = { .six = { 0 } };
    if (!read_memory(call->thread, from, &address, len < sizeof(address) ? len : sizeof(address))) {
        call->kind = errno == EFAULT || errno == ESRCH ? STOPPED_LOCAL : STOPPED_UNREADABLE;
    } else if ((address.any.sa_family == AF_INET && len >= sizeof(address.four)) ||
               (address.any.sa_family == AF_INET6 &&
                len >= offsetof(struct sockaddr_in6, sin6_scope_id))) {
        call->address = address_as_ipv6(&address);
        call->port = ntohs(address.four.sin_port); /* both kinds have it in that place */
    } else {
        call->kind = STOPPED_LOCAL;
    }
}

/* A signal of our own may interrupt any request, and the stopped thread would wait for ever. */
static int ask_kernel(const struct stopped_call *call, unsigned long request, void *argument)
{
    int result;
    do
        result = ioctl(call->listener, request, argument);
    while (result < 0 && errno == EINTR);
    return result;
}

static bool still_waits(const struct stopped_call *call)
{
    uint64_t id = call->id;
    return ask_kernel(call, SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0;
}

bool stopped_call_take(int listener, struct stopped_call *call)
{
    struct seccomp_notif stopped = { 0 };
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &stopped) != 0)
        return false;
    const bool connects = stopped.data.nr == SYS_connect;
    const size_t address = connects ? 1 : 4; /* among the arguments; its length follows */
    *call = (struct stopped_call){ .listener = listener,
                                   .id = stopped.id,
                                   .thread = (pid_t)stopped.pid,
                                   .kind = connects ? STOPPED_CONNECT : STOPPED_SEND,
                                   .socket = (int)stopped.data.args[0] };
    if (filter_is_native(stopped.data.arch))
        read_address(call, stopped.data.args[address], (socklen_t)stopped.data.args[address + 1]);
    else
        call->kind = STOPPED_32_BIT;
    /* If it has been interrupted, its memory may hold something else (seccomp_unotify(2)). */
    return still_waits(call);
}

static struct buffer proc_file(const struct stopped_call *call, const char *name)
{
    struct buffer text = { 0 };
    struct error ignored;
    char *path = xformat("/proc/%ld/%s", (long)call->thread, name);
    file_read(path, PROC_FILE_CAP, &text, &ignored);
    free(path);
    return text;
}

/* The number after a label in such a file, or -1. */
static long proc_number(const struct stopped_call *call, const char *name, const char *label,
                        int base)
{
    struct buffer text = proc_file(call, name);
    const char *found = strstr(buffer_text(&text), label);
    long number = found ? strtol(found + strlen(label), NULL, base) : -1;
    buffer_release(&text);
    return number;
}

struct protocol {
    char name[32]; /* such as "TCP" or "UDPv6"; empty if unknown */
};

static struct protocol protocol_of(const struct stopped_call *call)
{
    struct protocol protocol = { "" };
    char *path = xformat("/proc/%ld/fd/%d", (long)call->thread, call->socket);
    getxattr(path, "system.sockprotoname", protocol.name, sizeof(protocol.name) - 1);
    free(path);
    return protocol;
}

bool stopped_call_is_tcp(const struct stopped_call *call)
{
    struct protocol protocol = protocol_of(call);
    return !*protocol.name || strstr(protocol.name, "TCP");
}

char *stopped_call_program(const struct stopped_call *call)
{
    struct buffer name = proc_file(call, "comm");
    char *shown = text_printable(buffer_text(&name), strcspn(buffer_text(&name), "\n"));
    buffer_release(&name);
    return shown;
}

/* This fails only if the thread has been killed or interrupted meanwhile. */
static void answer(const struct stopped_call *call, int code, uint32_t flags)
{
    struct seccomp_notif_resp response = { .id = call->id, .error = -code, .flags = flags };
    ask_kernel(call, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void stopped_call_allow(const struct stopped_call *call)
{
    answer(call, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
}

void stopped_call_fail(const struct stopped_call *call, int code)
{
    answer(call, code, 0);
}

/* A descriptor of ours for the process's own socket, or -1. */
static int borrow_socket(const struct stopped_call *call)
{
    int process = (int)syscall(SYS_pidfd_open, proc_number(call, "status", "\nTgid:", 10), 0);
    if (process < 0)
        return -1;
    /* While the call waits, its process id cannot have been given to another. */
    int fd = still_waits(call) ? (int)syscall(SYS_pidfd_getfd, process, call->socket, 0) : -1;
    close(process);
    return fd;
}

/* Gives an errno, or 0. */
static int connect_to_loopback(int fd, bool is_ipv6, int port)
{
    const int off = 0;
    union address to = { .four = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)port),
                                   .sin_addr = { htonl(INADDR_LOOPBACK) } } };
    if (is_ipv6) {
        to.six = (struct sockaddr_in6){ .sin6_family = AF_INET6,
                                        .sin6_port = to.four.sin_port,
                                        .sin6_addr = address_as_ipv6(&to) };
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
    }
    return connect(fd, &to.any, is_ipv6 ? sizeof(to.six) : sizeof(to.four)) == 0 ? 0 : errno;
}

/* Docker's default profile forbids borrowing a socket. There a new one is put in its place, which
 * has lost any options, and any place in an epoll set. Gives an errno, or 0. */
static int replace_socket(const struct stopped_call *call, int fd)
{
    const int on = 1;
    char *name = xformat("fdinfo/%d", call->socket);
    long flags = proc_number(call, name, "\nflags:", 8);
    free(name);
    if (flags < 0)
        return EBADF;
    struct seccomp_notif_addfd request = { .id = call->id,
                                           .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                           .srcfd = (uint32_t)fd,
                                           .newfd = (uint32_t)call->socket,
                                           .newfd_flags = (uint32_t)(flags & O_CLOEXEC) };
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    fcntl(fd, F_SETFL, flags & O_NONBLOCK);
    return ask_kernel(call, SECCOMP_IOCTL_NOTIF_ADDFD, &request) < 0 ? errno : 0;
}

static int own_port(int fd)
{
    union address own = { .six = { 0 } };
    socklen_t len = sizeof(own);
    getsockname(fd, &own.any, &len);
    return ntohs(own.four.sin_port);
}

int stopped_call_redirect(const struct stopped_call *call, int port)
{
    const struct protocol protocol = protocol_of(call);
    const bool is_ipv6 = strstr(protocol.name, "v6");
    const int borrowed = borrow_socket(call);
    int fd = borrowed >= 0 ? borrowed
                           : socket(is_ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int code = fd < 0 ? errno : connect_to_loopback(fd, is_ipv6, port);
    if (borrowed < 0 && !code)
        code = replace_socket(call, fd);
    /* Some clients call again to learn how the first call went. */
    bool is_under_way = !code || code == EINPROGRESS || code == EALREADY || code == EISCONN;
    int from = is_under_way ? own_port(fd) : 0;
    if (fd >= 0)
        close(fd);
    answer(call, code, 0);
    errno = code;
    return from;
}
