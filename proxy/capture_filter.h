/* The seccomp filter that stops an agent's connections. A filter can never be taken off, and
 * posix_spawn cannot set one, so it is put on a thread that does nothing but start programs. */
#pragma once

#include "proxy/launch.h"

struct filter;

/* NULL and err, which completes "because", if the system refuses. */
struct filter *filter_new(struct error *err);
void filter_free(struct filter *filter);

/* Lends the descriptor that is readable while a call is stopped. */
int filter_listener(const struct filter *filter);
/* As launch. The program and all its descendants inherit the filter. */
pid_t filter_launch(struct filter *filter, const struct process_settings *settings,
                    const int stdio[3], struct error *err);
/* Whether a stopped call was made through the 64-bit interface. */
bool filter_is_native(uint32_t architecture);
