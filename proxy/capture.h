/* Brings the TCP connections of one episode's processes to retrytrap, whatever their clients know
 * of proxies.
 *
 * The processes run under a seccomp filter that stops each `connect` until retrytrap has read its
 * address. A connection that is to be captured is then made to a listener here instead. The
 * preloaded library adds what the kernel cannot: names, and trust in our CA. docs/https.md has the
 * limits. */
#pragma once

#include "proxy/launch.h"
#include "proxy/listeners.h"

struct capture;

struct capture_settings {
    const struct network *network;
    struct relay *relay;
    struct listeners *listeners; /* they say which connections to capture, and are given them */
    const char *folder;          /* the episode's own, where the library is put */
    int service_port;            /* left alone on loopback; or 0 */
};

/* Whether this system allows capture. `why` completes "because". */
bool capture_possible(struct error *why);

/* Copies the settings and borrows what they point to. NULL and err on failure. */
struct capture *capture_new(const struct capture_settings *settings, struct error *err);
/* Before the listeners are closed. From then on no connection is made. Accepts NULL. */
void capture_stop(struct capture *capture);
/* A process that outlives it can connect nowhere. Accepts NULL. */
void capture_free(struct capture *capture);

/* As launch, under the filter. */
pid_t capture_launch(struct capture *capture, const struct process_settings *settings,
                     const int stdio[3], struct error *err);
/* What LD_PRELOAD must be in those processes. */
const char *capture_preload(const struct capture *capture);
/* The port on loopback at which captured connections end. */
int capture_port(const struct capture *capture);
