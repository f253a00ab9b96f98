#ifdef DECLARATIONS
int init_command(const struct arguments *arguments, struct error *err);
int probe_command(const struct arguments *arguments, struct error *err);
#endif
#ifdef COMMAND_ROWS
    { "init", "FILE | DIR | URL | NAME | -- SERVER...",
      "draft a contract from OpenAPI, a run or an MCP server, or print a shipped one", init_command,
      0, SIZE_MAX, false },
    { "probe", "[-- SERVER...]", "test whether a server keeps its contract, with real writes",
      probe_command, 0, SIZE_MAX, true },
#endif
#ifdef OPTION_ROWS
    { "init", "list", 0, NULL, 0, "list the shipped contracts" },
    { "init", "out", 'o', "FILE", 0, "write the contract to this new file, not to standard output" },
    { "init,probe", "header", 'H', "'NAME: VALUE'", OPTION_REPEATS,
      "send this header with every request; its value is never shown or stored" },
    { "init,probe", "timeout", 0, "TIME", OPTION_RERUN,
      "longest wait for one reply (default 30s)" },
    { "probe", "from", 0, "DIR", OPTION_RERUN,
      "take sample requests from this run, and its contracts if none is named" },
    { "probe", "tool", 0, "LIST", OPTION_LIST, "only these writes and their lookups" },
    { "probe", "rounds", 0, "N", OPTION_RERUN, "rounds of simultaneous copies (default 20)" },
    { "probe", "copies", 0, "N", OPTION_RERUN, "copies of the request in each round (default 6)" },
#endif
