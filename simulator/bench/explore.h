/* The explorer: one HTML page, in English and Chinese, that needs nothing else. Every verdict and
 * outcome on it is one of the simulator's rows. */
#pragma once

#include "support/embedded.h"

/* The page's markup, style, script and words. */
extern const struct embedded explore_files[];

/* Its commands start with `program`. The caller frees it. */
char *explore_page(const char *program);
