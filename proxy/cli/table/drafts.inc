#ifdef DECLARATIONS
int init_command(const struct arguments *arguments, struct error *err);
#endif
#ifdef COMMAND_ROWS
    { "init", "FILE | DIR | URL | NAME | -- SERVER...",
      "draft a contract from OpenAPI, a run or an MCP server, or print a shipped one", init_command,
      0, SIZE_MAX, false },
#endif
#ifdef OPTION_ROWS
    { "init", "list", 0, NULL, 0, "list the shipped contracts" },
    { "init", "out", 'o', "FILE", 0, "write the contract to this new file, not to standard output" },
    { "init,probe", "header", 'H', "'NAME: VALUE'", OPTION_REPEATS,
      "send this header with every request; its value is never shown or stored" },
    { "init,probe", "timeout", 0, "TIME", 0, "longest wait for one reply (default 30s)" },
#endif
