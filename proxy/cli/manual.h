/* The commands that describe the others. Both read the option table, so neither can fall behind. */
#pragma once

#include "proxy/cli/arguments.h"

/* Prints the man page, or docs/commands.md. */
int manual_command(const struct arguments *arguments, struct error *err);

/* The operands are a command line up to the cursor, less the program's name. Prints each word that
 * the last may become on a line, with a tab before any description. A last line of ":files",
 * ":folders" or ":programs" asks the shell to add those. The shells' side is in completions/. */
int complete_command(const struct arguments *arguments, struct error *err);
