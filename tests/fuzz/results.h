#pragma once

#include "tests/fuzz/fuzz.h"

/* Reads a result folder as `report`, `keys` and `init` do, and renders its report in every form. */
void results_read(const char *folder);
