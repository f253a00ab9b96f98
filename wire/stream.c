#include "wire/stream.h"

#include "support/buffer.h"
#include "wire/tls.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    /* More than a TLS record, so that no input is left inside OpenSSL, unseen by the event loop. */
    READ_SIZE = 64 << 10,
    GATHER_CAP = 16 << 10,
    HIGH_WATER = 256 << 10,
};

enum phase { CONNECTING, SHAKING_HANDS, FLOWING };
enum input { INPUT_OPEN, INPUT_PAUSED, INPUT_ENDED };
enum output { OUTPUT_OPEN, OUTPUT_SHUTTING, OUTPUT_ENDED };

struct stream {
    int fd;
    SSL *tls;
    enum phase phase;
    enum input input;
    enum output output;
    bool blocked;    /* the socket is full, and `writable` is waiting */
    int write_error; /* an errno, or 0 */
    struct event *readable, *writable;
    struct buffer queue;
    size_t queue_sent;
    const struct stream_watcher *watcher;
    void *context;
};

static bool must_wait(int code)
{
    return code == EAGAIN || code == EINTR;
}

static void end_input(struct stream *stream, const char *problem)
{
    stream->input = INPUT_ENDED;
    event_del(stream->readable);
    stream->watcher->ended(stream->context, problem);
}

static void set_blocked(struct stream *stream, bool blocked)
{
    if (blocked && stream->blocked)
        return;
    /* Also before adding: libevent ignores event_add on an event that stream_queue made active. */
    event_del(stream->writable);
    if (blocked)
        event_add(stream->writable, NULL);
    stream->blocked = blocked;
}

static void finish_opening(struct stream *stream, const char *problem)
{
    set_blocked(stream, false);
    if (problem) {
        stream->output = OUTPUT_ENDED;
        end_input(stream, problem);
        return;
    }
    stream->phase = FLOWING;
    event_add(stream->readable, NULL);
    stream->watcher->ready(stream->context);
}

static void finish_connecting(struct stream *stream)
{
    int code = 0;
    socklen_t len = sizeof(code);
    if (getsockopt(stream->fd, SOL_SOCKET, SO_ERROR, &code, &len) != 0)
        code = errno;
    finish_opening(stream, code ? strerror(code) : NULL);
}

/* True if a handler ran. */
static bool shake_hands(struct stream *stream)
{
    struct error err;
    enum tls_progress progress = tls_handshake(stream->tls, &err);
    if (progress == TLS_WANTS_READ || progress == TLS_WANTS_WRITE) {
        set_blocked(stream, progress == TLS_WANTS_WRITE);
        return false;
    }
    finish_opening(stream, progress == TLS_FAILED ? err.message : NULL);
    return true;
}

bool stream_poll(struct stream *stream)
{
    if (stream->input != INPUT_OPEN || stream->phase == CONNECTING)
        return false;
    if (stream->phase == SHAKING_HANDS)
        return shake_hands(stream);
    char data[READ_SIZE];
    ssize_t got = stream->tls ? tls_read(stream->tls, data, sizeof(data))
                              : recv(stream->fd, data, sizeof(data), 0);
    if (got > 0) {
        stream->watcher->data(stream->context, data, (size_t)got);
        return true;
    }
    if (got < 0 && must_wait(errno))
        return false;
    /* A reset is reported once. If a write met it, the read looks like an orderly close. */
    int code = got < 0 ? errno : stream->write_error == EPIPE ? 0 : stream->write_error;
    end_input(stream, code ? strerror(code) : NULL);
    return true;
}

size_t stream_backlog(const struct stream *stream)
{
    return stream->queue.len - stream->queue_sent;
}

bool stream_full(const struct stream *stream)
{
    return stream->output != OUTPUT_OPEN || stream_backlog(stream) > HIGH_WATER;
}

/* Writes the queue and then data. Gives how much of the two the socket took, or -1. */
static ssize_t write_both(struct stream *stream, const void *data, size_t len)
{
    struct iovec parts[] = {
        { (char *)buffer_text(&stream->queue) + stream->queue_sent, stream_backlog(stream) },
        { (void *)data, len },
    };
    /* The kernel takes one part more cheaply by send than by sendmsg. */
    const struct iovec *one = &parts[!parts[0].iov_len];
    if (!one->iov_len)
        return 0;
    struct msghdr both = { .msg_iov = parts, .msg_iovlen = COUNT(parts) };
    ssize_t took = stream->tls               ? tls_write(stream->tls, one->iov_base, one->iov_len)
                   : parts[0].iov_len && len ? sendmsg(stream->fd, &both, 0)
                                             : send(stream->fd, one->iov_base, one->iov_len, 0);
    return took < 0 && must_wait(errno) ? 0 : took;
}

static void advance_queue(struct stream *stream, size_t len)
{
    stream->queue_sent += len;
    if (!stream_backlog(stream))
        buffer_release(&stream->queue);
    else if (stream->queue_sent > stream_backlog(stream))
        buffer_drop(&stream->queue, stream->queue_sent);
    else
        return;
    stream->queue_sent = 0;
}

/* With TLS, len must be 0. */
static void flush(struct stream *stream, const char *data, size_t len)
{
    size_t backlog = stream_backlog(stream);
    ssize_t took = write_both(stream, data, len);
    if (took < 0) {
        stream->write_error = errno;
        stream->output = OUTPUT_ENDED;
        /* The reader reports the failure, so that a reply which came early is not lost. */
        stream_resume(stream);
        took = (ssize_t)(backlog + len);
    }
    size_t of_data = (size_t)took > backlog ? (size_t)took - backlog : 0;
    advance_queue(stream, (size_t)took - of_data);
    if (of_data < len)
        buffer_add(&stream->queue, data + of_data, len - of_data);
    set_blocked(stream, stream_backlog(stream) > 0);
    if (stream->output == OUTPUT_SHUTTING && !stream->blocked) {
        if (stream->tls)
            SSL_shutdown(stream->tls);
        shutdown(stream->fd, SHUT_WR);
        stream->output = OUTPUT_ENDED;
    }
}

void stream_send(struct stream *stream, const void *data, size_t len)
{
    if (stream->output != OUTPUT_OPEN)
        return;
    if (!stream->blocked && !stream->tls) {
        flush(stream, data, len);
        return;
    }
    buffer_add(&stream->queue, data, len);
    if (!stream->blocked)
        flush(stream, NULL, 0);
}

void stream_queue(struct stream *stream, const void *data, size_t len)
{
    if (stream->output != OUTPUT_OPEN || stream->blocked ||
        stream_backlog(stream) + len > GATHER_CAP) {
        stream_send(stream, data, len);
        return;
    }
    buffer_add(&stream->queue, data, len);
    event_active(stream->writable, EV_WRITE, 0);
}

void stream_flush(struct stream *stream)
{
    if (stream_backlog(stream))
        stream_send(stream, "", 0);
}

void stream_shut(struct stream *stream)
{
    if (stream->output != OUTPUT_OPEN)
        return;
    stream->output = OUTPUT_SHUTTING;
    if (!stream->blocked)
        flush(stream, NULL, 0);
}

static void write_queue(struct stream *stream)
{
    bool waited = stream->blocked;
    flush(stream, NULL, 0);
    if (waited && !stream->blocked)
        stream->watcher->drained(stream->context);
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct stream *stream = context;
    if (what & EV_READ)
        stream_poll(stream);
    else if (stream->phase == CONNECTING)
        finish_connecting(stream);
    else if (stream->phase == SHAKING_HANDS)
        shake_hands(stream);
    else
        write_queue(stream);
}

static struct stream *wrap(struct event_base *base, int fd, enum phase phase)
{
    int on = 1;
    evutil_make_socket_nonblocking(fd);
    evutil_make_socket_closeonexec(fd);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    struct stream *stream = xmalloc(sizeof(*stream));
    *stream = (struct stream){
        .fd = fd,
        .phase = phase,
        .readable = allocated(event_new(base, fd, EV_READ | EV_PERSIST, on_event, stream)),
        .writable = allocated(event_new(base, fd, EV_WRITE | EV_PERSIST, on_event, stream)),
    };
    return stream;
}

struct stream *stream_new(struct event_base *base, int fd, const struct stream_watcher *watcher,
                          void *context)
{
    struct stream *stream = wrap(base, fd, FLOWING);
    stream_watch(stream, watcher, context);
    event_add(stream->readable, NULL);
    return stream;
}

struct stream *stream_connect(struct event_base *base, const struct sockaddr *address,
                              socklen_t len, const struct stream_watcher *watcher, void *context)
{
    int fd = socket(address->sa_family, SOCK_STREAM, 0);
    if (fd < 0)
        return NULL;
    struct stream *stream = wrap(base, fd, CONNECTING);
    if (connect(fd, address, len) != 0 && errno != EINPROGRESS && errno != EINTR) {
        int code = errno;
        stream_free(stream);
        errno = code;
        return NULL;
    }
    stream_watch(stream, watcher, context);
    set_blocked(stream, true);
    return stream;
}

void stream_secure(struct stream *stream, SSL *session)
{
    tls_attach(session, stream->fd);
    stream->tls = session;
    stream->phase = SHAKING_HANDS;
    event_active(stream->writable, EV_WRITE, 0);
}

void stream_watch(struct stream *stream, const struct stream_watcher *watcher, void *context)
{
    stream->watcher = watcher;
    stream->context = context;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    event_free(stream->readable);
    event_free(stream->writable);
    SSL_free(stream->tls);
    close(stream->fd);
    buffer_release(&stream->queue);
    free(stream);
}

void stream_reset(struct stream *stream)
{
    struct linger abort_at_close = { .l_onoff = 1, .l_linger = 0 };
    setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &abort_at_close, sizeof(abort_at_close));
    stream_free(stream);
}

void stream_pause(struct stream *stream)
{
    /* A broken socket holds little more, and its end has to be read. */
    if (stream->input != INPUT_OPEN || stream->write_error)
        return;
    stream->input = INPUT_PAUSED;
    event_del(stream->readable);
}

void stream_resume(struct stream *stream)
{
    if (stream->input != INPUT_PAUSED)
        return;
    stream->input = INPUT_OPEN;
    event_add(stream->readable, NULL);
}

const char *stream_server_name(const struct stream *stream)
{
    return stream->tls ? SSL_get_servername(stream->tls, TLSEXT_NAMETYPE_host_name) : NULL;
}

bool stream_quiet(const struct stream *stream)
{
    char byte;
    return recv(stream->fd, &byte, 1, MSG_PEEK) < 0 && must_wait(errno);
}
