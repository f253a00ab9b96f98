#ifdef DECLARATIONS
#endif
#ifdef COMMAND_ROWS
#endif
#ifdef OPTION_ROWS
    { "report", "format", 0, "FORMAT", 0, "text, json, junit, markdown or html (default text)" },
    { "keys", "format", 0, "FORMAT", 0, "text or json (default text)" },
    { "report", "episode", 0, "N", 0,
      "what the agent saw beside what really happened; 0 is the clean run" },
    { "run,report,serve,detect,probe", "report", 0, "FORMAT=FILE", OPTION_REPEATS,
      "also write the report to a new file, as text, json, junit, markdown or html" },
    { "run,report,serve,detect,probe", "baseline", 0, "FILE", 0,
      "an earlier report.json: only findings that it lacks fail the run" },
#endif
