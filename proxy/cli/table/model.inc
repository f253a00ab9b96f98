#ifdef DECLARATIONS
int model_command(const struct arguments *arguments, struct error *err);
#endif
#ifdef COMMAND_ROWS
{ "model", "HABIT [-- AGENT...]",
  "serve a scripted model whose habit is repeat, reword, look-first or give-up", model_command, 1,
  SIZE_MAX, true },
#endif
#ifdef OPTION_ROWS
#endif
