#ifdef DECLARATIONS
#endif
#ifdef COMMAND_ROWS
    { "serve", "", "a long-lived proxy that records, with a control API for test suites",
      serve_command, 0, 0, false },
#endif
#ifdef OPTION_ROWS
    { "serve", "control-port", 0, "PORT", 0, "of the control API (default: a free one)" },
    { "serve", "token", 0, "TOKEN", 0,
      "that the control API asks for; needed off loopback (default $RETRYTRAP_TOKEN)" },
#endif
