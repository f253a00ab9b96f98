#include "simulator/statistics.h"

#include <math.h>

struct interval wilson_interval(size_t hits, size_t trials)
{
    const double z = 1.959964;
    double n = (double)trials, rate = (double)hits / n, scale = 1 + z * z / n;
    double centre = (rate + z * z / (2 * n)) / scale;
    double half = z * sqrt(rate * (1 - rate) / n + z * z / (4 * n * n)) / scale;
    return (struct interval){ fmax(0, centre - half), fmin(1, centre + half) };
}
