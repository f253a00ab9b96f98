#ifdef DECLARATIONS
#endif
#ifdef COMMAND_ROWS
#endif
#ifdef OPTION_ROWS
    { "report,keys", "format", 0, "FORMAT", 0, "text or json (default text)" },
    { "report", "episode", 0, "N", 0,
      "what the agent saw beside what really happened; 0 is the clean run" },

#endif
