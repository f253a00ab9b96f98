#include "support/clock.h"

#include <time.h>

int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

struct timeval clock_timeval(int64_t duration)
{
    if (duration < 0)
        duration = 0;
    return (struct timeval){ .tv_sec = duration / SECOND, .tv_usec = duration % SECOND };
}
