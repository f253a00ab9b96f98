/* The clock. Every time and duration in retrytrap is in microseconds. */
#pragma once

#include "support/text.h"

#include <sys/time.h>

/* Monotonic. */
int64_t clock_now(void);
struct timeval clock_timeval(int64_t duration);
