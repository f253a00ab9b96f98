/* Statistics for agents that vary. */
#pragma once

#include <stddef.h>

struct interval {
    double low, high;
};

/* The 95% Wilson score interval of a rate. `trials` is at least 1. */
struct interval wilson_interval(size_t hits, size_t trials);
