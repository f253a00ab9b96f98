#ifdef DECLARATIONS
#include "proxy/cli/manual.h"
#include "proxy/cli/project_command.h"
#endif
#ifdef COMMAND_ROWS
    { "manual", "man|markdown", "print the manual of every command", manual_command, 1, 1, false },
    { "complete", "-- WORD...", "list what the last word may become, for a shell's completion",
      complete_command, 1, SIZE_MAX, true },
#endif
#ifdef OPTION_ROWS
    { "run", "project", 0, "FILE", OPTION_COMMAND_LINE,
      "with no AGENT, sweep the agents that this file lists (default retrytrap.yaml)" },
    { "report", "project", 0, "FILE", 0,
      "judge each agent of this retrytrap.yaml; each DIR is the --out of a run of them" },
    { "run,report", "agent", 0, "LIST", OPTION_LIST | OPTION_COMMAND_LINE,
      "only these agents of retrytrap.yaml" },
#endif
