#ifdef DECLARATIONS
#endif
#ifdef COMMAND_ROWS
#endif
#ifdef OPTION_ROWS
    { "run,serve,probe", "upstream", 0, "URL", OPTION_RERUN,
      "forward to this real tool; without it the built-in mock answers" },
    { "run,serve,probe", "allow-remote", 0, "HOST", OPTION_LIST | OPTION_RERUN,
      "allow an upstream off loopback, where a sweep makes real duplicates" },
#endif
