/* The commands that rebuild published results without a model. */
#pragma once

#include "proxy/cli/arguments.h"

int bench_rows_command(const struct arguments *arguments, struct error *err);
int bench_baselines_command(const struct arguments *arguments, struct error *err);
int bench_aram_command(const struct arguments *arguments, struct error *err);
int explore_command(const struct arguments *arguments, struct error *err);
