#ifdef DECLARATIONS
#endif
#ifdef COMMAND_ROWS
#endif
#ifdef OPTION_ROWS
    { "run,serve,probe", "upstream", 0, "[NAME=]URL", OPTION_REPEATS | OPTION_RERUN,
      "forward to this real tool, not the built-in mock; a NAME gets its own port and variable" },
    { "run,serve", "intercept", 0, "HOST", OPTION_LIST | OPTION_RERUN,
      "open the agent's HTTP and HTTPS calls to this host, as for a contract's hosts" },
    { "run,serve,probe", "allow-remote", 0, "HOST", OPTION_LIST | OPTION_RERUN,
      "let calls reach this host off loopback, where a sweep makes real duplicates" },
    { "run,serve", "listen", 0, "ADDR:PORT", OPTION_RERUN,
      "keep this one address, for an agent that reads its settings once" },
    { "run,serve", "ca", 0, "DIR", OPTION_RERUN,
      "keep one CA across runs in this folder, key included; made if the folder is empty" },
#endif
