/* Bytes both ways over a non-blocking socket, with or without TLS. Writes go straight to the
 * socket, and only what it will not take is queued. The program must ignore SIGPIPE.
 *
 * Only stream_poll runs a handler, and a handler may call anything, stream_free too. */
#pragma once

#include <openssl/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

struct event_base;
struct stream;

struct stream_watcher {
    /* stream_connect or stream_secure has succeeded. */
    void (*ready)(void *context);
    void (*data)(void *context, const char *data, size_t len);
    /* Output that had to wait has all left, or never will. */
    void (*drained)(void *context);
    /* No more input will come; called once. `problem` is NULL if the peer closed in good order, and
     * then writing may still work. */
    void (*ended)(void *context, const char *problem);
};

/* Owns fd, a connected socket. Borrows watcher. */
struct stream *stream_new(struct event_base *base, int fd, const struct stream_watcher *watcher,
                          void *context);
/* `ready` or `ended` follows; write nothing before. NULL and errno if it fails at once. */
struct stream *stream_connect(struct event_base *base, const struct sockaddr *address,
                              socklen_t len, const struct stream_watcher *watcher, void *context);
/* Owns session, and shakes hands. `ready` or `ended` follows; write nothing before. */
void stream_secure(struct stream *stream, SSL *session);
void stream_watch(struct stream *stream, const struct stream_watcher *watcher, void *context);
/* Closes at once, dropping what is queued. */
void stream_free(struct stream *stream);
/* The same, with a TCP reset. */
void stream_reset(struct stream *stream);

/* Writes what is queued and these bytes, together and now. A failure shows as `ended`, after any
 * input that came before it. */
void stream_send(struct stream *stream, const void *data, size_t len);
/* The same, but a few bytes wait until the end of this turn of the event loop. The writes of all
 * streams then come together, so the kernel wakes their readers less often. */
void stream_queue(struct stream *stream, const void *data, size_t len);
/* Writes what is queued now, as far as the socket takes it. */
void stream_flush(struct stream *stream);
/* Ends the output after what is queued; later writes are dropped. Reading goes on. */
void stream_shut(struct stream *stream);
/* How many bytes are queued. */
size_t stream_backlog(const struct stream *stream);
/* Whether a writer should stop: until `drained`, or for good if the output has ended. */
bool stream_full(const struct stream *stream);

void stream_pause(struct stream *stream);
void stream_resume(struct stream *stream);
/* Reads once without waiting for the event loop. True if a handler ran. */
bool stream_poll(struct stream *stream);
/* The name that the TLS client asked for, or NULL. */
const char *stream_server_name(const struct stream *stream);
/* Whether neither input nor a close is waiting to be read. */
bool stream_quiet(const struct stream *stream);
