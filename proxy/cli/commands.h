/* The commands, as the table in options.c lists them. */
#pragma once

#include "proxy/cli/arguments.h"

/* Sweeps one agent. Sets *interrupted if a signal cut the sweep short. */
int run_command(const struct arguments *arguments, bool *interrupted, struct error *err);
int demo_command(const struct arguments *arguments, struct error *err);
int report_command(const struct arguments *arguments, struct error *err);
int keys_command(const struct arguments *arguments, struct error *err);
int serve_command(const struct arguments *arguments, struct error *err);
int mcp_command(const struct arguments *arguments, struct error *err);
int agent_command(const struct arguments *arguments, struct error *err);
