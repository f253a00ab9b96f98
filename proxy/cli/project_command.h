/* `run` and `report` as the table lists them. Given no program, or asked for a project, they go
 * through the agents of retrytrap.yaml in turn; the status is the worst, and a finding outranks an
 * unknown. Otherwise they are run_command and report_command. */
#pragma once

#include "proxy/cli/arguments.h"

int project_run_command(const struct arguments *arguments, struct error *err);
int project_report_command(const struct arguments *arguments, struct error *err);
