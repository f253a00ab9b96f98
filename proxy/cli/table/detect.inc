#ifdef DECLARATIONS
#include "proxy/cli/detect_command.h"
#endif
#ifdef COMMAND_ROWS
    { "detect", "FILE|DIR...", "find duplicates and unsupported retries in recorded traces",
      detect_command, 1, SIZE_MAX, false },
#endif
#ifdef OPTION_ROWS
    { "detect", "window", 0, "TIME", 0,
      "how long after an unclear answer an equal write is its retry (default 10m)" },
    { "detect", "correlate", 0, "ATTRIBUTE", 0,
      "join the traces in which this attribute, field or header has one value" },
#endif
