/* `retrytrap detect`: imports recorded traces, and judges them. */
#pragma once

#include "proxy/cli/arguments.h"

int detect_command(const struct arguments *arguments, struct error *err);
