#ifdef DECLARATIONS
#endif
#ifdef COMMAND_ROWS
#endif
#ifdef OPTION_ROWS
#endif
