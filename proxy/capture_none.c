/* For systems on which connections cannot be captured. */
#include "proxy/capture.h"

#include <stdlib.h>

bool capture_possible(struct error *why)
{
    return error_set(why, "that takes 64-bit Linux");
}

struct capture *capture_new(const struct capture_settings *settings, struct error *err)
{
    (void)settings;
    capture_possible(err);
    return NULL;
}

void capture_stop(struct capture *capture)
{
    (void)capture;
}

void capture_free(struct capture *capture)
{
    (void)capture;
}

/* The rest need a capture, and there is none. */

pid_t capture_launch(struct capture *capture, const struct process_settings *settings,
                     const int stdio[3], struct error *err)
{
    (void)capture, (void)settings, (void)stdio, (void)err;
    abort();
}

const char *capture_preload(const struct capture *capture)
{
    (void)capture;
    abort();
}

int capture_port(const struct capture *capture)
{
    (void)capture;
    abort();
}
